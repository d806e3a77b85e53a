"""Edits that people make in public Dockerfiles and patch scripts, as specs, on real releases."""

import difflib
from collections import ChainMap
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from wheelmend.planner.planning import plan
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import peek
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import load_vendor

pytestmark = pytest.mark.releases
SPECS = Path(__file__).parent / "specs"
SGLANG = ("0.5.6", "0.5.6.post2", "0.5.8.post1")


@dataclass(frozen=True)
class Case:
    """`removed` counts the lines that go; `added` are the ones that come, without their indent."""

    vendor: str
    patch: str
    version: str
    removed: int
    added: tuple
    also: tuple = ()
    fixed_in: tuple = ()

    def __str__(self):
        return self.patch

    def load(self, change=lambda spec: spec):
        files = load_vendor(self.vendor, SPECS).files
        spec = change(files[f"{self.patch}.toml"])
        return Vendor(self.vendor, {"vendor.toml": files["vendor.toml"], "patch.toml": spec})


CASES = [
    Case(
        "basicsr",
        "redirect_import",
        "1.4.2",
        1,
        ("from torchvision.transforms.functional import rgb_to_grayscale",),
        also=("1.3.5", "1.4.1"),
    ),
    Case(
        "diffusers",
        "drop_imported_name",
        "0.27.2",
        1,
        ("from huggingface_hub import hf_hub_download, model_info",),
        also=("0.26.3", "0.28.2"),
        fixed_in=("0.29.0",),
    ),
    Case(
        "vllm",
        "guard_one_import",
        "0.25.1",
        1,
        (
            "try:",
            "from openai.types.responses import NamespaceTool",
            "except ImportError:",
            "class NamespaceTool:",
            "pass",
        ),
    ),
    Case(
        "gradio_client",
        "guard_at_function_start",
        "1.3.0",
        0,
        ("if isinstance(schema, bool):", 'return "Any" if schema else "None"'),
        also=("1.2.0", "1.4.0", "1.8.0", "1.13.3"),
    ),
    Case(
        "vllm_ascend",
        "move_statement",
        "0.20.2rc1",
        3,
        ("if not scheduler_config or not model_config:", "return", ""),
        fixed_in=("0.21.0rc1",),
    ),
    Case(
        "transformers",
        "registry_entries",
        "4.55.3",
        0,
        ('("qwen3_5", "Qwen3_5Config"),', '("qwen3_5_moe", "Qwen3_5MoeConfig"),'),
        also=("4.57.1",),
        fixed_in=("5.2.0",),
    ),
    Case(
        "vllm",
        "replace_two_asserts",
        "0.25.1",
        2,
        2
        * (
            "if req_id not in self.requests:",
            'logger.warning("KV transfer finished for unknown request %s", req_id)',
            "continue",
        ),
    ),
    Case(
        "vllm",
        "replace_nested_function",
        "0.25.1",
        3,
        (
            "def patched_inline_call(parent, func, args, kwargs):",
            "code = func.get_code()",
            "return inline_call(parent, func, args, kwargs)",
        ),
    ),
    Case(
        "sglang",
        "wrap_in_try",
        "0.5.7",
        1,
        ("try:", "return get_tp_group().rank_in_group", "except Exception:", "return 0"),
        also=(*SGLANG, "0.5.9"),
    ),
    Case(
        "sglang",
        "change_signature",
        "0.5.7",
        6,
        (
            "fp32_residual: bool = True,",
            "self.weight = nn.Parameter(torch.ones(hidden_size))",
            "orig_dtype = x.dtype",
        ),
        also=SGLANG,
    ),
    Case(
        "sglang",
        "unpin_requirements",
        "0.5.7",
        2,
        ("Requires-Dist: torch", "Requires-Dist: torchaudio"),
        also=(*SGLANG, "0.5.9"),
    ),
    Case("megatron_core", "remove_decorators", "0.14.0", 3, (), also=("0.15.0",)),
]


def looks_fixed(result):
    """Whether the edits see their result. One that replaces or removes still needs a check."""
    (patch,) = result.patches
    kinds = {problem.kind for problem in patch.problems}
    return not result.changes and (patch.outcome == "already_applied" or kinds == {"unproven"})


@contextmanager
def release(vendor, version):
    with Index() as index, peek(index, vendor.package, version, Target()) as files:
        yield files


@pytest.mark.parametrize(
    ("case", "version"),
    [(case, version) for case in CASES for version in (case.version, *case.also)],
    ids=str,
)
def test_changes_the_same_lines_on_each_release_and_only_once(case, version):
    vendor = case.load()
    with release(vendor, version) as files:
        first = plan(vendor, version, files)
        assert first.patches[0].outcome == "applied", first.patches[0].problems[0]
        ((path, new),) = first.changes.items()
        diff = list(
            difflib.unified_diff(files[path].decode().splitlines(), new.decode().splitlines())
        )[2:]
        second = plan(vendor, version, ChainMap(first.changes, files))
    assert sum(line[0] == "-" for line in diff) == case.removed
    assert sorted(line[1:].strip() for line in diff if line[0] == "+") == sorted(case.added)
    assert looks_fixed(second)


@pytest.mark.parametrize(
    ("case", "version"), [(case, version) for case in CASES for version in case.fixed_in], ids=str
)
def test_leaves_a_release_with_its_own_fix_alone(case, version):
    vendor = case.load()
    with release(vendor, version) as files:
        result = plan(vendor, version, files)
    assert looks_fixed(result)


def test_dropping_an_import_that_is_still_used_is_refused_until_the_patch_lists_the_name():
    case = next(case for case in CASES if case.patch == "drop_imported_name")
    vendor = case.load(lambda spec: spec.replace(b"allow_undefined", b"# allow_undefined"))
    with release(vendor, case.version) as files:
        (problem,) = plan(vendor, case.version, files).patches[0].problems
    assert problem.what == "the edit leaves `cached_download` undefined"
    assert "= cached_download(" in problem.details
