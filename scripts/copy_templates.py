"""Write this repository's Makefile, Dockerfile and CI job from the templates of `init`."""

from pathlib import Path

from wheelmend.workflows.init import BUILD_FILES, template_for

ROOT = Path(__file__).parents[1]


def own_copy(path: str) -> bytes:
    """Return a template as this repository has it, where .venv is wheelmend's own."""
    return template_for(path).replace(b".venv-wheelmend", b".venv")


if __name__ == "__main__":
    for path in BUILD_FILES:
        (ROOT / path).write_bytes(own_copy(path))
