"""wheelmend takes a package from the same index as the real uv."""

import os
import subprocess
import sys
from contextlib import ExitStack
from string import Template

import pytest
from uv import find_uv_bin

from tests.support.index import LoopbackIndex
from tests.support.wheels import make_wheel
from wheelmend.errors import InputError
from wheelmend.sources.index.releases import Index
from wheelmend.sources.target import Target

PROJECT = "project/pyproject.toml"
MEMBER = "project/sub/pyproject.toml"
UV_TOML = "project/uv.toml"
USER = "config/uv/uv.toml"
SYSTEM = "xdg/uv/uv.toml"
WORKSPACE = "workspace.members = ['s*']\n"
ONE = "index = [{ name = 'one', url = '$one' }]\n"
TWO = "index = [{ name = 'two', url = '$two' }]\n"
EXPLICIT = """index = [
    { name = 'one', url = '$one', explicit = true },
    { name = 'two', url = '$two', explicit = true },
]
"""
FROM_ONE = "sources.Acme = { index = 'one' }\n"
FROM_TWO = "sources.acme = { index = 'two' }\n"


def by_marker(first, second=None):
    entries = [f'{{ index = "one", marker = "{first}" }}']
    if second:
        entries.append(f'{{ index = "two", marker = "{second}" }}')
    return {PROJECT: f"{EXPLICIT}sources.acme = [{', '.join(entries)}]"}


# The settings, as files and variables, and the index that is used. None is a refusal.
CASES = {
    "member": ({PROJECT: WORKSPACE + ONE, MEMBER: "package = false"}, "one"),
    "member's own index": ({PROJECT: WORKSPACE + ONE, MEMBER: TWO}, "one"),
    "member's uv.toml": ({PROJECT: WORKSPACE + ONE, MEMBER: "", "project/sub/uv.toml": TWO}, "one"),
    "excluded": ({PROJECT: WORKSPACE + "workspace.exclude = ['sub']\n" + ONE, MEMBER: TWO}, "two"),
    "no member": ({PROJECT: ONE, MEMBER: TWO}, "two"),
    "root's source": ({PROJECT: WORKSPACE + EXPLICIT + FROM_ONE, MEMBER: ""}, "one"),
    "member's source": ({PROJECT: WORKSPACE + EXPLICIT + FROM_ONE, MEMBER: FROM_TWO}, "two"),
    "outer project's source": ({PROJECT: EXPLICIT + FROM_ONE, MEMBER: ""}, "main"),
    "uv.toml beside sources": ({PROJECT: EXPLICIT + FROM_ONE, UV_TOML: "no-build = true"}, "one"),
    "uv.toml beside an index": ({PROJECT: ONE, UV_TOML: TWO}, "two"),
    "uv.toml without an index": ({PROJECT: ONE, UV_TOML: "no-build = true"}, "main"),
    "uv.toml below the project": ({PROJECT: ONE, "project/sub/uv.toml": TWO}, "one"),
    "platform": (by_marker("sys_platform != 'linux'", "sys_platform == 'linux'"), "two"),
    "machine": (by_marker("platform_machine == 'aarch64'"), "one"),
    "python": (by_marker("python_version < '3.9'", "python_version >= '3.9'"), "one"),
    "no marker holds": (by_marker("platform_system == 'Darwin'"), "main"),
    "undefined index": ({PROJECT: FROM_ONE}, None),
    "user's index as source": ({PROJECT: FROM_ONE, USER: EXPLICIT}, None),
    "variable's index as source": ({PROJECT: EXPLICIT + FROM_ONE, "UV_INDEX": "one=$two"}, "two"),
    "source and find-links": ({PROJECT: EXPLICIT + FROM_ONE, "UV_FIND_LINKS": "$two/acme/"}, "one"),
    "source and no-index": ({PROJECT: EXPLICIT + FROM_ONE + "no-index = true"}, None),
    "source and no config": ({PROJECT: EXPLICIT + FROM_ONE, "UV_NO_CONFIG": "1"}, "one"),
    "no-sources": ({PROJECT: EXPLICIT + FROM_ONE + "no-sources = true"}, "main"),
    "UV_NO_SOURCES": ({PROJECT: EXPLICIT + FROM_ONE, "UV_NO_SOURCES": "1"}, "main"),
    "no sources for it": ({PROJECT: EXPLICIT + FROM_ONE, "UV_NO_SOURCES_PACKAGE": "acme"}, "main"),
    "UV_PROJECT": ({PROJECT: ONE, "other/pyproject.toml": TWO, "UV_PROJECT": "../../other"}, "two"),
    "UV_WORKING_DIR": ({"other/pyproject.toml": TWO, "UV_WORKING_DIR": "../../other"}, "two"),
    "UV_OFFLINE": ({PROJECT: ONE, "UV_OFFLINE": "1"}, None),
    "offline": ({PROJECT: ONE + "offline = true"}, None),
    "UV_ISOLATED": ({PROJECT: ONE, "UV_ISOLATED": "1"}, "one"),
    "system": ({PROJECT: "", SYSTEM: ONE}, "one"),
    "UV_NO_SYSTEM_CONFIG": ({PROJECT: "", SYSTEM: ONE, "UV_NO_SYSTEM_CONFIG": "1"}, "main"),
    "tables first": ({PROJECT: "extra-index-url = ['$one']", USER: TWO}, "two"),
    "variables first": ({PROJECT: "", USER: ONE, "UV_EXTRA_INDEX_URL": "$two"}, "two"),
    "pip table": (
        {PROJECT: "extra-index-url = ['$one']", USER: "pip.extra-index-url = ['$two']"},
        "two",
    ),
    "index by name": ({PROJECT: EXPLICIT, "UV_INDEX": "two"}, "two"),
    "first match": ({PROJECT: ONE + "index-strategy = 'unsafe-first-match'"}, "one"),
    "best match": ({PROJECT: ONE + "index-strategy = 'unsafe-best-match'"}, "one"),
    "no login": ({PROJECT: "index = [{ url = '$one', authenticate = 'always' }]"}, None),
    "proxy": ({PROJECT: ONE + "http-proxy = '$two_root'"}, "two"),
    "other scheme's proxy": ({PROJECT: ONE + "https-proxy = '$two_root'"}, "one"),
    "no-proxy": ({PROJECT: ONE + "http-proxy = '$two_root'\nno-proxy = ['127.0.0.0/8']"}, "one"),
}


