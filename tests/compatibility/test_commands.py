"""The released options, exit statuses and JSON keys still exist. New ones are allowed."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.compatibility.stored import released, zip_wheel
from tests.support.installs import SITE, write_files
from tests.support.projects import replacement
from wheelmend.cli.main import cli

COMMANDS = released("commands")
WORD_KEYS = {"outcome", "fit", "verdict", "kind"}
CHECK = "import acme.core\n\ndef test_limit():\n    assert acme.core.LIMIT == 2\n"


def options_of(name):
    """A description of each argument by its position, and of each option by each spelling."""
    context = click.Context(cli, **cli.context_settings)
    command = cli if name == "wheelmend" else cli.get_command(context, name)
    context = click.Context(command, parent=context, resilient_parsing=True)
    command.parse_args(context, [])
    described, position = {}, 0
    for parameter in command.get_params(context):
        default = context.params.get(parameter.name)
        is_flag = getattr(parameter, "is_flag", False)
        words = ["flag" if is_flag else f"{parameter.nargs} value"]
        words += ["multiple"] * parameter.multiple + ["required"] * parameter.required
        if isinstance(default, (str, int, Path)) and default:
            words.append(f"default {default}")
        facts = {"is": ", ".join(words), "choices": list(getattr(parameter.type, "choices", ()))}
        if isinstance(parameter, click.Argument):
            position += 1
            described[f"argument {position}"] = facts
        else:
            described.update(dict.fromkeys([*parameter.opts, *parameter.secondary_opts], facts))
    return described


def key_paths(value, path=""):
    """The path of every key in a JSON value, and the outcome words with their patch's id."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if isinstance(item, bool) or (key in WORD_KEYS and isinstance(item, str)):
                yield f"{path}.{key}={item} {value.get('id', '')}".strip()
            yield from key_paths(item, f"{path}.{key}")


def prepare(project, container):
    """Write the vendors, wheels and folders that the stored command lines name."""
    default = "default_version = '1.0'"
    fixed_when = "[[fixed_when]]\nfile = 'acme/core.py'\nmatch = 'OLD = 0'"
    project.vendor(
        default,
        name="small",
        limit=replacement("==1.0"),
        old=replacement("<1"),
        fixed=replacement("==1.0", "0", "9", edit_keys=fixed_when),
    )
    project.vendor(default, name="misfit", limit=replacement("==1.0", "7", "8"))
    project.vendor(default, name="needless", limit=replacement("<1"))
    project.vendor(default, name="invalid", limit="summary = 1")
    for name, code in (("proven", "2"), ("unproven", "3")):
        folder = project.vendor(default, name=name, limit=replacement("==1.0", code=code)).parent
        (folder / "limit_check.py").write_text(CHECK)
    write_files(project.root / "sound/acme", released("vendor"))
    write_files(container / SITE, released("upstream")["1.0"]["files"])
    diff = "--- a/acme/core.py\n+++ b/acme/core.py\n@@ -1,2 +1,2 @@\n"
    (project.root / "fix.patch").write_text(f"{diff}-LIMIT = 1\n+LIMIT = 5\n OLD = 0\n")
    wheel = released("wheel")
    zip_wheel(project.root / "mended", wheel)
    wheel["files"]["acme/core.py"] += "# changed\n"
    zip_wheel(project.root / "damaged", wheel)


def run(project, line):
    words = {"python": sys.executable, "site": f"/{SITE}"}
    words["wheel"] = f"acme-{released('wheel')['version']}-py3-none-any.whl"
    return project.run(*(word.format(**words) for word in shlex.split(line)))


@pytest.mark.parametrize("name", COMMANDS["options"])
def test_options_are_kept_and_new_ones_are_optional(name):
    promised, current = COMMANDS["options"][name], options_of(name)
    assert promised.keys() - current.keys() == set()
    for key, facts in promised.items():
        assert current[key]["is"] == facts["is"], key
        assert set(facts["choices"]) <= set(current[key]["choices"]), key
        assert facts["choices"] or not current[key]["choices"], key
    assert [key for key in current.keys() - promised if "required" in current[key]["is"]] == []


@pytest.mark.parametrize("name", COMMANDS["runs"])
def test_exit_statuses_and_json_keys_are_kept(name, project, container):
    prepare(project, container)
    for step in COMMANDS["runs"][name]:
        result = run(project, step["line"])
        assert result.exit_code == step["status"], (step["line"], result.output)
        if step["keys"]:
            current = set(key_paths(json.loads(result.stdout)))
            assert set(step["keys"]) - current == set(), step["line"]


def test_the_verifier_script_keeps_its_options_statuses_and_keys(project, python):
    built = project.json("build", "acme")
    script, wheel = Path(built["verifier"]), built["wheel"]
    assert script.name == "wheelmend_verify.py"

    def verifier(*arguments):
        return subprocess.run([python, script, *arguments], capture_output=True, text=True)

    missing = verifier("--json", wheel, wheel)
    report = json.loads(missing.stdout)
    assert (missing.returncode, report["python"]) == (1, str(python))
    assert set(COMMANDS["verifier"]) - set(key_paths(report["problems"][wheel])) == set()
    assert verifier("absent.whl").returncode == 2
    assert [verifier(option).returncode for option in ("-h", "--help")] == [0, 0]

    (site,) = python.parent.parent.glob("lib/python*/site-packages")
    subprocess.run([sys.executable, "-m", "zipfile", "--extract", wheel, site], check=True)
    assert verifier().returncode == 0
