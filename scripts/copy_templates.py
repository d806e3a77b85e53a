"""Write this repository's Makefile, Dockerfile and CI job from the templates of `init`."""

from pathlib import Path

from wheelmend.workflows.init import BUILD_FILES, template_for

ROOT = Path(__file__).parents[1]

if __name__ == "__main__":
    for path in BUILD_FILES:
        (ROOT / path).write_bytes(template_for(path))
