"""The player's end of the relay: shows a seat's pending request and sends the reply."""

import json
import os
import select
import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from bench.paired import BenchError

PAGE_CHARACTERS = 24_000  # the shells that models use cut longer output
_FINISHED = "All tasks are done. Thank you."
_HOW = """\
You are the model. Reply with text, with tool calls, or with both. Each call starts a line:
@call TOOL {"name": "value"}
The arguments are strict JSON. A reply without a call is your final answer, and ends the task."""
# Tool output must not drive the player's terminal, so control characters show as their symbols.
_VISIBLE = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"} | dict.fromkeys(
    range(0x7F, 0xA0), 0xFFFD
)


class Refused(BenchError):
    """The reply did not reach Pi, and the request still waits."""


def socket_path(seat: str) -> Path:
    if not seat.isalnum():
        raise BenchError(f"{seat!r} is not the name of a seat. `run --model relay` prints the names.")
    folder = Path(tempfile.gettempdir(), f"relay-{os.getuid()}")
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)  # a reply runs commands; this also fails if the folder is someone else's
    return folder / seat


def finished_mark(seat: str) -> Path:
    return socket_path(seat).with_suffix(".finished")


@dataclass(frozen=True)
class View:
    task: int
    request: int
    text: str

    def render(self) -> str:
        title = f"════ Task {self.task}, request {self.request} ════"
        if self.request == 1:
            news = "A new task starts, in a new conversation and a new folder.\n" if self.task > 1 else ""
            title = f"{title}\n{news}{_HOW}"
        return f"{title}\n{self.text}".translate(_VISIBLE).encode(errors="replace").decode()


def visit(seat: str, reply: str | None = None, *, whole: bool = False) -> View | None:
    """Sends the reply, if any, and waits for a request. None once all tasks are done."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(socket_path(seat)))
            connection.sendall(json.dumps({"reply": reply, "whole": whole}).encode() + b"\n")
            answer = json.load(connection.makefile("rb"))
    except (OSError, ValueError):
        if finished_mark(seat).exists():
            return None
        raise BenchError(f"Seat {seat} is not open. Check its name, and that the benchmark runs.") from None
    if "refused" in answer:
        raise Refused(f"Not sent, and no turn was used. {answer['refused']}")
    return View(**answer)


def relay(
    seat: Annotated[str, typer.Argument(help="A name that `run --model relay` printed.")],
    whole: Annotated[
        bool, typer.Option("--whole", help="Show all of the request, not only the new.")
    ] = False,
    page: Annotated[int, typer.Option(min=1, help="Show this page of a long request.")] = 1,
) -> None:
    """Play the model. In a terminal, this is a dialogue. Elsewhere it takes one turn, the reply on stdin."""
    if sys.stdin.isatty() and sys.stdout.isatty():
        _converse(seat, whole)
    elif view := visit(seat, _piped_reply(), whole=whole):
        print(_page(view.render(), page, whole))
    else:
        print(_FINISHED)


def _piped_reply() -> str | None:
    # Some shells leave stdin open with nothing on it.
    if sys.stdin.isatty() or not select.select([sys.stdin], [], [], 1)[0]:
        return None
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") or None


def _page(text: str, number: int, whole: bool) -> str:
    pages = [""]
    for line in text.splitlines(keepends=True):
        for start in range(0, len(line), PAGE_CHARACTERS):
            piece = line[start : start + PAGE_CHARACTERS]
            if len(pages[-1]) + len(piece) > PAGE_CHARACTERS:
                pages.append("")
            pages[-1] += piece
    if number > len(pages):
        raise BenchError(f"The request ends on page {len(pages)}.")
    flags = f"{'--whole ' if whole else ''}--page {number + 1}"
    more = f"════ Page {number} of {len(pages)}. Read on with {flags} and no reply; that uses no turn ════"
    return pages[number - 1] + (more if number < len(pages) else "")


def _converse(seat: str, whole: bool) -> None:
    import readline  # noqa: F401  (gives `input` editing and history)

    view = visit(seat, whole=whole)
    while view:
        for line in view.render().split("\n"):
            typer.secho(line, fg="cyan" if line.startswith(("════ ", "──── ")) else None)
        try:
            view = _take_turn(seat)
        except EOFError:
            print("\nThe request stays open. Run the same command to come back.")
            return
    print(_FINISHED)


def _take_turn(seat: str) -> View | None:
    while True:
        typer.secho("Your reply. An empty line sends it, and Ctrl-D leaves.", dim=True)
        reply = "\n".join(iter(lambda: input("> "), ""))
        try:
            return visit(seat, reply)
        except Refused as refusal:
            typer.secho(str(refusal), fg="red")
