"""Pi's interactive UI in an emulated terminal."""

import re
import signal
import time
from collections.abc import Callable
from typing import Self

import pexpect
import pyte

from tests.driver.pi import Pi

ESCAPE = "\x1b"
EXPAND = "\x0f"  # Ctrl-O

# pyte would print parts of these: kitty's keyboard protocol, and strings for the terminal program.
_UNKNOWN = re.compile(r"\x1b\[[<=>?][\d;]*[umqn]|\x1b[_P].*?(?:\x07|\x1b\\)", re.DOTALL)
_FRAME_START, _FRAME_END = "\x1b[?2026h", "\x1b[?2026l"


class Terminal:
    """Runs Pi while it is entered. `written` is all that Pi has sent to the terminal."""

    def __init__(self, pi: Pi, *flags: str, columns: int = 100, rows: int = 50) -> None:
        self.screen = pyte.Screen(columns, rows)
        self.written = ""
        self._stream = pyte.Stream(self.screen)
        self._unfinished = ""
        program, *arguments = pi.argv(*flags)
        env = {**pi.env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.process = pexpect.spawn(
            program, arguments, cwd=pi.cwd, env=env, dimensions=(rows, columns), encoding="utf-8"
        )

    def __enter__(self) -> Self:
        try:
            self.expect(r"/1\.0M")  # the footer
            # Pi draws its editor before it takes prompts. It names the window once it does.
            self._until(lambda: bool(self.screen.title), "the window's title")
        except BaseException:
            self.process.close(force=True)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.process.kill(signal.SIGTERM)
            self.process.expect(pexpect.EOF, timeout=20)
        finally:
            self.process.close(force=True)

    @property
    def text(self) -> str:
        return "\n".join(row.rstrip() for row in self.screen.display)

    def press(self, keys: str) -> None:
        self.process.send(keys)

    def submit(self, line: str) -> None:
        # Pasted, so that no list of completions opens and takes the Enter.
        self.press(f"\x1b[200~{line}\x1b[201~\r")

    def resize(self, columns: int) -> None:
        self.screen.resize(columns=columns)
        self.process.setwinsize(self.screen.lines, columns)

    def expect(self, pattern: str) -> re.Match[str]:
        """Waits until the screen shows this."""
        self._until(lambda: bool(re.search(pattern, self.text, re.MULTILINE)), pattern)
        match = re.search(pattern, self.text, re.MULTILINE)
        assert match
        return match

    def expect_gone(self, pattern: str) -> None:
        self._until(lambda: not re.search(pattern, self.text, re.MULTILINE), f"the end of {pattern}")

    def cell(self, text: str) -> pyte.screens.Char:
        """The first cell of this text, with its colours."""
        row, line = next((row, line) for row, line in enumerate(self.screen.display) if text in line)
        return self.screen.buffer[row][line.index(text)]

    def _until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"Waited in vain for {what}:\n{self.text}"
            try:
                self._feed(self.process.read_nonblocking(1 << 20, timeout=0.2))
            except pexpect.TIMEOUT:
                pass
            except pexpect.EOF:
                raise AssertionError(f"Pi ended before {what}:\n{self.text}") from None

    def _feed(self, chunk: str) -> None:
        """Holds back a frame that is not complete, as a real terminal does."""
        self.written += chunk
        text = self._unfinished + chunk
        start = text.rfind(_FRAME_START)
        end = start if start > text.rfind(_FRAME_END) else len(text)
        self._stream.feed(_UNKNOWN.sub("", text[:end]))
        self._unfinished = text[end:]