@pytest.fixture
def servers(tmp_path):
    """Three indexes with the same release."""
    wheel = make_wheel(tmp_path / "upstream", {"acme/__init__.py": ""})
    with ExitStack() as stack:
        servers = {name: stack.enter_context(LoopbackIndex()) for name in ("main", "one", "two")}
        for server in servers.values():
            server.add(wheel)
        yield servers


@pytest.fixture
def configure(servers, write, monkeypatch):
    def configure(settings):
        urls = {name: server.url for name, server in servers.items()}
        for place, template in {"UV_DEFAULT_INDEX": "$main", **settings}.items():
            text = Template(template).substitute(urls, two_root=servers["two"].root)
            if place.endswith("pyproject.toml"):
                name = place.split("/")[-2]
                project = f"[project]\nname = '{name}'\nversion = '1'\ndependencies = ['acme']\n"
                write(place, f"{project}optional-dependencies.gpu = ['acme']\n[tool.uv]\n{text}")
            elif "/" in place:
                write(place, text)
            else:
                monkeypatch.setenv(place, text)

    return configure


def index_used(servers):
    """The server that was asked for a file since the last call."""
    used = [name for name, server in servers.items() if server.file_requests]
    for server in servers.values():
        server.requests.clear()
    return ", ".join(used) or None


def fetch(package="acme"):
    with Index() as index:
        index.fetch(package, "1.0", Target("3.8", "manylinux_2_28_aarch64"))


@pytest.mark.parametrize(("settings", "expected"), CASES.values(), ids=CASES)
def test_the_same_index_as_uv(settings, expected, servers, configure, tmp_path):
    configure(settings)
    nearest = next(path for path in ("other/pyproject.toml", MEMBER, PROJECT) if path in settings)
    command = [find_uv_bin(), "pip", "compile", tmp_path / nearest, "--no-cache"]
    target = ["--python-version", "3.8", "--python-platform", "aarch64-manylinux_2_28"]
    environment = os.environ | {"UV_PYTHON_DOWNLOADS": "never", "UV_HTTP_RETRIES": "0"}
    uv = subprocess.run(
        [*command, *target, "--python", sys.executable],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (index_used(servers), uv.returncode == 0) == (expected, bool(expected)), uv.stderr
    if expected:
        fetch()
    else:
        with pytest.raises(InputError):
            fetch()
    assert index_used(servers) == expected


def test_another_members_source_counts(servers, configure):
    configure({PROJECT: WORKSPACE + EXPLICIT, "project/side/pyproject.toml": FROM_TWO})
    fetch()
    assert index_used(servers) == "two"


CONSTRAINTS = "project/sub/c.txt"
REFUSED = {
    "extra": ({PROJECT: EXPLICIT + "sources.acme = { index = 'one', extra = 'gpu' }"}, "`gpu`"),
    "git": ({PROJECT: "sources.acme = { git = '$one' }"}, "no index"),
    "kernel": (by_marker("platform_release > '5'"), "does not say"),
    "bad marker": (by_marker("linux"), "cannot be evaluated"),
    "members disagree": (
        {
            PROJECT: WORKSPACE + EXPLICIT,
            "project/s1/pyproject.toml": FROM_ONE,
            "project/s2/pyproject.toml": FROM_TWO,
        },
        "another index",
    ),
    "proxy index": ({PROJECT: "proxy-index = [{ url = '$one' }]"}, "proxy indexes"),
    "UV_PROXY_INDEX": ({"UV_PROXY_INDEX": "one=$one"}, "proxy indexes"),
    "disputed extra": ({PROJECT: ONE, "UV_EXTRA_INDEX_URL": "$two"}, "disagree"),
    "disputed default": (
        {
            PROJECT: "index = [{ url = '$one', default = true }]",
            "UV_DEFAULT_INDEX": "",
            "UV_INDEX_URL": "$two",
        },
        "disagree",
    ),
    "strategy": ({"UV_INDEX_STRATEGY": "unsafe"}, "index-strategy"),
    "no such project": ({"UV_PROJECT": "nowhere"}, "not a folder"),
    "constraint's index": ({CONSTRAINTS: "-i $one", "PIP_CONSTRAINT": "c.txt"}, "`-i`"),
    "constraint's URL": (
        {
            CONSTRAINTS: "-c c.txt\n-c ../d.txt",
            "project/d.txt": "Acme @ $one",
            "UV_OVERRIDE": "c.txt",
        },
        "with a URL",
    ),
}


@pytest.mark.parametrize(("settings", "message"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_followed_is_an_error(settings, message, servers, configure):
    configure(settings)
    with pytest.raises(InputError, match=message):
        fetch()
    assert not any(server.requests for server in servers.values())


def test_only_the_packages_that_a_setting_affects_are_refused(servers, configure):
    configure({PROJECT: "sources.other = { path = '.' }", "UV_TORCH_BACKEND": "auto"})
    fetch()
    assert index_used(servers) == "main"
    with pytest.raises(InputError, match="torch-backend"):
        fetch("torch")
