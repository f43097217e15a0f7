"""What all commands share in writing to a terminal. Text from a stage or a tool never gets to control it."""

import json
import logging
import re
import sys
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.text import Text

USAGE_STATUS = 2

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_MARKS = {
    "running": ("…", "yellow"),
    "succeeded": ("✓", "green"),
    "ok": ("✓", "green"),
    "cancelled": ("-", "yellow"),
    "absent": ("-", "yellow"),
}


def inert(text: str) -> str:
    return _CONTROL.sub("\ufffd", _COLOUR_CODE.sub("", text).replace("\r\n", "\n"))


def emit(text: str) -> None:
    """Writes a result to stdout: as it is into a pipe, and inert on a terminal."""
    shown = inert(text) if sys.stdout.isatty() else text
    sys.stdout.buffer.write((shown.removesuffix("\n") + "\n").encode(errors="replace"))
    sys.stdout.flush()


def emit_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def warn(message: str) -> None:
    err.print(inert(message), style="yellow", soft_wrap=True)


class WarningHandler(logging.Handler):
    """Shows log records, which hold what upstream servers print, inert and clear of the live progress."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(self.format(record))


def refuse(message: str) -> NoReturn:
    err.print(inert(message), style="red", soft_wrap=True)
    raise typer.Exit(USAGE_STATUS)


def line(text: str, style: str = "") -> Text:
    """Text that takes one line, however long it is."""
    return Text(" ".join(inert(text).split()), style, no_wrap=True, overflow="ellipsis")


def mark(status: str) -> Text:
    """The sign for a run's or a call's status."""
    return Text(*_MARKS.get(status, ("✗", "red")))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
