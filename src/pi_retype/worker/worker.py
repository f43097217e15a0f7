"""One worker process, and the pipes to it."""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pi_retype.limits import MIB, VALUE_BYTES
from pi_retype.worker.processes import ProcessGroup
from pi_retype.worker.runtimes import CannotStart, Runtime, worker_environment
from pi_retype.worker.sandbox import confine
from pi_retype.worker.wire import Frame, FrameReader, WireError, encode_frame

# Moves the wire to descriptors 3 and 4, because stages and their children use the standard streams.
_REWIRE = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&2 </dev/null 2>&1', "retype-worker")
_READ_BYTES = 256 * 1024
_PIPE_READS = 8  # enough to empty a pipe, but bounded in case a child keeps filling it


@dataclass(frozen=True)
class Recipe:
    """How to start a worker. A waiting worker is used only if its recipe still matches."""

    runtime: Runtime
    cwd: Path
    sandbox: str

    def argv(self) -> list[str]:
        program, *arguments = self.runtime.argv
        if self.sandbox == "bubblewrap":
            return [*confine(self.runtime, self.cwd), self.sandbox]
        flags = self.runtime.boundary_flags if self.sandbox == "runtime" else ()
        return [program, *flags, *arguments, self.sandbox]


@dataclass(frozen=True)
class Listener:
    on_frame: Callable[[Frame], None]
    on_output: Callable[[bytes], None]
    on_garbage: Callable[[WireError], None]


_NOBODY = Listener(lambda frame: None, lambda chunk: None, lambda error: None)


class Worker:
    """Starts at once. Nothing is read from it until `listen`; `close` ends it."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self._loop = asyncio.get_running_loop()
        self._reader = FrameReader(VALUE_BYTES + MIB)
        self._unsent: deque[memoryview] = deque()
        self._closed = False
        self._listener = _NOBODY
        argv = recipe.argv()
        stdin, self._to_worker = os.pipe()
        self._output, stdout = os.pipe()
        self._from_worker, stderr = os.pipe()
        try:
            self._group = ProcessGroup(
                [*_REWIRE, *argv],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=recipe.cwd if recipe.cwd.is_dir() else "/",
                env={} if recipe.sandbox == "bubblewrap" else worker_environment(),
            )
        except OSError as error:
            self._close_pipes()
            raise CannotStart(f"A worker could not start: {error}") from None
        finally:
            for theirs in (stdin, stdout, stderr):
                os.close(theirs)
        for ours in (self._to_worker, self._output, self._from_worker):
            os.set_blocking(ours, False)
        self._group.on_exit(self._close_if_idle)

    @property
    def alive(self) -> bool:
        return not self._closed and self._group.leader.returncode is None

    @property
    def backlog(self) -> int:
        """How many frames wait for the worker to read them."""
        return len(self._unsent)

    def listen(self, listener: Listener) -> None:
        self._listener = listener
        self._loop.add_reader(self._from_worker, self._read_frames)
        self._loop.add_reader(self._output, self._read_output)

    def send(self, frame: Frame) -> None:
        if not self._closed:
            self._unsent.append(memoryview(encode_frame(frame)))
            if len(self._unsent) == 1 and not self._flush():
                self._loop.add_writer(self._to_worker, self._resume_sending)

    async def exited(self) -> int:
        """The exit status, once all that the worker wrote has reached the listener."""
        status = await self._group.wait()
        for read in (self._read_frames, self._read_output):
            for _ in range(_PIPE_READS):
                if not read():
                    break
        return status

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._listener = _NOBODY  # frees the run's output now, not at the next full collection
            self._group.kill()
            self._loop.remove_writer(self._to_worker)
            self._loop.remove_reader(self._from_worker)
            self._loop.remove_reader(self._output)
            self._close_pipes()

    def _close_if_idle(self) -> None:
        """A dead worker's group id is free for any process to take, so it must not be killed later."""
        if self._listener is _NOBODY:
            self.close()

    def _close_pipes(self) -> None:
        for pipe in (self._to_worker, self._output, self._from_worker):
            os.close(pipe)

    def _flush(self) -> bool:
        try:
            while self._unsent:
                self._unsent[0] = self._unsent[0][os.write(self._to_worker, self._unsent[0]) :]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            return False
        except BrokenPipeError:  # the worker has died, and `exited` will report it
            self._unsent.clear()
        return True

    def _resume_sending(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._to_worker)

    def _read(self, pipe: int) -> bytes:
        if self._closed:
            return b""
        try:
            chunk = os.read(pipe, _READ_BYTES)
        except BlockingIOError:
            return b""
        if not chunk:
            self._loop.remove_reader(pipe)
        return chunk

    def _read_output(self) -> bool:
        if chunk := self._read(self._output):
            self._listener.on_output(chunk)
        return bool(chunk)

    def _read_frames(self) -> bool:
        chunk = self._read(self._from_worker)
        self._read_output()  # what a child printed before these frames were sent
        try:
            for frame in self._reader.feed(chunk):
                self._listener.on_frame(frame)
        except WireError as error:
            self._listener.on_garbage(error)
        except Exception as error:  # a frame of a known type, with invalid fields
            self._listener.on_garbage(WireError(f"an unusable frame ({type(error).__name__})"))
        return bool(chunk)
