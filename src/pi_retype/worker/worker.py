"""One worker process, and the pipes to it."""

import asyncio
import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import IO, Protocol

from pi_retype.limits import MIB, VALUE_BYTES
from pi_retype.worker.processes import ProcessGroup
from pi_retype.worker.runtimes import CannotStart, Runtime, worker_environment
from pi_retype.worker.sandbox import confine
from pi_retype.worker.wire import Frame, FrameReader, WireError, encode_frame

# Moves the wire to descriptors 3 and 4, because stages and their children use the standard streams.
_REWIRE = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&2 </dev/null 2>&1', "retype-worker")
_READ_BYTES = 64 * 1024
_PIPE_READS = 16  # enough to empty a pipe, but bounded in case a child keeps filling it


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


class Listener(Protocol):
    def on_frame(self, frame: Frame) -> None: ...
    def on_output(self, chunk: bytes) -> None: ...
    def on_garbage(self, problem: str) -> None: ...


class Worker:
    """A worker process, started at once. Nothing is read from it until `listen`; `close` ends it."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.unsent: deque[memoryview] = deque()
        """The frames that wait for the worker to read them."""
        self._loop = asyncio.get_running_loop()
        self._reader = FrameReader(VALUE_BYTES + MIB)
        self._listener: Listener | None = None
        try:
            self._group = ProcessGroup(
                [*_REWIRE, *recipe.argv()],
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                bufsize=0,
                cwd=recipe.cwd if recipe.cwd.is_dir() else "/",
                env={} if recipe.sandbox == "bubblewrap" else worker_environment(),
            )
        except OSError as error:
            raise CannotStart(f"A worker could not start: {error}") from None
        process = self._group.leader
        assert process.stdin and process.stdout and process.stderr
        self._to_worker, self._output, self._from_worker = process.stdin, process.stdout, process.stderr
        self._pipes = (self._to_worker, self._output, self._from_worker)
        for pipe in self._pipes:
            os.set_blocking(pipe.fileno(), False)
        self._group.on_exit(self._close_if_idle)

    @property
    def is_open(self) -> bool:
        return not self._to_worker.closed

    @property
    def alive(self) -> bool:
        return self.is_open and self._group.leader.returncode is None

    def listen(self, listener: Listener) -> None:
        self._listener = listener
        self._loop.add_reader(self._from_worker, self._read)
        self._loop.add_reader(self._output, self._read)

    def send(self, frame: Frame) -> None:
        if self.is_open:
            self.unsent.append(memoryview(encode_frame(frame)))
            if len(self.unsent) == 1 and not self._flush():
                self._loop.add_writer(self._to_worker, self._resume_sending)

    async def exited(self) -> int:
        """The exit status, once all that the worker wrote has reached the listener."""
        status = await self._group.wait()
        for _ in range(_PIPE_READS):
            self._read()
        return status

    def close(self) -> None:
        if self.is_open:
            self._listener = None  # frees the run's output now, not at the next full collection
            self._group.kill()
            self._loop.remove_writer(self._to_worker)
            for pipe in self._pipes:
                self._loop.remove_reader(pipe)
                pipe.close()

    def _close_if_idle(self) -> None:
        """A dead worker's group id is free for any process to take, so it must not be killed later."""
        if not self._listener:
            self.close()

    def _flush(self) -> bool:
        """Writes the waiting frames to the worker. Returns whether all were sent."""
        try:
            while self.unsent and (sent := self._to_worker.write(self.unsent[0])):
                self.unsent[0] = self.unsent[0][sent:]
                if not self.unsent[0]:
                    self.unsent.popleft()
        except BrokenPipeError:  # the worker has died, and `exited` will report it
            self.unsent.clear()
        return not self.unsent

    def _resume_sending(self) -> None:
        if self._flush():
            self._loop.remove_writer(self._to_worker)

    def _read(self) -> None:
        if not (listener := self._listener):
            return
        # The output is read last and passed on first, so that it has all that was printed before the frames.
        frames, output = self._take(self._from_worker), self._take(self._output)
        if output:
            listener.on_output(output)
        try:
            for frame in self._reader.feed(frames):
                listener.on_frame(frame)
        except WireError as error:
            listener.on_garbage(str(error))
        except Exception as error:  # a frame of a known type, with invalid fields
            listener.on_garbage(f"an unusable frame ({type(error).__name__})")

    def _take(self, pipe: IO[bytes]) -> bytes:
        if (chunk := pipe.read(_READ_BYTES)) == b"":  # the end; an empty pipe gives None
            self._loop.remove_reader(pipe)
        return chunk or b""
