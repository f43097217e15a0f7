"""Wraps any toolbox, so that one set of rules holds for all.

Changes to a file take turns, cut or misread text is not written back, a long listing keeps all its data under
a short text, and JSON that comes as text is data too.
"""

import asyncio
import contextlib
import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from pi_retype.tools import (
    READ_ONLY_TOOLS,
    STANDARD_TOOLS,
    Arguments,
    OnOutput,
    Result,
    Tool,
    Toolbox,
    cut_mark,
)
from pi_retype.tools.guard import Guard, check_editable
from pi_retype.tools.paths import Files, locate

_LISTED_ROWS = {"grep": 100, "find": 1000, "ls": 500}
_CUT_LINE = re.compile(r"\.\.\. \[truncated\]$(?<=.{500})", re.MULTILINE)
_NAMES_A_FILE = re.compile("path|file|uri|dest", re.IGNORECASE)

_unguarded: ContextVar[bool] = ContextVar("unguarded", default=False)
_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


@contextlib.contextmanager
def unguarded() -> Iterator[None]:
    """For calls whose text no stage handles: the ledger's reads, and writes of a file's earlier content."""
    token = _unguarded.set(True)
    try:
        yield
    finally:
        _unguarded.reset(token)


class StandardToolbox:
    """One conversation's toolbox. The locks are shared with all other conversations."""

    def __init__(self, toolbox: Toolbox, cwd: Path) -> None:
        self._toolbox = toolbox
        self._cwd = cwd
        self.files = Files(cwd)
        self._guard = Guard()

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        return await self._toolbox.tools(wait_for)

    async def call(self, name: str, arguments: Arguments, on_output: OnOutput) -> Result:
        if name in STANDARD_TOOLS and isinstance(path := arguments.get("path"), str) and path.startswith("@"):
            arguments = {**arguments, "path": self._unambiguous(path)}
        if name == "bash" and "cwd" in arguments:
            arguments = await self._in_folder(arguments)
        if name in ("edit", "write"):
            async with self.lock(str(arguments.get("path"))):
                self._check(name, arguments)
                return await self._toolbox.call(name, arguments, on_output)
        if name not in READ_ONLY_TOOLS:
            self._check(name, arguments)
        result = await self._toolbox.call(name, arguments, on_output)
        if name in _LISTED_ROWS:
            return _with_short_text(result, name, arguments)
        if result.images and name == "read":
            result = replace(result, exact=False)
        if name != "read":
            self._guard.remember(name, None, result)
        elif (result.truncated or not result.exact) and not _unguarded.get():
            self._guard.remember(name, self.locate(str(arguments.get("path"))), result)
        return result if name in STANDARD_TOOLS else _with_parsed_text(result)

    def doubt(self, text: str) -> None:
        """Marks a text that stands where a file's content was asked for, so that it cannot replace that."""
        self._guard.complaints.append(text)

    def locate(self, path: str) -> str:
        """One name for a file, however a call spelled it."""
        return locate(self._cwd, self._unambiguous(path))

    @contextlib.asynccontextmanager
    async def lock(self, *paths: str) -> AsyncIterator[None]:
        """Holds the files until the block ends. Calls made inside the block do not wait for them."""
        # Sorted, so that two holders cannot wait for each other. On macOS, `A.py` is `a.py`.
        wanted = sorted({self.locate(path).casefold() for path in paths} - _held.get())
        async with contextlib.AsyncExitStack() as stack:
            for key in wanted:
                await stack.enter_async_context(
                    _locks.setdefault((asyncio.get_running_loop(), key), asyncio.Lock())
                )
            if wanted:
                stack.callback(_held.reset, _held.set(_held.get().union(wanted)))
            yield

    def _unambiguous(self, path: str) -> str:
        """Tools drop the `@` with which users mention a file, even from a real name such as `@scope/a.js`."""
        is_real = path.startswith("@") and os.path.lexists(
            self._cwd / path.partition("/")[0].replace("\0", "")
        )
        return f"./{path}" if is_real else path

    def _check(self, name: str, arguments: Arguments) -> None:
        """Any tool that is given a file's name may write to that file, and so may any command."""
        path = next(
            (v for key, v in arguments.items() if isinstance(v, str) and _NAMES_A_FILE.search(key)), None
        )
        if _unguarded.get() or (path is None and name != "bash"):
            return
        file = path and self.locate(path)
        if name == "edit" and file and path:
            check_editable(file, path)
        for key, text in _texts_in(arguments):
            if key != "oldText" and text is not path:
                self._guard.check(text, file, is_whole=key.startswith("content"))

    async def _in_folder(self, arguments: Arguments) -> Arguments:
        """Models often pass `cwd`. A `bash` that ignored it would run the command in the wrong folder."""
        bash = next(tool for tool in await self.tools() if tool.name == "bash")
        if "cwd" in (bash.parameters.get("properties") or ()):
            return arguments
        rest = {**arguments}
        if (folder := str(rest.pop("cwd") or "")) and isinstance(command := rest.get("command"), str):
            rest["command"] = f"cd {shell_path(folder)} || exit\n{command}"
        return rest


def _texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _texts_in(item, name)


def _with_short_text(result: Result, name: str, arguments: Arguments) -> Result:
    if not isinstance(result.data, list):
        return result
    rows = _CUT_LINE.sub(cut_mark("the line goes on"), result.text).split("\n")
    shown = (
        rows
        if arguments.get("limit")
        else rows[: _LISTED_ROWS[name] * (4 if arguments.get("context") else 1)]
    )
    if result.truncated:
        shown.append(cut_mark(f".data has {len(result.data)}, and is not whole"))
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
