"""Judges paths: which hold source, tests, docs or vendored code, and which are near a wrong one."""

import asyncio
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import IntEnum
from functools import lru_cache
from pathlib import PurePosixPath
from posixpath import splitext

from pi_retype.source.file import CallTool
from pi_retype.source.outline.grammars import is_program
from pi_retype.tools import ToolError

_TEST_FOLDERS = ("test", "tests", "testing", "__tests__", "spec", "testdata", "fixtures", "e2e", "benches")
_DOC_FOLDERS = ("doc", "docs", "example", "examples")
_VENDORED_FOLDERS = ("vendor", "_vendor", "third_party", "node_modules", "site-packages", "dist", ".venv")


class Role(IntEnum):
    """What a file is for, in the order in which hits are shown."""

    SOURCE = 0
    TEST = 1
    OTHER = 2
    VENDORED = 3


@lru_cache(maxsize=4096)
def role_of(path: str) -> Role:
    *folders, name = path.split("/")
    if set(folders) & set(_VENDORED_FOLDERS) or re.search(r"[.-]min\.|\.map$|[.-]lock\b|^go\.sum$", name):
        return Role.VENDORED
    if not is_program(name) or set(folders) & set(_DOC_FOLDERS) or name.endswith((".pyi", ".d.ts")):
        return Role.OTHER
    if set(folders) & set(_TEST_FOLDERS) or re.search(
        r"^(?:conf)?tests?[_.]|[_.](?:test|spec)\.|Tests?\.", name
    ):
        return Role.TEST
    return Role.SOURCE


def in_git_folder(path: str) -> bool:
    return ".git" in path.split("/")


def scope_of(path: str | Sequence[str] | None, glob: str | None) -> tuple[list[str], str | None]:
    """The paths and the glob of a search. Models also write a glob of files as the path, as in a shell."""
    paths = [path or "."] if path is None or isinstance(path, str) else [*path]
    if not any("*" in each for each in paths):
        return paths, glob
    if glob or len(paths) > 1 or not re.fullmatch(r"(?![/~]|\.\.)(.+/)?[^/]*\*[^/]*\.[^/]+", paths[0]):
        raise ToolError('path takes plain names. Put a pattern in the option glob, as in "src/**/*.py".')
    return ["."], re.sub(r"^\./(?!.*/)", "/", paths[0])  # or `./*.md` would match at any depth


async def near_paths(call: CallTool, path: str) -> list[str]:
    """The few existing paths most like one that is missing, best first."""
    wanted = PurePosixPath(path[-300:])
    stem = re.sub(r"[^\w-]", "?", wanted.stem.strip("_."))[:60]
    if not stem:
        return []
    # After one typo, one half of the name is still right.
    half = len(stem) // 2
    globs = [f"*{stem}*", f"{stem[: max(half, 1)]}*{wanted.suffix}", f"*{stem[half:]}{wanted.suffix}"]
    searches = [_listed(call, "find", {"pattern": glob.lower()}) for glob in globs]
    *found, siblings = await asyncio.gather(*searches, _listed(call, "ls", {"path": str(wanted.parent)}))
    candidates = {other for paths in (*found, siblings) for other in paths if not in_git_folder(other)}
    scores = sorted((-_likeness(wanted, other), other) for other in candidates - {path})
    return [other for score, other in scores[:3] if -score >= max(0.75, -scores[0][0] - 0.15)]


async def paths_named(call: CallTool, path: str) -> list[str]:
    """The files that a glob names, or whose paths end in `path`. Vendored ones count only if none else do."""
    if "*" in path:
        found = [other for other in await _listed(call, "find", {"pattern": path}) if other[-1] != "/"]
        return sorted([other for other in found if other.count("/") == path.count("/")] or found)
    name = re.sub(r"[^\w.-]", "*", PurePosixPath(path).name[:200])
    found = await _listed(call, "find", {"pattern": name}) if name.strip("*.") else []
    found = [other for other in found if f"/{other}".endswith(f"/{path.removeprefix('./')}")]
    return sorted([other for other in found if role_of(other) != Role.VENDORED] or found)


async def alike_path(call: CallTool, path: str) -> str | None:
    """The one file that differs from `path` only in its folder or its suffix."""
    wanted, near = PurePosixPath(path), [other for other in await near_paths(call, path) if other[-1] != "/"]
    alike = [other for other in near if PurePosixPath(other).name == wanted.name]
    alike = alike or [other for other in near if splitext(other)[0] == splitext(str(wanted))[0]]
    return alike[0] if len(alike) == 1 else None


async def _listed(call: CallTool, tool: str, arguments: dict[str, str]) -> list[str]:
    try:
        return list((await call(tool, arguments)).data or [])
    except ToolError:
        return []


def _likeness(wanted: PurePosixPath, path: str) -> float:
    other = PurePosixPath(path)
    ours, theirs = (name.stem.lower().strip("_") for name in (wanted, other))
    name = max(SequenceMatcher(None, ours, theirs).ratio(), 0.7 if ours in theirs else 0)
    if sorted(ours) == sorted(theirs):
        name = max(name, 0.85)
    if name < 0.7:
        return 0
    folders = SequenceMatcher(None, wanted.parent.parts, other.parent.parts).ratio()
    return name + 0.25 * folders - 0.12 * (wanted.suffix != other.suffix) - 0.02 * role_of(path)


async def explain_failure(call: CallTool, path: str, error: ToolError) -> str:
    """Why a path could not be used: the nearest paths if it is missing, else the tool's own words."""
    if error.kind != "missing":
        return str(error) if path in str(error) else f"{path}: {error}"
    near = await near_paths(call, path)
    return f"No {path}." + (f" Nearest: {', '.join(near)}" if near else "")
