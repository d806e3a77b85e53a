"""Open or update the pull request for VENDOR's upgrade, from the folder that ci-upgrade filled.

This runs with the right to write. Specs and checks could have changed that folder, so its patch
is only read: it never reaches the working tree, and may touch nothing but the vendor's files.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

NAME, EMAIL = "wheelmend", "wheelmend@users.noreply.invalid"
PLAIN_MODES = {"000000", "100644", "100755"}  # gone, a file, a program; not a link
LONGEST_TEXT = 60_000  # GitHub takes 65,536 characters.


def run(*command, text=""):
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        sys.exit(f"`{command[0]} {command[1]}` failed.")
    return done.stdout.removesuffix("\n")


def patched_tree(vendor, patch):
    """Return the id of HEAD's tree with the patch, if that changes only the vendor's files."""
    if vendor not in run("git", "ls-tree", "-dz", "--name-only", "HEAD:./vendor_specs").split("\0"):
        sys.exit(f"{vendor!r} is no folder of vendor_specs.")
    folder = f"{run('git', 'rev-parse', '--show-prefix')}vendor_specs/{vendor}/"
    run("git", "read-tree", "HEAD")
    run("git", "apply", "--cached", "--whitespace=nowarn", patch)
    fields = run("git", "diff-index", "--cached", "-z", "HEAD").split("\0")[:-1]
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        if not path.startswith(folder) or change.split()[1] not in PLAIN_MODES:
            sys.exit(f"The upgrade changes {path!r}, which is no plain file in {folder!r}.")
    return run("git", "write-tree")


def branch_of(vendor):
    if not re.fullmatch(r"[\w-]+", vendor):
        vendor = hashlib.sha256(vendor.encode()).hexdigest()[:12]
    return f"wheelmend/upgrade-{vendor}"


def push(tree, branch, title):
    """Make the branch one commit above HEAD, unless somebody else has committed to it."""
    ref = f"refs/heads/{branch}"
    pushed = run("git", "ls-remote", "origin", ref).partition("\t")[0]
    if pushed:
        run("git", "fetch", "--quiet", "origin", ref)
        committer, old_tree = run("git", "log", "-1", "--format=%ce%n%T", pushed).split("\n")
        if committer != EMAIL:
            sys.exit(f"Somebody has committed to {branch}. Merge or delete it to get upgrades.")
        if old_tree == tree:
            return
    commit = run("git", "commit-tree", "--no-gpg-sign", "-p", "HEAD", tree, text=f"{title}\n")
    run("git", "push", f"--force-with-lease={ref}:{pushed}", "origin", f"{commit}:{ref}")


def propose(branch, title, report):
    if len(report) > LONGEST_TEXT:
        report = f"This is cut short. The job's summary has it all.\n\n{report[:LONGEST_TEXT]}"
    listed = run("gh", "pr", "list", f"--head={branch}", "--json=number,isCrossRepository")
    # A fork may have a branch of the same name.
    ours = [found["number"] for found in json.loads(listed) if not found["isCrossRepository"]]
    if ours:
        action = ["edit", str(ours[0])]
    else:
        action = ["create", f"--head={branch}", f"--base={run('git', 'branch', '--show-current')}"]
    return run("gh", "pr", *action, f"--title={title}", "--body-file=-", text=report)


def main(vendor, folder):
    patch, report = folder / "changes.patch", folder / "report.md"
    if patch.is_symlink() or report.is_symlink():
        sys.exit(f"{folder} holds a link.")
    if not patch.exists() or not patch.stat().st_size:
        return "There is no upgrade to propose."
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": NAME, f"GIT_{role}_EMAIL": EMAIL})
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GIT_INDEX_FILE"] = f"{scratch}/index"
        tree = patched_tree(vendor, patch)
    branch, title = branch_of(vendor), " ".join(["Upgrade", *vendor.split()])
    push(tree, branch, title)
    return propose(branch, title, report.read_text(encoding="utf-8", errors="replace"))


if __name__ == "__main__":
    sys.stdout.write(f"{main(os.environ['VENDOR'], Path(sys.argv[1]))}\n")
