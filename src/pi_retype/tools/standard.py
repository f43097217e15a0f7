"""Wraps any toolbox, so that one set of rules holds for all.

A long listing keeps all its data under a short text, JSON that comes as text is data too, and `bash` takes a
`cwd`. It also holds the conversation's write guard, and the locks with which changes to a file take turns.
"""

import asyncio
import contextlib
import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from pi_retype.tools import (
    STANDARD_TOOLS,
    Arguments,
    CallOptions,
    Result,
    Tool,
    Toolbox,
    ToolError,
    cut_mark,
    globs,
    skipped_note,
)
from pi_retype.tools.editing import is_utf8
from pi_retype.tools.guard import Guard
from pi_retype.tools.matching import matching_files
from pi_retype.tools.paths import Files
from pi_retype.tools.ripgrep import grep_options

_LISTED_ROWS = {"grep": 100, "find": 1000, "ls": 500}
_CUT_LINE = re.compile(r"\.\.\. \[truncated\]$(?<=.{500})", re.MULTILINE)

_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


class StandardToolbox:
    """One conversation's toolbox. The locks are shared with all other conversations."""

    def __init__(self, toolbox: Toolbox, cwd: Path) -> None:
        self._toolbox = toolbox
        # A toolbox with the host's own file tools brings its own rules for paths.
        self.files: Files = getattr(toolbox, "files", None) or Files(cwd)
        self.guard = Guard(self.files)

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        return await self._toolbox.tools(wait_for)

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        if name in STANDARD_TOOLS and isinstance(path := arguments.get("path"), str):
            arguments = {**arguments, "path": self.files.for_tools(path)}
        if name == "bash" and "cwd" in arguments:
            arguments = await self._in_folder(arguments)
        result = await self._toolbox.call(name, arguments, options)
        if name == "grep" and self.files.is_local and not (result.truncated or result.warnings):
            result = replace(result, warnings=await self._matches_that_grep_misses(arguments, result))
        if name in _LISTED_ROWS:
            return _with_short_text(result, name, arguments)
        if result.images and name == "read":
            return replace(result, exact=False)
        return result if name in STANDARD_TOOLS else _with_parsed_text(result)

    @contextlib.asynccontextmanager
    async def lock(self, *paths: str) -> AsyncIterator[None]:
        """Holds the files until the block ends."""
        # On macOS, `A.py` is `a.py`.
        keys = {self.files.locate(self.files.spelling(path)).casefold() for path in paths}
        async with contextlib.AsyncExitStack() as stack:
            for key in sorted(keys):  # in one order, so that two holders cannot wait for each other
                await stack.enter_async_context(
                    _locks.setdefault((asyncio.get_running_loop(), key), asyncio.Lock())
                )
            yield

    async def _matches_that_grep_misses(self, arguments: Arguments, result: Result) -> tuple[str, ...]:
        """Names the matching files that `grep` skips, since a model takes the hits for all that there are."""
        if not isinstance(result.data, list):
            return ()
        folder = self.files.spelling(str(arguments.get("path") or "."))
        with contextlib.suppress(ToolError):
            is_selected = globs.selector(str(arguments.get("glob") or ""))
            found = await matching_files(self.files, folder, grep_options({**arguments, "glob": None}))
            without_hits = found.paths - {folder, *(hit["path"] for hit in result.data)}
            missed = (path for path in without_hits if is_selected(os.path.relpath(path, folder)))
            # A compiled file matches most of the names of its source.
            texts = [path for path in missed if is_utf8(self.files.content(path))]
            return skipped_note("though they match (ignored but tracked, or with a NUL or U+2028)", texts)
        return ()

    async def _in_folder(self, arguments: Arguments) -> Arguments:
        """Models often pass `cwd`. A `bash` that ignored it would run the command in the wrong folder."""
        bash = next(tool for tool in await self.tools() if tool.name == "bash")
        if "cwd" in (bash.parameters.get("properties") or ()):
            return arguments
        rest = {**arguments}
        if (folder := str(rest.pop("cwd") or "")) and isinstance(command := rest.get("command"), str):
            rest["command"] = f"cd {shell_path(folder)} || exit\n{command}"
        return rest


def _with_short_text(result: Result, name: str, arguments: Arguments) -> Result:
    if not isinstance(result.data, list):
        return result
    rows = _CUT_LINE.sub(cut_mark("the line goes on"), result.text).split("\n")
    most = _LISTED_ROWS[name] * (4 if arguments.get("context") else 1)
    shown = rows if arguments.get("limit") else rows[:most]
    if result.truncated:
        shown.append(cut_mark(f".data has {len(result.data)}, and lacks some"))
    elif len(shown) < max(len(rows), len(result.data)):
        shown.append(cut_mark(f".data has all {len(result.data)}"))
    return replace(result, text="\n".join(shown))


def _with_parsed_text(result: Result) -> Result:
    if result.data is None and not result.truncated and re.match(r"\s*[\[{]", result.text):
        with contextlib.suppress(ValueError, RecursionError):
            return replace(result, data=json.loads(result.text, parse_constant=str, parse_float=_finite))
    return result


def _finite(number: str) -> float | str:
    """The wire cannot carry infinity, which `1e999` would become."""
    return float(number) if abs(float(number)) < float("inf") else number


def shell_path(path: str) -> str:
    """A path as one word of a command. Only the shell knows its own home folder, so `~` stays unquoted."""
    first, _, below = path.partition("/")
    if first == "~":
        return f"~/{shlex.quote(below)}" if below else "~"
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
