"""An upstream server's stderr. It goes to the log, and its last lines say why the server died."""

import asyncio
import contextlib
import logging
import os
from collections import deque

_CHUNK_BYTES = 65536
_KEPT_LINES = 5
_LINE_CHARS = 200

_log = logging.getLogger(__name__)


class ErrorStream:
    """Give `sink` to the server, and `close` this once the server is gone."""

    def __init__(self, server: str) -> None:
        self._server = server
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._pipe, writing = os.pipe()
        self.sink = os.fdopen(writing, "w")
        os.set_blocking(self._pipe, False)
        asyncio.get_running_loop().add_reader(self._pipe, self._read)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            text = os.read(self._pipe, _CHUNK_BYTES).decode(errors="replace")
            for line in filter(str.strip, text.splitlines()):
                self._lines.append(line.strip()[:_LINE_CHARS])
                _log.warning("%s: %s", self._server, line)

    def last_words(self) -> str:
        """A paragraph to end an error with, or nothing."""
        if not self.sink.closed:
            self._read()
        return "\n".join(["\nIts stderr ended with:", *self._lines]) if self._lines else ""

    def close(self) -> None:
        self._read()
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        self.sink.close()
