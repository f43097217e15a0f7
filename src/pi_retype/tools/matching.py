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
from pi_retype.tools.ripgrep import ignore_options, ripgrep

_SKIPPED_FOLDERS = (".git", ".hg", ".jj", ".svn", "node_modules", ".venv")
_FILES_IN_A_COMMAND = 500


@dataclass
class Matching:
    paths: set[str] = field(default_factory=set)
    unreadable: set[str] = field(default_factory=set)


async def matching_files(files: Files, path: str, options: Sequence[str]) -> Matching:
    """Searches the files below `path` that git tracks or does not ignore. A file's path is given back."""
    target = Path(files.absolute(files.for_tools(path)))
    if not target.is_dir():
        return Matching({path})
    unreadable: list[str] = []

    async def names(*arguments: str) -> set[str]:
        records = ripgrep(["--null", *arguments], target, b"\0", unreadable)
        return {os.fsdecode(record) async for record in records}

    skips = [f"--glob=!{name}" for name in _SKIPPED_FOLDERS]
    walk = [*ignore_options(target), "--no-ignore-dot", *skips, "."]
    search = ["--files-with-matches", "--text", *options]
    found = await names(*search, *walk)
    unwalked = await asyncio.to_thread(_tracked, target) - await names("--files", *walk)
    ignored = [
        name for name in unwalked if os.path.isfile(target / name) and not os.path.islink(target / name)
    ]
    for start in range(0, len(ignored), _FILES_IN_A_COMMAND):
        found |= await names(*search, *ignored[start : start + _FILES_IN_A_COMMAND])
    return Matching(
        {path_below(path, name) for name in found}, {path_below(path, name) for name in unreadable}
    )


def is_binary(files: Files, path: str) -> bool:
    """Uses git's test: a NUL in the first 8,000 bytes."""
    return b"\0" in (files.content(path, 8000) or b"")


def _tracked(folder: Path) -> set[str]:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--recurse-submodules"]
    with contextlib.suppress(FileNotFoundError):  # without git, nothing is tracked
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True).stdout
        return {f"./{name}" for name in os.fsdecode(listed).split("\0") if name}
    return set()
