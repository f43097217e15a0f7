"""Wraps any toolbox, so that one set of rules holds: changes to a file take turns, and none is damaged."""

import asyncio
import contextlib
import shlex
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from weakref import WeakValueDictionary

from pi_retype.toolboxes import Arguments, OnOutput, Result, Tool, Toolbox, ToolError
from pi_retype.toolboxes.paths import locate

_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()
_held: ContextVar[frozenset[str]] = ContextVar("held", default=frozenset())


class StandardToolbox:
    """One conversation's toolbox. The locks are shared with all other conversations."""

    def __init__(self, toolbox: Toolbox, cwd: Path) -> None:
        self._toolbox = toolbox
        self._cwd = cwd
        self._misread: set[str] = set()

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        return await self._toolbox.tools(wait_for)

    async def call(self, name: str, arguments: Arguments, on_output: OnOutput) -> Result:
        path = str(arguments.get("path"))
        if name == "bash" and "cwd" in arguments:
            arguments = await self._in_folder(arguments)
        if name == "write" and locate(self._cwd, path) in self._misread:
            raise ToolError(
                f"Not written: what was read of {path} is not its exact content (it is not UTF-8, or a hook "
                "rewrote it), so writing it back would damage it. Change only the part that you mean to."
            )
        async with self.lock(path) if name in ("edit", "write") else contextlib.nullcontext():
            result = await self._toolbox.call(name, arguments, on_output)
        if not result.exact:
            self._misread.add(locate(self._cwd, path))
        return result

    @contextlib.asynccontextmanager
    async def lock(self, *paths: str) -> AsyncIterator[None]:
        """Holds the files until the block ends. Calls made inside the block do not wait for them."""
        # Sorted, so that two holders cannot wait for each other. On macOS, `A.py` is `a.py`.
        wanted = sorted({locate(self._cwd, path).casefold() for path in paths} - _held.get())
        async with contextlib.AsyncExitStack() as stack:
            for key in wanted:
                await stack.enter_async_context(
                    _locks.setdefault((asyncio.get_running_loop(), key), asyncio.Lock())
                )
            if wanted:
                stack.callback(_held.reset, _held.set(_held.get().union(wanted)))
            yield

    async def _in_folder(self, arguments: Arguments) -> Arguments:
        """Models often pass `cwd`. A `bash` that ignored it would run the command in the wrong folder."""
        bash = next(tool for tool in await self.tools() if tool.name == "bash")
        if "cwd" in (bash.parameters.get("properties") or ()):
            return arguments
        rest = {**arguments}
        if (folder := str(rest.pop("cwd") or "")) and isinstance(command := rest.get("command"), str):
            rest["command"] = f"cd {shell_path(folder)} || exit\n{command}"
        return rest


def shell_path(path: str) -> str:
    """A path as one word of a command. Only the shell knows its own home folder, so `~` stays unquoted."""
    first, _, below = path.partition("/")
    if first == "~":
        return f"~/{shlex.quote(below)}" if below else "~"
    return shlex.quote(f"./{path}" if path.startswith("-") else path)
