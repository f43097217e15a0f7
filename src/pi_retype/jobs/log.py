"""The end of a background command's output. It reaches the model only as the result of a `bash` call."""

import re
import shlex
import tempfile
from collections.abc import Awaitable, Callable

from pi_retype.limits import BACKGROUND_LOG_BYTES, BACKGROUND_LOG_LINES
from pi_retype.tools import Result, cut_mark

Bash = Callable[[str, str], Awaitable[Result]]
"""Runs a command, given with its prelude."""

READING = "cat # the log of a background command"
_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|c)")


class Log:
    def __init__(self) -> None:
        self.size = 0
        """Of all output so far."""
        self._end = b""

    def add(self, chunk: bytes) -> None:
        """All of the latest chunk is kept, so that `unchecked` passes over nothing."""
        self._end = self._end[-BACKGROUND_LOG_BYTES:] + chunk
        self.size += len(chunk)

    def unchecked(self) -> str:
        """No hook has seen this, so it is not for the model."""
        return _ESCAPE.sub("", self._end.decode(errors="replace"))

    async def checked(self, bash: Bash) -> str:
        """What hooks make of it. It is small enough for Pi to show them all of it."""
        whole = self.unchecked().encode()
        lines = whole[-BACKGROUND_LOG_BYTES:].splitlines(keepends=True)[-BACKGROUND_LOG_LINES:]
        is_cut = self.size > len(self._end) or sum(map(len, lines)) < len(whole)
        if is_cut and len(lines) > 1:
            del lines[0]  # a hook would not know the second half of a secret
        with tempfile.NamedTemporaryFile(prefix="retype-") as file:
            file.write(b"".join(lines))
            file.flush()
            result = await bash(READING, f"exec <{shlex.quote(file.name)}; ")
        return f"{cut_mark('earlier output is not kept')}\n{result.text}" if is_cut else result.text
