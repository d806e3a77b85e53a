"""Real installers, on the wheels that we write."""

import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.wheels import make_wheel
from tests.wheels.mending import FILES, mend


@pytest.fixture
def upstream(tmp_path):
    extras = {"acme/é.txt": "x" * 999, "acme-1.0.data/": "", "acme-1.0.data/data/share/note": "hi"}
    return make_wheel(tmp_path / "upstream", FILES | extras)


def install(tool, python, *arguments):
    command = {
        "pip": ["pip", "--python", python, "--isolated", "install", "--no-cache-dir"],
        "uv": ["uv", "pip", "install", "--python", python, "--no-config", "--no-cache"],
    }[tool]
    settings = {key: value for key, value in os.environ.items() if not key.startswith("UV_")}
    return subprocess.run(
        [sys.executable, "-m", *command, "--no-index", "--no-deps", *arguments],
        env=settings | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )


def installed(python):
    code = "import acme.core, importlib.metadata as m; print(acme.core.state, m.version('acme'))"
    return subprocess.check_output([python, "-IBc", code], text=True).split()


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_the_wheel_replaces_upstream_and_constraints_keep_it(tool, python, upstream, out):
    mended = mend(upstream, out)
    install("uv", python, upstream).check_returncode()
    assert installed(python) == ["broken", "1.0"]
    install(tool, python, mended.path).check_returncode()
    assert installed(python) == ["fixed", str(mended.version)]
    assert (python.parents[1] / "share/note").read_text() == "hi"

    refused = install(tool, python, "-c", mended.constraints, upstream)
    assert str(mended.version) in refused.stdout + refused.stderr
    assert refused.returncode != 0
    assert installed(python)[0] == "fixed"


def test_a_kept_version_installs_by_force(python, upstream, out):
    install("uv", python, upstream).check_returncode()
    mended = mend(upstream, out, keep_version=True)
    install("pip", python, "--force-reinstall", mended.path).check_returncode()
    assert installed(python) == ["fixed", "1.0"]


def test_uv_streams_the_wheel_over_http(python, upstream, out):
    mended = mend(upstream, out)
    handler = partial(SimpleHTTPRequestHandler, directory=out)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        result = install("uv", python, f"http://127.0.0.1:{server.server_port}/{mended.path.name}")
        server.shutdown()
    assert result.returncode == 0, result.stderr
    assert installed(python) == ["fixed", str(mended.version)]
