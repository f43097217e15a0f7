"""`pi-retype run`: runs one stage in the current folder, to its end."""

import asyncio
import math
import signal
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.live import Live

from pi_retype.gateway import Gateway
from pi_retype.hosts.cli.calls import progress
from pi_retype.hosts.cli.options import Language, Servers, Trusted, open_gateway
from pi_retype.hosts.cli.terminal import emit, emit_json, err, refuse, warn
from pi_retype.languages import LANGUAGES
from pi_retype.limits import STAGE_BYTES, format_size
from pi_retype.reply import Reply
from pi_retype.runs.run import Run

_LANGUAGES = {suffix: language.name for language in LANGUAGES.values() for suffix in language.suffixes}
_FRAME_SECONDS = 0.1


def run_stage(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .ts or .py stage, or - for standard input.")],
    language: Language = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Gives the stage texts.NAME. Repeatable.")
    ] = None,
    servers: Servers = None,
    trust: Trusted = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole outcome, uncut, as JSON.")] = False,
) -> None:
    """Run a stage in the current folder, and print its reply."""
    code, texts = _read_stage(file), dict(map(_named_text, text or ()))
    chosen = language or _LANGUAGES.get(Path(file).suffix.lower())

    async def run_here() -> int:
        async with open_gateway(
            Path.cwd(), host="cli", servers=servers, language=chosen, trusted=trust
        ) as gateway:
            gateway.config.default_sandbox = "off"  # this stage is the user's own program
            return await _run_and_print(gateway, code, texts, as_json)

    raise typer.Exit(asyncio.run(run_here()))


def _read_stage(file: str) -> str:
    name = "Standard input" if file == "-" else file
    try:
        with open(0 if file == "-" else file, encoding="utf-8-sig", closefd=file != "-") as opened:
            code = opened.read(STAGE_BYTES + 1)
    except OSError as error:
        refuse(f"Cannot read {file}: {error.strerror}.")
    except UnicodeDecodeError:
        refuse(f"{name} is not UTF-8 text. Save it as UTF-8.")
    if len(code) > STAGE_BYTES:
        refuse(f"{name} is over the limit of {format_size(STAGE_BYTES)} for a stage.")
    if not code.strip():
        refuse(f"{name} is empty. A stage is a function body, such as: return await sh('date')")
    return code


def _named_text(option: str) -> tuple[str, str]:
    name, equals, value = option.partition("=")
    if not (name and equals):
        refuse(f"--text takes NAME=VALUE, not {option}")
    return name, value


async def _run_and_print(gateway: Gateway, code: str, texts: dict[str, str], as_json: bool) -> int:
    """Returns the exit status."""
    watched: set[Run] = set()
    signals: list[int] = []

    def cancel(number: int) -> None:
        signals.append(number)
        for run in watched:
            run.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, cancel, number)
    replying = asyncio.create_task(gateway.run(code, texts=texts, timeout_ms=math.inf, watch=watched.add))
    if err.is_terminal:
        with Live(console=err, transient=True, auto_refresh=False, redirect_stdout=False) as live:
            while (await asyncio.wait([replying], timeout=_FRAME_SECONDS))[1]:
                for run in watched:
                    live.update(progress(run), refresh=True)
    reply = await replying
    if not watched:
        refuse(reply.text)
    if as_json:
        emit_json(_outcome(watched.pop(), reply))
    else:
        emit(reply.text)
        if reply.images:
            warn("The reply holds images. --json gives them.")
    return 128 + signals[0] if signals else int(reply.is_error)


def _outcome(run: Run, reply: Reply) -> dict[str, Any]:
    return {
        "id": run.id,
        "status": run.status,
        "seconds": round(run.seconds, 3),
        "value": run.outcome.value,
        "logs": run.printed.text(),
        "failures": [{"message": failure.message, "line": failure.line} for failure in run.outcome.failures],
        "calls": [call.to_json() for call in run.calls],
        "reply": reply.text,
    }
