"""The options, exit statuses and JSON keys that the manual shows still exist. More may come."""

import json
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest.mock import ANY

import click
import pytest

from tests.compatibility.stored import assert_includes, released, zip_wheel
from tests.support.installs import SITE, write_files
from tests.support.projects import replacement
from tests.support.wheels import make_wheel
from wheelmend.cli.main import cli

OPTIONS = released("options")
CHECK = "import acme.core\n\ndef test_limit():\n    assert acme.core.LIMIT == 2\n"


def keys(names, **values):
    """A JSON object that has these keys with any value, and those with the given ones."""
    return dict.fromkeys(names.split(), ANY) | values


ERROR = keys(
    "kind where what details hint command "
    "patch edit op key spec_file spec_line path line scope subject"
)


def error(kind, **others):
    return {"error": ERROR | {"kind": kind}, **others}


NO_WHEEL = {"wheel": None, "version": None}
MISFIT = {"id": "limit", "outcome": "failed", "problems": [ERROR | {"kind": "no_match"}]}
SMALL = [
    {"id": "fixed", "outcome": "fixed_upstream"},
    {"id": "limit", "outcome": "applied"},
    {"id": "old", "outcome": "out_of_range"},
]
SURVEYED = keys("version yanked from_sdist error", patches=[keys("id outcome fit problems")] * 3)
NOT_INSTALLED = keys("where what hint", kind="not_installed")
IN_APP = f"--container app --site-dir /{SITE}"

# Command lines that run in turn, each with its exit status and a part of the JSON that it prints.
RUNS = {
    "build": [
        ("build small --json", 0, keys("wheel version", patches=SMALL)),
        ("build misfit --json", 1, error("does_not_fit", **NO_WHEEL, patches=[MISFIT])),
        ("build needless --json", 3, error("nothing_to_fix", **NO_WHEEL)),
        ("build invalid --json", 2, error("invalid_spec", **NO_WHEEL)),
        ("build absent --json", 2, error("bad_input", **NO_WHEEL)),
        ("build other misfit --json", 1, keys("error", builds=[NO_WHEEL, NO_WHEEL])),
        ("build --json", 2, error("usage")),
    ],
    "test": [
        (
            "test proven --json",
            0,
            {"patches": [{"check": keys("missing reproduced", verdict="proven")}]},
        ),
        (
            "test unproven --json",
            1,
            error("check_failed", patches=[{"check": {"verdict": "not_fixed"}}]),
        ),
        ("test small --only limit --json", 0, {"patches": [{"check": {"verdict": "no_check"}}]}),
        ("test needless", 3, None),
    ],
    "diff": [
        ("diff small", 0, None),
        ("diff misfit", 1, None),
        ("diff needless", 3, None),
        ("diff waiting --json", 3, {"patches": [{"outcome": "already_applied", "proven": False}]}),
    ],
    "verify": [
        (
            "verify mended/{wheel} --json",
            0,
            keys("wheel sha256 files patches python", verified=True, mended=True, problems=[]),
        ),
        ("verify damaged/{wheel} --json", 1, keys("wheel problems error", verified=False)),
        (
            "verify mended/{wheel} --python {python} --json",
            1,
            error("not_verified", problems=[NOT_INSTALLED]),
        ),
        ("verify absent.whl", 2, None),
    ],
    "hotfix": [
        (f"hotfix misfit {IN_APP}", 1, None),
        (f"hotfix needless {IN_APP}", 3, None),
        (
            f"hotfix small {IN_APP} --json",
            0,
            keys("left_out files backup restart_needed", patches=SMALL),
        ),
        ("hotfix small --undo --container app --json", 0, keys("patches restored left_behind")),
        ("hotfix small --container absent", 2, None),
    ],
    "capture": [
        ("unpack small --out edited", 0, None),
        ("unpack small --out edited", 2, None),
        (
            "capture new fix --package acme --version 1.0 --diff fix.patch --json",
            0,
            keys("patch version edits structural fallbacks undefined build survey"),
        ),
        ("capture new fix --version 1.0 --diff fix.patch", 2, None),
    ],
    "survey": [
        (
            "survey small --json",
            0,
            keys(
                "package",
                releases=[SURVEYED] * 2,
                patches=[keys("id versions also_applies widened")] * 3,
            ),
        ),
        ("survey misfit", 1, None),
    ],
    "find": [("find small LIMIT", 0, None), ("find small ABSENT", 1, None)],
    "audit": [
        ("audit small --from sound/acme-3.0-py3-none-any.whl", 0, None),
        (
            "audit small --from defective/acme-3.0-py3-none-any.whl --json",
            1,
            error("defects_found"),
        ),
    ],
    "list": [
        (
            "list --specs sound --json",
            0,
            {
                "vendors": [keys("pins patches")],
                "matrix": {"include": [keys("name vendor version platform python_version")]},
            },
        ),
    ],
}


