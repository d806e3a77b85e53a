"""Loads the real models, and calls them as vLLM 0.11.0 does. Torch and vLLM are stand-ins."""

from types import SimpleNamespace

from wheelmend.testing import StandIn, both_sides, load, package_root


def registered_modules():
    """Return the module of each architecture that the plugin registers."""
    models = load("vllm_kunlun.models")
    models.register_model()
    calls = models.ModelRegistry.register_model.call_args_list
    return {call.args[0]: call.args[1].partition(":")[0] for call in calls}


def load_intern_s1():
    stand_ins = {
        "vllm.model_executor.sampling_metadata": None,
        "vllm.multimodal.MULTIMODAL_REGISTRY.register_processor": lambda *_, **__: lambda cls: cls,
    }
    return load("vllm_kunlun.models.interns1", stand_ins=stand_ins)


def test_every_registered_model_has_its_module():
    files = [f"{module.replace('.', '/')}.py" for module in registered_modules().values()]
    assert [file for file in files if not (package_root() / file).is_file()] == []


@both_sides
def test_the_models_that_the_plugin_has_stay_registered():
    assert {"Qwen3NextMTP", "SeedOssForCausalLM", "GptOssForCausalLM"} < set(registered_modules())


def test_intern_s1_computes_logits_from_hidden_states_alone():
    model = object.__new__(load_intern_s1().InternS1ForConditionalGeneration)
    model.language_model = SimpleNamespace(compute_logits=lambda states: f"logits of {states}")
    assert model.compute_logits("states") == "logits of states"


def test_intern_s1_gives_an_image_the_tokens_of_all_its_patches():
    module = load_intern_s1()
    module.torch.Tensor = StandIn
    module.PromptReplacement = SimpleNamespace
    processor = object.__new__(module.InternS1MultiModalProcessor)
    processor.info = StandIn()
    processor.info.get_hf_processor.return_value = StandIn(
        image_token="i", start_image_token="<", end_image_token=">", image_seq_length=2
    )
    by_modality = StandIn()
    by_modality.get_data.return_value = {"image_num_patches": StandIn(tolist=lambda: [3])}

    image, _video = processor._get_prompt_updates(StandIn(), {}, by_modality)
    image.replacement(0)

    module.PromptUpdateDetails.select_text.assert_called_once_with("<iiiiii>", "i")


def test_intern_s1_has_the_video_processor_of_intern_vl():
    module = load_intern_s1()
    module.cached_video_processor_from_config = lambda _config, processor_cls: processor_cls
    processor = module.InternS1ProcessingInfo.get_hf_processor(StandIn())
    assert processor.video_processor is module.InternVLVideoProcessor


def test_seed_oss_has_vllms_output_layer():
    head = StandIn()
    module = load(
        "vllm_kunlun.models.seed_oss",
        real=["vllm_kunlun.ops.vocab_parallel_embedding"],
        stand_ins={"vllm.model_executor.layers.vocab_parallel_embedding.ParallelLMHead": head},
    )
    assert module.ParallelLMHead is head


def test_qwen2_vl_builds_its_vision_tower():
    head_sizes = []
    backends = StandIn()

    def get_vit_attn_backend(head_size, dtype):
        head_sizes.append(head_size)
        return backends.TORCH_SDPA

    stand_ins = {
        "vllm.platforms._Backend": backends,
        "vllm.distributed.utils.divide": lambda whole, parts: whole // parts,
        "vllm.distributed.parallel_state.get_tensor_model_parallel_world_size": lambda: 1,
        "vllm.model_executor.models.vision.get_vit_attn_backend": get_vit_attn_backend,
        "vllm.model_executor.layers.activation.QuickGELU": StandIn(
            side_effect=AttributeError("torch.ops._C has no gelu_quick")
        ),
    }
    module = load("vllm_kunlun.models.qwen2_vl", stand_ins=stand_ins)
    module.Qwen2VisionRotaryEmbedding = StandIn()

    tower = module.Qwen2VisionTransformer(StandIn(depth=1, embed_dim=64, num_heads=4))

    assert tower.attn_backend is backends.TORCH_SDPA
    assert head_sizes == [16, 16]
