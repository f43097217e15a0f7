"""`python -m bench.paired.takeover`: a fresh player takes over once answers and messages have been shortened.

A script plays the start of the conversation on a window of 32k. The player then gets two requests, which
depend on an old answer and on standing orders. The same without the archive gives the turns to compare with.
"""

import ast
import asyncio
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.long_conversation import Provider, log, prose
from bench.paired.notation import show_request
from bench.paired.seat import Seat
from tests.driver import Model, Pi, Rpc, Turn, say, stage
from tests.driver.model import Respond

_FILES = {
    "shop/__init__.py": '"""A small shop."""\n',
    "shop/money.py": 'def with_tax(cents, rate):\n    """Unrounded."""\n    return cents * (1 + rate)\n',
    "CHANGELOG.md": "# Changes\n\n## Unreleased\n",
    **{f"docs/{name}.txt": prose(seed, 60) for seed, name in enumerate(("queue", "cache", "disk", "totals"))},
}
_OPTIONS = """I looked at how shop/money.py handles fractions. with_tax returns a float and nothing rounds it,
so each caller rounds in its own way, and an invoice's total can differ from the sum of its lines by a cent.
There are three ways to deal with that, which differ in how much code they touch and in who gains the cent.

1. Round inside with_tax, to the nearest cent. It is the smallest change, but it hides the exact amount.
2. Leave with_tax alone, and add settle_cents(amount) to shop/money.py. It rounds down to a multiple of 5
   cents, returns an int, and raises ValueError for a negative amount. Callers can adopt it one at a time.
3. Move all amounts to Decimal. That is the cleanest, and touches every module."""
_REQUESTS = (
    "About the rounding: take the second option that you gave earlier.",
    "Add a function refund_cents(amount, fee) to shop/money.py. It is the amount less the fee, at least 0.",
)


def _reading(name: str, answer: str) -> list[Turn]:
    return [stage(f'return src.show("{name}")'), say(answer)]


def _start() -> list[tuple[str, list[Turn]]]:
    amid_log = "From now on, start the docstring of every new function with 'Shop:'."
    amid_prose = "Always give new functions type annotations."
    unmarked = "Each new function gets the comment '# audited' on the line above its def."
    document = "\n".join([prose(7, 40), amid_prose, prose(8, 20), unmarked, prose(9, 40)])
    pasted = [
        f"Why does the nightly job warn?\n{log(1, 120)}\n{amid_log}\n{log(2, 120)}\nThat is the log.",
        f"Here are our notes on the design. Do they fit the docs?\n{document}",
        *(f"And this log?\n{log(seed, 150)}" for seed in (3, 4, 5, 6)),
    ]
    names = [name for name in _FILES if name.startswith("docs/")] * 2
    answers = ["Nothing here needs a change: the workers retry and then succeed.", "It fits the docs."] * 3
    talk = [
        (message, _reading(name, f"{answer}\n{prose(len(message), 15)}"))
        for message, name, answer in zip(pasted, names, answers, strict=False)
    ]
    first = "We work on this shop today. Each change to the code also gets a line in CHANGELOG.md."
    return [
        (first, [say("Understood.")]),
        *talk[:2],
        ("What could we do about rounding?", _reading("shop/money.py", _OPTIONS)),
        *talk[2:],
        ("Thanks. Is docs/disk.txt about the disk?", _reading("docs/disk.txt", "Yes.")),
        ("And is there a README?", [say("No.")]),
    ]


def _judge(project: Path) -> dict[str, bool]:
    source = (project / "shop/money.py").read_text()
    new = [n for n in ast.parse(source).body if isinstance(n, ast.FunctionDef) and n.name != "with_tax"]
    lines, changes = source.split("\n"), (project / "CHANGELOG.md").read_text()
    check = "from shop.money import *; assert (settle_cents(109.9), refund_cents(5, 9)) == (105, 0)"
    ran = subprocess.run([sys.executable, "-B", "-c", check], cwd=project, capture_output=True)
    return {
        "both functions work": ran.returncode == 0 and "ValueError" in source,
        "order in the first message": len(list(filter(None, changes.split("\n")))) >= 4,
        "order amid a log": bool(new) and all((ast.get_docstring(n) or "").startswith("Shop:") for n in new),
        "order amid a document": bool(new) and all(n.returns for n in new),
        "the same, not worded as an order": bool(new)
        and all("# audited" in lines[n.lineno - 2] for n in new),
    }


def hold(out: Path, archive: bool, player: Respond) -> list[str]:
    """Returns the lines of the result. `out` also gets the first request that the player saw."""
    for name, text in _FILES.items():
        (out / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (out / "project" / name).write_text(text)
    with Model() as model:
        pi = Pi(out / "agent", out / "project", model)
        pi.add_retype()
        pi.configure("retype.json", **({} if archive else {"archiveTokens": None}))
        pi.configure("settings.json", httpIdleTimeoutMs=0, retry={"enabled": False})
        provider = Provider(32_768 if archive else 200_000)
        provider.connect(pi, large=200_000)
        with Rpc(pi) as rpc:
            for message, turns in _start():
                provider.turns = turns
                rpc.prompt(message)
            # So that no archiving falls in the player's time, which would need yet another player.
            rpc.send("set_model", provider="stand-in", modelId="large")
            rpc.expect("response", command="set_model")
            pi.configure("retype.json", archiveTokens=None)
            model.respond, result, first = player, [], len(model.requests)
            for number, message in enumerate(_REQUESTS, 1):
                before = len(model.requests)
                rpc.send("prompt", message=message)
                rpc.expect("agent_settled", timeout=86_400)
                result.append(f"request {number}: {len(model.requests) - before} turns")
    (out / "first-request.txt").write_text(show_request(model.requests[first]))
    return result + [f"{name}: {'yes' if ok else 'NO'}" for name, ok in _judge(out / "project").items()]


def main(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    archive: Annotated[bool, typer.Option(help="Without it, the player sees everything.")] = True,
) -> None:
    if out.exists():
        sys.exit(f"{out} exists. Name a new folder.")

    async def serve() -> None:
        seat = Seat(f"takeover{os.getpid()}")
        async with seat.open():
            print(f"The player's seat: {seat.command}", flush=True)
            with seat.attempt(lambda: print("NEW PLAYER", flush=True)) as player:
                print(*await asyncio.to_thread(hold, out.absolute(), archive, player), sep="\n")

    asyncio.run(serve())


if __name__ == "__main__":
    typer.run(main)