def options_of(name):
    """The words that describe each argument by its position, and each option by each spelling."""
    context = click.Context(cli, **cli.context_settings)
    command = cli if name == "wheelmend" else cli.get_command(context, name)
    context = click.Context(command, parent=context, resilient_parsing=True)
    command.parse_args(context, [])
    described, position = {}, 0
    for parameter in command.get_params(context):
        words = {"flag" if getattr(parameter, "is_flag", False) else f"{parameter.nargs} value"}
        words |= {word for word in ("multiple", "required") if getattr(parameter, word)}
        words |= {
            f"default {context.params.get(parameter.name)}",
            *getattr(parameter.type, "choices", ()),
        }
        if isinstance(parameter, click.Argument):
            position += 1
            described[f"argument {position}"] = words
        else:
            described.update(dict.fromkeys([*parameter.opts, *parameter.secondary_opts], words))
    return described


def prepare(project, container):
    """Write the vendors, wheels and folders that the command lines name."""
    default = "default_version = '1.0'"
    fixed_when = "[[fixed_when]]\nfile = 'acme/core.py'\nmatch = 'OLD = 0'"
    project.vendor(
        default,
        name="small",
        limit=replacement("==1.0"),
        old=replacement(">9"),
        fixed=replacement("==1.0", "0", "9", edit_keys=fixed_when),
    )
    project.vendor(default, name="misfit", limit=replacement("==1.0", "7", "8"))
    project.vendor(default, name="needless", limit=replacement(">1"))
    other = project.vendor(default, name="other", limit=replacement("==1.0"))
    other.write_text(other.read_text().replace("acme", "unpublished"))
    project.vendor(default, name="invalid", limit="summary = 1")
    for name, match, code in (("proven", "1", "2"), ("unproven", "1", "3"), ("waiting", "0", "1")):
        folder = project.vendor(default, name=name, limit=replacement("==1.0", match, code)).parent
        (folder / "limit_check.py").write_text(CHECK)
    write_files(project.root / "sound/acme", released("a24871e/vendor"))
    write_files(container / SITE, released("a24871e/upstream")["1.0"]["files"])
    diff = "--- a/acme/core.py\n+++ b/acme/core.py\n@@ -1,2 +1,2 @@\n"
    (project.root / "fix.patch").write_text(f"{diff}-LIMIT = 1\n+LIMIT = 5\n OLD = 0\n")
    make_wheel(project.root / "sound", {"acme/core.py": "LIMIT = 1\n"}, version="3.0")
    make_wheel(project.root / "defective", {"acme/core.py": "LIMIT = undefined\n"}, version="3.0")
    wheel = released("a24871e/wheel")
    zip_wheel(project.root / "mended", wheel)
    wheel["files"]["acme/core.py"] += "# changed\n"
    zip_wheel(project.root / "damaged", wheel)


@pytest.mark.parametrize("name", OPTIONS)
def test_options_are_kept_and_new_ones_are_optional(name):
    promised = {key: set(words.split(", ")) for key, words in OPTIONS[name].items()}
    if name == "build":  # One VENDOR and any more became any number, which takes the same lines.
        del promised["argument 1"]
        promised["argument 1"] = promised.pop("argument 2")
    if name == "audit":  # VENDOR may now be left out.
        promised["argument 1"].remove("required")
    for key, words in options_of(name).items():
        kept = promised.pop(key, set())
        assert kept <= words, key
        assert "required" not in words - kept, key
    assert promised == {}


@pytest.mark.parametrize("name", RUNS)
def test_exit_statuses_and_json_keys_are_kept(name, project, container):
    prepare(project, container)
    wheel = f"acme-{released('a24871e/wheel')['version']}-py3-none-any.whl"
    for line, status, document in RUNS[name]:
        words = [word.format(python=sys.executable, wheel=wheel) for word in shlex.split(line)]
        result = project.run(*words)
        assert result.exit_code == status, (line, result.output)
        if document:
            assert_includes(json.loads(result.stdout), document)


def test_the_verifier_script_keeps_its_options_statuses_and_kinds(project, python):
    project.json("build", "acme")
    (wheel,) = map(str, Path("dist").glob("*.whl"))

    def verifier(*arguments):
        command = [python, "dist/wheelmend_verify.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    missing = verifier("--json", wheel)
    assert missing.returncode == 1
    assert_includes(json.loads(missing.stdout), {"problems": {wheel: [NOT_INSTALLED]}})
    assert "--install" in verifier("--help").stdout

    (site,) = python.parent.parent.glob("lib/python*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert verifier().returncode == verifier("--before").returncode == 0
