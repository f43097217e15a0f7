"""Ties a command that some other program's `bash` runs to this process, through named pipes.

The command's output comes here, so that the other program keeps no log of it. And a guard in the command's
process group kills that group when this process is gone, however it went.
"""

import asyncio
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from typing import Self

from pi_retype.limits import MIB

# When the guard reads a line, it sends its process group SIGTERM. When its input ends, it kills that group.
# First it kills the command's whole session, because programs such as `timeout` start a group of their own.
_GUARD_SCRIPT = (
    'trap "" TERM; read -r line && kill -s TERM 0 && read -r line; '
    '{ ps -A -o pid= || ls /proc; } | "$2" -I -S "$3" "$1"; kill -s KILL 0'
)
_KILL_SESSION = shlex.join([sys.executable, os.path.join(os.path.dirname(__file__), "kill_session.py")])
_OUT_OF_REACH = (
    "bash runs on another machine or in a container, where Retype could neither read nor stop it. "
    "Use a plain command that ends in: > some.log 2>&1 &"
)
_POLL_SECONDS = 1  # macOS may not report that a named pipe has lost its last writer
_PAUSE_SECONDS = 0.001  # a flood of output must leave time for stages


class Lifetime:
    """The pipes to one command. Leaving the `with` block kills whatever is left of the command."""

    def __init__(self) -> None:
        with contextlib.ExitStack() as stack:
            self._folder = tempfile.mkdtemp(prefix="retype-")
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            for name in ("in", "out", "guard"):
                os.mkfifo(f"{self._folder}/{name}", 0o600)

            def opened(name: str, mode: int) -> int:
                return os.open(f"{self._folder}/{name}", mode | os.O_NONBLOCK)

            self._output = stack.enter_context(open(opened("out", os.O_RDONLY), "rb", buffering=0))
            # A pipe without a writer reads as ended, so hold a writer until the command has opened it.
            self._stand_in = stack.enter_context(open(opened("out", os.O_WRONLY), "wb", buffering=0))
            self._guard = stack.enter_context(open(opened("guard", os.O_RDWR), "wb", buffering=0))
            self._close = stack.pop_all().close

    @property
    def prelude(self) -> str:
        """Shell code to go before the command. It has no line break, so errors give the right line."""
        folder = shlex.quote(self._folder)
        # Each pipe is first opened both ways, as descriptor 8, so that opening cannot block if we have died.
        steps = (
            f"[ -p {folder}/out ] && kill -s 0 -- -$$ 2>/dev/null || {{ echo '{_OUT_OF_REACH}'; exit 1; }}",
            f"(exec 8<>{folder}/guard 9<{folder}/guard 8>&- >/dev/null 2>&1; "
            f"/bin/sh -c '{_GUARD_SCRIPT}' retype-guard $$ {_KILL_SESSION} <&9 &)",
            # The command's input stays open and silent, since some watchers exit at the end of it.
            f"exec <>{folder}/in 8<>{folder}/out >{folder}/out 2>&1 8>&-",
            "export PYTHONUNBUFFERED=1",
            "echo",
        )
        return "; ".join(steps) + "; "

    async def attached(self) -> bool:
        """Waits until the command starts. False if `stop_expecting` came first."""
        has_started = bool(await self.read(1))  # the prelude's `echo`
        self.stop_expecting()
        return has_started

    def stop_expecting(self) -> None:
        self._stand_in.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    async def read(self, size: int = MIB // 16) -> bytes:
        """The next output, or nothing once the command and all its children have closed it."""
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        await asyncio.sleep(_PAUSE_SECONDS)
        while (chunk := self._output.read(size)) is None:
            readable.clear()
            loop.add_reader(self._output, readable.set)
            poll = loop.call_later(_POLL_SECONDS, readable.set)
            try:
                await readable.wait()
            finally:
                poll.cancel()
                loop.remove_reader(self._output)
        return chunk

    def ask_to_stop(self) -> None:
        self._guard.write(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
