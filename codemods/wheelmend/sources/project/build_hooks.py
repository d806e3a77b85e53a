"""Drives pypa/build, in a child process that has the build's variables and writes to its log."""

import logging
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import Literal

import msgspec

NO_REQUIREMENTS = 3
"""The exit status when the packages that the build requires cannot be installed."""


class Job(msgspec.Struct):
    """`python` runs the backend as it is. Without it, `installer` fills a fresh environment."""

    folder: str
    out: str
    goal: Literal["wheel", "metadata"]
    settings: dict[str, str | list[str]]
    python: str | None
    installer: Literal["pip", "uv"]


def main() -> None:
    from build import BuildBackendException, BuildException, FailedProcessError

    logging.basicConfig(level=logging.INFO, format="* %(message)s")
    try:
        _run(msgspec.json.decode(sys.stdin.buffer.read(), type=Job))
    except BuildBackendException as error:  # What matters, the backend has printed by now.
        unavailable = getattr(error.exception, "traceback", "")
        sys.exit(f"{unavailable}\n{error}".strip())
    except (BuildException, FailedProcessError, OSError) as error:
        sys.exit(str(error))
    except subprocess.CalledProcessError:
        sys.exit(NO_REQUIREMENTS)


def _run(job: Job) -> None:
    from build import ProjectBuilder
    from build.env import DefaultIsolatedEnv

    with ExitStack() as stack:
        if job.python:
            # As under pip, `requires` is not checked: a vendor's torch is seldom the one named.
            os.environ["PATH"] = os.pathsep.join(
                [job.python.rpartition("/")[0], *os.get_exec_path()]
            )
            builder = ProjectBuilder(job.folder, job.python)
        else:
            environment = stack.enter_context(DefaultIsolatedEnv(installer=job.installer))
            builder = ProjectBuilder.from_isolated_env(environment, job.folder)
            environment.install(builder.build_system_requires)
            environment.install(builder.get_requires_for_build("wheel", job.settings))
        if job.goal == "wheel" or not builder.prepare("wheel", job.out, job.settings):
            builder.build("wheel", job.out, job.settings)
