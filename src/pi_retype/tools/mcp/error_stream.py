"""An upstream server's stderr. It goes to the log, and its last lines say why the server died."""

import asyncio
import contextlib
import logging
import os
from collections import deque
from typing import BinaryIO, TextIO

_CHUNK_BYTES = 65536
_KEPT_LINES = 5
_LINE_CHARS = 200

_log = logging.getLogger(__name__)


class ErrorStream:
    def __init__(self, server: str) -> None:
        self._server = server
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._pipe: BinaryIO | None = None

    def open(self, stack: contextlib.AsyncExitStack) -> TextIO:
        """The file for the server to write to. It is read until `stack` closes."""
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self._pipe = stack.enter_context(os.fdopen(reading, "rb", buffering=0))
        asyncio.get_running_loop().add_reader(reading, self._read)
        stack.callback(asyncio.get_running_loop().remove_reader, reading)
        sink = stack.enter_context(os.fdopen(writing, "w"))
        stack.callback(self._read)
        return sink

    def _read(self) -> None:
        if self._pipe and not self._pipe.closed:
            text = (self._pipe.read(_CHUNK_BYTES) or b"").decode(errors="replace")
            for line in filter(str.strip, text.splitlines()):
                self._lines.append(line.strip()[:_LINE_CHARS])
                _log.warning("%s: %s", self._server, line)

    def last_words(self) -> str:
        """A paragraph to end an error with, or nothing."""
        self._read()
        return "\n".join(["\nIts stderr ended with:", *self._lines]) if self._lines else ""
