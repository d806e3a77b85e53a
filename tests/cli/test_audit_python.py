"""`wheelmend audit` judges a package by the Python that will run it."""

from tests.cli.test_audit import symbols
from tests.support.installs import unzip_into


def test_the_targets_python_comes_from_the_option_or_the_environment(project):
    files = {"acme/__init__.py": "import aifc\n"}
    wheel = project.release("1.0", "", files)
    named = ["audit", "acme", "--from", wheel]
    assert symbols(project.json(*named)) == []
    assert symbols(project.json(*named, "--python-version", "3.13", status=1)) == ["aifc"]
    site = project.root / "lib/python3.13/site-packages"
    unzip_into(site, files)
    for arguments in (["audit"], ["audit", "acme"]):
        assert symbols(project.json(*arguments, "--from", f"env:{site}", status=1)) == ["aifc"]
