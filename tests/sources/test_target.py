import pytest
from packaging.tags import parse_tag, sys_tags

from wheelmend.errors import InputError
from wheelmend.sources.artifact import best_for, parse_artifact
from wheelmend.sources.target import Target, options_for


@pytest.mark.parametrize(
    ("python", "platform", "tag", "fits"),
    [
        ("3.10", "manylinux_2_28_aarch64", "cp310-cp310-manylinux_2_24_aarch64", True),
        ("3.10", "manylinux_2_28_aarch64", "cp38-abi3-manylinux2014_aarch64", True),
        ("3.10", "manylinux_2_28_aarch64", "cp310-cp310-linux_aarch64", True),
        ("3.10", "manylinux_2_28_aarch64", "cp310-cp310-manylinux_2_31_aarch64", False),
        ("3.10", "manylinux_2_28_aarch64", "cp310-cp310-manylinux_2_24_x86_64", False),
        ("3.10", "manylinux_2_28_aarch64", "cp311-cp311-manylinux_2_24_aarch64", False),
        ("3.10", "manylinux_2_28_aarch64", "cp310-cp310-musllinux_1_2_aarch64", False),
        ("3.10", "manylinux2014_aarch64", "cp310-cp310-manylinux_2_17_aarch64", True),
        ("3.10", "manylinux2014_aarch64", "cp310-cp310-manylinux_2_24_aarch64", False),
        ("3.10", "manylinux2014_x86_64", "cp38-abi3-manylinux1_x86_64", True),
        ("3.10.12", "linux_aarch64", "cp310-cp310-manylinux_2_39_aarch64", True),
        ("310", "musllinux_1_2_x86_64", "cp310-cp310-musllinux_1_1_x86_64", True),
        ("3.12", "macosx_14_0_arm64", "cp312-cp312-macosx_11_0_universal2", True),
        ("3.7", "win_amd64", "cp37-cp37m-win_amd64", True),
        ("3.13t", "linux_x86_64", "cp313-cp313t-linux_x86_64", True),
        ("3.13t", "linux_x86_64", "cp38-abi3-linux_x86_64", False),
        ("3.8", None, "py2.py3-none-any", True),
        (None, "linux_s390x", "cp38-abi3-manylinux_2_28_s390x", True),
    ],
)
def test_what_fits(python, platform, tag, fits):
    assert (Target(python, platform).rank(parse_tag(tag)) is not None) == fits


def test_the_default_is_this_host():
    assert Target().rank([next(sys_tags())]) == 0


@pytest.mark.parametrize(
    ("platform", "tags", "best"),
    [
        ("manylinux_2_31_x86_64", ["manylinux1_x86_64", "manylinux_2_28_x86_64", "any"], 1),
        ("linux_x86_64", ["manylinux_2_34_x86_64", "manylinux2014_x86_64", "any"], 1),
        ("linux_x86_64", ["manylinux2014_x86_64", "linux_x86_64"], 1),
    ],
)
def test_which_is_best(platform, tags, best):
    wheels = [parse_artifact("acme", f"acme-1.0-py3-none-{tag}.whl") for tag in tags]
    assert best_for(Target("3.10", platform), wheels) == wheels[best]


def test_the_highest_build_wins():
    names = [f"acme-1.0{build}-py3-none-any.whl" for build in ("", "-10", "-9")]
    wheels = [parse_artifact("acme", name) for name in names]
    assert best_for(Target(), wheels).filename == names[1]


@pytest.mark.parametrize(
    ("python", "platform", "message"),
    [
        ("3", None, "such as 3.10"),
        ("2.7", None, "such as 3.10"),
        ("", None, "such as 3.10"),
        (None, "linux/arm64", "linux_aarch64"),
        (None, "aarch64", "linux_aarch64"),
        (None, "linux_amd64", "linux_x86_64"),
        (None, "manylinux_x86_64", "manylinux_2_28_x86_64"),
    ],
)
def test_invalid_targets(python, platform, message):
    with pytest.raises(InputError, match=message):
        Target(python, platform)


@pytest.mark.parametrize(
    ("tag", "options"),
    [
        ("cp310-cp310-linux_aarch64", "--platform linux_aarch64 --python-version 3.10"),
        ("cp38-abi3-win32", "--platform win32 --python-version 3.8 (or later)"),
        ("py3-none-linux_aarch64", "--platform linux_aarch64"),
    ],
)
def test_options_that_pick_a_wheel(tag, options):
    assert options_for(parse_tag(tag)) == options


@pytest.mark.parametrize(
    ("filename", "version"),
    [
        ("Acme.Tools-1.0-py3-none-any.whl", "1.0"),
        ("acme-tools-1.0-1.tar.gz", "1.0.post1"),
        ("acme_tools-2.0rc1.zip", "2.0rc1"),
        ("acme-tools-extra-1.0.tar.gz", None),
        ("acme-1.0-py3-none-any.whl", None),
        ("acme_tools-1.0-py3.8.egg", None),
        ("acme_tools-1.0.whl", None),
        ("acme_tools-1.0-py3-none-../x.whl", None),
    ],
)
def test_file_names(filename, version):
    artifact = parse_artifact("acme-tools", filename)
    assert (artifact and str(artifact.version)) == version
