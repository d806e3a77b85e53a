"""Calls pypa/build. This module runs in the child process that `backend.py` starts."""

import logging
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import Literal

import msgspec

NO_REQUIREMENTS = 3
"""The exit status when the packages that the build requires cannot be installed."""


class BuildRequest(msgspec.Struct):
    """What the child process is to build.

    With no `python`, the backend runs in a new environment, which `installer` fills.
    """

    folder: str
    out: str
    goal: Literal["wheel", "metadata"]
    settings: dict[str, str | list[str]]
    python: str | None
    installer: Literal["pip", "uv"]


def main() -> None:
    """Read a BuildRequest as JSON from standard input, and run it."""
    from build import BuildBackendException, BuildException, FailedProcessError

    logging.basicConfig(level=logging.INFO, format="* %(message)s")
    try:
        _run(msgspec.json.decode(sys.stdin.buffer.read(), type=BuildRequest))
    except BuildBackendException as error:  # The backend has already printed the cause.
        unavailable = getattr(error.exception, "traceback", "")
        sys.exit(f"{unavailable}\n{error}".strip())
    except (BuildException, FailedProcessError, OSError) as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError:
        sys.exit(NO_REQUIREMENTS)


def _run(request: BuildRequest) -> None:
    from build import ProjectBuilder
    from build.env import DefaultIsolatedEnv

    with ExitStack() as stack:
        if request.python:
            # As under pip, `requires` is not checked: a vendor's torch rarely satisfies it.
            bin_folder = request.python.rpartition("/")[0]
            os.environ["PATH"] = os.pathsep.join([bin_folder, *os.get_exec_path()])
            builder = ProjectBuilder(request.folder, request.python)
        else:
            environment = stack.enter_context(DefaultIsolatedEnv(installer=request.installer))
            builder = ProjectBuilder.from_isolated_env(environment, request.folder)
            environment.install(builder.build_system_requires)
            environment.install(builder.get_requires_for_build("wheel", request.settings))
        if request.goal == "wheel" or not builder.prepare("wheel", request.out, request.settings):
            builder.build("wheel", request.out, request.settings)
