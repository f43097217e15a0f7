"""Names the files of a project that match a pattern, also those in which `grep` finds nothing.

`grep` passes over a tracked file that fits an ignore pattern and a file with a NUL. Pi's loses a line that
holds U+2028. So this runs ripgrep on this machine's files, and gives their names but none of their text.
"""

import asyncio
import contextlib
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.ripgrep import ripgrep

_NOT_THE_PROJECTS = (".git", ".hg", ".jj", ".svn", "node_modules", ".venv")
_FILES_IN_A_COMMAND = 500


@dataclass
class Matching:
    paths: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)


async def matching_files(files: Files, path: str, options: Sequence[str]) -> Matching:
    """Searches all below `path` that git tracks or does not ignore. A file is taken as it is."""
    target = Path(files.absolute(files.for_tools(path)))
    if not target.is_dir():
        return Matching({path})
    common = ["--files-with-matches", "--null", "--text", *options]
    walk = ["--no-require-git", "--no-ignore-dot", *(f"--glob=!{name}" for name in _NOT_THE_PROJECTS), "."]
    tracked = await asyncio.to_thread(_tracked_but_ignored, target)
    batches = (tracked[at : at + _FILES_IN_A_COMMAND] for at in range(0, len(tracked), _FILES_IN_A_COMMAND))
    names: list[str] = []
    unreadable: list[str] = []
    for subjects in (walk, *batches):
        names += [
            os.fsdecode(name) async for name in ripgrep([*common, *subjects], target, b"\0", unreadable)
        ]
    return Matching(
        {path_below(path, name) for name in names}, {path_below(path, name) for name in unreadable}
    )


def is_binary(files: Files, path: str) -> bool:
    """By git's rule."""
    return b"\0" in (files.content(path, 8000) or b"")


def _tracked_but_ignored(folder: Path) -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored"]
    command += ["--exclude-standard", *(f"--exclude={name}" for name in _NOT_THE_PROJECTS)]
    with contextlib.suppress(FileNotFoundError):  # without git, nothing is tracked
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).stdout
        found = (folder / os.fsdecode(name) for name in listed.split(b"\0"))
        return [f"./{f.relative_to(folder)}" for f in found if os.path.isfile(f) and not f.is_symlink()]
    return []
