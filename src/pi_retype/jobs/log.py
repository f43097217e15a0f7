"""The end of a background command's output."""

import re
from collections.abc import Awaitable, Callable

from pi_retype.limits import BACKGROUND_LOG_BYTES, BACKGROUND_LOG_LINES
from pi_retype.tools import Arguments, Result

CheckOutput = Callable[[Arguments, str, bool], Awaitable[Result]]
"""Runs the host's hooks on a log, given the command's arguments, the log, and whether it is still running."""

_ESCAPE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|c)")


async def without_hooks(arguments: Arguments, output: str, is_running: bool) -> Result:
    return Result(output)


class Log:
    def __init__(self) -> None:
        self.size = 0
        """The bytes of all output so far."""
        self._end = b""

    def add(self, chunk: bytes) -> None:
        """Keeps all of the latest chunk, however large, so that the check for `ready` misses no line."""
        self._end = self._end[-BACKGROUND_LOG_BYTES:] + chunk
        self.size += len(chunk)

    def unchecked(self) -> str:
        """The kept output, without escape codes. No hook has seen it, so it is not for the model."""
        return _ESCAPE.sub("", self._end.decode(errors="replace"))

    def tail(self) -> tuple[str, bool]:
        """The last lines within the limits, for the hooks to check, and whether earlier ones are missing."""
        output = self.unchecked().encode()
        lines = output[-BACKGROUND_LOG_BYTES:].splitlines(keepends=True)[-BACKGROUND_LOG_LINES:]
        is_cut = self.size > len(self._end) or sum(map(len, lines)) < len(output)
        if is_cut and len(lines) > 1:
            del lines[0]  # a hook would not recognise the second half of a secret
        return b"".join(lines).decode(errors="replace"), is_cut
