"""`bash`: runs a command in a process group of its own, and keeps the two ends of what it prints."""

import asyncio
import os
import shutil
import subprocess
import threading
from typing import IO, Annotated

from pydantic import Field

from pi_retype.limits import FILE_BYTES, MIB, format_size
from pi_retype.tools import CallOptions, OnOutput, Result, ToolError, cut_mark
from pi_retype.tools.paths import Files
from pi_retype.worker.processes import ProcessGroup

_KEPT_BYTES_PER_END = FILE_BYTES // 2
_TAIL_BYTES = 4096
_REPORT_SECONDS = 0.1
_STRAGGLER_SECONDS = 0.1  # for output that trails the shell's exit, as with `> >(tee log)`


class _Output:
    """Reads a pipe until `close`, and reports the tail as it grows."""

    def __init__(self, pipe: IO[bytes], on_output: OnOutput) -> None:
        self._pipe = pipe
        self._on_output = on_output
        self._kept = bytearray()
        self._loop = asyncio.get_running_loop()
        self._report: asyncio.TimerHandle | None = None
        self.dropped = 0
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self._loop.add_reader(pipe, self._read)

    def _read(self) -> None:
        chunk = os.read(self._pipe.fileno(), MIB)
        if not chunk:
            self._loop.remove_reader(self._pipe)
            self.ended.set_result(None)
            return
        self._kept += chunk
        if len(self._kept) > 3 * _KEPT_BYTES_PER_END:  # the slack keeps moves of the tail rare
            self._drop_middle()
        self._report = self._report or self._loop.call_later(_REPORT_SECONDS, self._report_tail)

    def _drop_middle(self) -> None:
        self.dropped += max(0, len(self._kept) - 2 * _KEPT_BYTES_PER_END)
        del self._kept[_KEPT_BYTES_PER_END:-_KEPT_BYTES_PER_END]

    def _report_tail(self) -> None:
        self._report = None
        self._on_output(self._kept[-_TAIL_BYTES:].decode(errors="replace"))

    def text(self) -> str:
        self._drop_middle()
        gap = f"\n{cut_mark(f'{format_size(self.dropped)} is missing')}\n".encode() if self.dropped else b""
        kept = self._kept[:_KEPT_BYTES_PER_END] + gap + self._kept[_KEPT_BYTES_PER_END:]
        return kept.decode(errors="replace")

    def close(self) -> None:
        self._loop.remove_reader(self._pipe)
        if self._report:
            self._report.cancel()
        self._pipe.close()

    def discard_the_rest(self) -> None:
        """A server started with `&` would die of a pipe that nobody reads, so a `cat` reads it for life."""
        drain = subprocess.Popen(
            [shutil.which("cat", path=os.defpath) or "cat"],
            stdin=self._pipe,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        threading.Thread(target=drain.wait, daemon=True).start()


async def bash(
    files: Files,
    options: CallOptions,
    command: str,
    timeout: Annotated[float | None, Field(description="In seconds")] = None,
) -> Result:
    """Run a shell command. Gives its exit status, and stdout and stderr as one text."""
    if timeout is not None and timeout <= 0:
        raise ToolError("Invalid timeout: give a positive number of seconds, or none.")
    shell = shutil.which("bash") or shutil.which("bash", path=os.defpath) or "/bin/sh"
    group = ProcessGroup(
        [shell, "-c", options.prelude + command],
        cwd=files.cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert group.leader.stdout
    output = _Output(group.leader.stdout, options.on_output)
    try:
        async with asyncio.timeout(timeout):
            status = await group.wait()
        await asyncio.wait([output.ended], timeout=_STRAGGLER_SECONDS)
        if not output.ended.done():
            output.discard_the_rest()
        group.release()
    except TimeoutError:
        message = f"{output.text()}\n\nCommand timed out after {timeout:g} seconds"
        raise ToolError(message.lstrip("\n"), kind="stopped") from None
    finally:
        group.kill()
        output.close()
    exit_code = 128 - status if status < 0 else status
    return Result(output.text(), exit_code=exit_code, truncated=output.dropped > 0)
