"""The player's end of the relay: shows a seat's pending request and sends the reply."""

import json
import os
import select
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from bench.paired import BenchError

_FINISHED = "All tasks are done. Thank you."
_DISMISSED = (
    "STOP. The conversation's history has changed, and a new player takes over, since you would remember "
    "the old one. Do not run this command again. Say that a NEW PLAYER is wanted."
)


class Over(Exception):
    """This player's part has ended. The message says why."""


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


def visit(
    seat: str, reply: str | None = None, *, whole: bool = False, join: bool = False, page: int | None = None
) -> str:
    """Sends the reply, if any, waits for a request, and returns a page of it, or all pages."""
    message = {"reply": reply, "whole": whole, "join": join, "page": page}
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(socket_path(seat)))
            connection.sendall(json.dumps(message).encode() + b"\n")
            answer = json.load(connection.makefile("rb"))
    except (OSError, ValueError):
        if finished_mark(seat).exists():
            raise Over(_FINISHED) from None
        raise BenchError(f"Seat {seat} is not open. Check its name, and that the benchmark runs.") from None
    if "refused" in answer:
        raise Refused(f"Not sent, and no turn was used. {answer['refused']}")
    if "dismissed" in answer:
        raise Over(_DISMISSED)
    return str(answer["text"])


def relay(
    seat: Annotated[str, typer.Argument(help="A name that `run --model relay` printed.")],
    whole: Annotated[
        bool, typer.Option("--whole", help="Show all of the request, not only the new.")
    ] = False,
    join: Annotated[bool, typer.Option("--join", help="Take the seat as a new player.")] = False,
    page: Annotated[int, typer.Option(min=1, help="Show this page of a long request.")] = 1,
) -> None:
    """Play the model. In a terminal, this is a dialogue. Elsewhere it takes one turn, the reply on stdin."""
    try:
        if sys.stdin.isatty() and sys.stdout.isatty():
            _converse(seat, visit(seat, whole=whole, join=join))
        else:
            reply = None if join or page > 1 else _piped_reply()
            print(visit(seat, reply, whole=whole, join=join, page=page))
    except Over as why:
        print(why)


def _piped_reply() -> str | None:
    # Some shells leave stdin open with nothing on it.
    if sys.stdin.isatty() or not select.select([sys.stdin], [], [], 1)[0]:
        return None
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") or None


def _converse(seat: str, shown: str) -> None:
    import readline  # noqa: F401  (gives `input` editing and history)

    while True:
        for line in shown.split("\n"):
            typer.secho(line, fg="cyan" if line.startswith(("════ ", "──── ")) else None)
        try:
            shown = _take_turn(seat)
        except EOFError:
            print("\nThe request stays open. Run the same command to come back.")
            return


def _take_turn(seat: str) -> str:
    while True:
        typer.secho("Your reply. An empty line sends it, and Ctrl-D leaves.", dim=True)
        reply = "\n".join(iter(lambda: input("> "), ""))
        try:
            return visit(seat, reply)
        except Refused as refusal:
            typer.secho(str(refusal), fg="red")
