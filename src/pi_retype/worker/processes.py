"""Starts children in process groups of their own, and makes sure that no group outlives this process."""

import asyncio
import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import Any

# A process cannot clean up after its own SIGKILL, so a tiny shell does it. The shell remembers the last
# list of groups that it was sent, and kills them when its input ends: that is, when this process is gone.
_GUARD_SCRIPT = 'while read -r line; do live=$line; done; for id in $live; do kill -s KILL -- "-$id"; done'


class _Guard:
    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def update(self, group: int, *, live: bool) -> None:
        with self._lock:
            (self._groups.add if live else self._groups.discard)(group)
            if self._shell is None or self._shell.poll() is not None:
                if not self._groups:
                    return
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", _GUARD_SCRIPT, "retype-guard"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    cwd="/",
                    start_new_session=True,
                )
            assert self._shell.stdin is not None
            with contextlib.suppress(BrokenPipeError):
                self._shell.stdin.write(f"{' '.join(map(str, self._groups))}\n".encode())


_guard = _Guard()


class ProcessGroup:
    """A child and all that it starts. End it with `kill` or `release`.

    The options are those of `subprocess.Popen`. Starting is synchronous, so that a cancellation cannot
    leave a child that nobody owns.
    """

    def __init__(self, argv: Sequence[str], **options: Any) -> None:
        loop = asyncio.get_running_loop()
        self._exit: asyncio.Future[int] = loop.create_future()
        self._owned = True
        self.leader: subprocess.Popen[bytes] = subprocess.Popen(argv, start_new_session=True, **options)
        try:
            _guard.update(self.leader.pid, live=True)
            threading.Thread(target=self._reap, args=(loop,), daemon=True).start()
        except BaseException:  # out of threads, processes or descriptors
            self.kill()
            raise

    def on_exit(self, callback: Callable[[], None]) -> None:
        self._exit.add_done_callback(lambda _: callback())

    def _reap(self, loop: asyncio.AbstractEventLoop) -> None:
        status = self.leader.wait()
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(self._exit.set_result, status)

    async def wait(self) -> int:
        """The leader's exit status: negative for a signal."""
        return await asyncio.shield(self._exit)

    def kill(self) -> None:
        """Kills the whole group, unless it was released."""
        if self._owned:
            # macOS answers PermissionError for a group of zombies.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.leader.pid, signal.SIGKILL)
            self.release()

    def release(self) -> None:
        """Lets what is left of the group, such as a server started with `&`, live on."""
        if self._owned:
            self._owned = False
            _guard.update(self.leader.pid, live=False)
