"""A stand-in for the docker command, whose containers and images are folders."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

# Like docker, `cp` sends a link as a link, and replaces a file rather than writing into it.
_SCRIPT = r"""#!/bin/sh
PATH='{path}'
cd '{home}' || exit 1
echo "$*" >> log
fail() {{ echo "Error response from daemon: $*" >&2; exit 1; }}
case "$1" in
inspect) cat "$3/$4/inspect.json" 2>/dev/null || fail "No such $3: $4" ;;
create) ln -s "../image/$4" "container/$3" && echo "$3" ;;
rm) rm "container/$3" ;;
cp)
    if [ "$2" = - ]; then
        folder="container/${{3%%:*}}/root${{3#*:}}"
        [ ! -e before-write ] || . ./before-write
        tar -C "$folder" -xpf - || exit 1
        [ ! -e after-write ] || . ./after-write
    else
        path="container/${{2%%:*}}/root${{2#*:}}"
        [ ! -e before-read ] || . ./before-read
        [ -e "$path" ] || [ -h "$path" ] || fail "Could not find the file ${{2#*:}} in container"
        exec tar {owners} -C "${{path%/*}}" -cf - "${{path##*/}}"
    fi ;;
*) fail "the stand-in does not know $1" ;;
esac
"""


@dataclass
class StandInEngine:
    home: Path

    @classmethod
    def install(cls, monkeypatch, home, name="docker"):
        """Make it the only program on PATH."""
        for folder in ("bin", "container", "image"):
            (home / folder).mkdir(parents=True)
        owners = "--owner=0 --group=0" if os.getuid() else ""  # only root can keep real ones
        engine = cls(home)
        engine.program(name, _SCRIPT.format(path=os.environ["PATH"], home=home, owners=owners))
        monkeypatch.setenv("PATH", str(home / "bin"))
        monkeypatch.delenv("WHEELMEND_ENGINE", raising=False)
        return engine

    def program(self, name, script):
        (self.home / "bin" / name).write_text(script)
        (self.home / "bin" / name).chmod(0o755)

    def add(self, kind, name, copy_of=None, **config):
        """A new container or image. Returns the folder that is its root."""
        root = self.home / kind / name / "root"
        root.mkdir(parents=True)
        if copy_of:
            shutil.copytree(copy_of, root, symlinks=True, dirs_exist_ok=True)
        (root.parent / "inspect.json").write_text(json.dumps([{"Id": name, "Config": config}]))
        return root

    def hook(self, moment, shell):
        """Run shell code `before-read`, `before-write` or `after-write`."""
        (self.home / moment).write_text(f"{shell}\n")

    @property
    def calls(self):
        return (self.home / "log").read_text().splitlines()

    @property
    def containers(self):
        return sorted(path.name for path in (self.home / "container").iterdir())
