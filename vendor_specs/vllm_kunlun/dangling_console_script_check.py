"""Looks in the wheel for the module behind each of its entry points."""

from wheelmend.testing import both_sides, distribution, package_root


def modules_in(group):
    entries = distribution().entry_points
    return [entry.value.partition(":")[0].strip() for entry in entries if entry.group == group]


def exists(module):
    path = package_root().joinpath(*module.split("."))
    return path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()


def test_every_command_has_its_module():
    assert [module for module in modules_in("console_scripts") if not exists(module)] == []


@both_sides
def test_vllm_still_finds_the_plugin():
    assert [exists(module) for module in modules_in("vllm.platform_plugins")] == [True]
