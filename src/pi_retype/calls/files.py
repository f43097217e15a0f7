"""Keeps changes to one file from undoing each other, or from writing back what was misread."""

import asyncio
from pathlib import Path
from weakref import WeakValueDictionary

from pi_retype.toolboxes import ToolError
from pi_retype.toolboxes.paths import locate

_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


class Files:
    """One run's view. The locks are shared with all other runs."""

    def __init__(self, cwd: Path) -> None:
        self._cwd = cwd
        self._misread: set[str] = set()

    def lock(self, path: object) -> asyncio.Lock:
        return _locks.setdefault((asyncio.get_running_loop(), locate(self._cwd, str(path))), asyncio.Lock())

    def mark_misread(self, path: object) -> None:
        self._misread.add(locate(self._cwd, str(path)))

    def check_writable(self, path: object) -> None:
        if self._misread and locate(self._cwd, str(path)) in self._misread:
            raise ToolError(
                f"Not written: what was read of {path} is not its exact content (it is not UTF-8, or a hook "
                "rewrote it), so writing it back would damage it. Change only the part that you mean to."
            )
