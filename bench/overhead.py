"""Times Retype beside Pi's codemode and a direct call, in the real Pi, with a scripted model.

    python -m bench.overhead [--samples N] [--only NAME]

A time runs from the model's answer to its next request. The arms take turns, so that they share the
machine's moods, and each rests before its turn as a model would while it thinks.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import psutil
import typer

from bench.paired.arms import KINDS, Arm
from tests.driver import Model, Pi, Rpc, Turn, call, count_tokens, request_text, script

PAUSE_SECONDS = 0.4
CONTENT = "a line of text\n" * 40
READ = 'tools.read({ path: "file.txt" })'


@dataclass(frozen=True)
class Work:
    code: str
    expected: str
    """Part of the reply, which shows that the work was done."""
    direct: Turn | None = None
    weight: int = 1
    """Slow work gets fewer samples, by this factor."""
    stages: int = 1
    """How often one message sends the code."""


def _reads(count: int, *, at_once: bool) -> Work:
    # Codemode resolves a read to a string, and Retype to a result that turns into one.
    if at_once:
        code = f"return (await Promise.all(Array.from({{ length: {count} }}, () => {READ}))).join('').length"
    else:
        code = f"let n = 0; for (let i = 0; i < {count}; i++) n += String(await {READ}).length; return n"
    return Work(code, str(count * len(CONTENT)), weight=1 if count <= 200 else 4)


WORK = {
    "empty stage": Work("return 42", "42"),
    "one read": Work(f"return await {READ}", "a line of text", call("read", path="file.txt")),
    "three stages in one message": Work(f"return await {READ}", "a line of text", stages=3),
    "200 reads in turn": _reads(200, at_once=False),
    "200 reads at once": _reads(200, at_once=True),
    "10-million-step loop": Work(
        "let n = 0; for (let i = 0; i < 1e7; i++) n += i % 7; return n", "29999994", weight=4
    ),
    "2,000 reads in turn": _reads(2000, at_once=False),
    "2,000 reads at once": _reads(2000, at_once=True),
}


@contextmanager
def _pi(kind: str) -> Iterator[Pi]:
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        pi = Pi(Path(folder, "agent"), Path(folder, "project"), model)
        (pi.cwd / "file.txt").write_text(CONTENT)
        pi.configure("retype.json", foregroundMs=600_000)
        # Codemode is added beside Pi's tools, as `--tools +codemode` does.
        if kind == "codemode":
            pi.configure("settings.json", defaultTools=["+codemode"])
        else:
            Arm(kind, kind).set_up(pi)
        yield pi


def _turn_ms(pi: Pi, rpc: Rpc, turn: Turn, expected: str) -> float:
    pi.model.respond = script(turn, pause=PAUSE_SECONDS)
    rpc.prompt()
    before, after = pi.model.requests[-2:]
    for reply in after.replies[-len(turn.calls) :]:
        if expected not in reply:
            raise SystemExit(f"The work was not done: {reply[:300]}")
    rpc.events.clear()
    return (after.received_at - before.answered_at) * 1000


def time_work(work: Work, samples: int) -> dict[str, list[float]]:
    turns = {
        kind: Turn(calls=call(kind, code=work.code).calls * work.stages) for kind in ("codemode", "retype")
    }
    turns |= {"plain": work.direct} if work.direct else {}
    times = defaultdict(list)
    with ExitStack() as stack:
        pis = {kind: stack.enter_context(_pi(kind)) for kind in turns}
        rpcs = {kind: stack.enter_context(Rpc(pi)) for kind, pi in pis.items()}
        for _ in range(1 + max(3, samples // work.weight)):
            for kind, turn in turns.items():
                times[kind].append(_turn_ms(pis[kind], rpcs[kind], turn, work.expected))
    return {kind: values[1:] for kind, values in times.items()}  # the first turn loads code


def _until_ready(pi: Pi) -> float:
    """When Pi first answers a command, as it would first take the user's keys."""
    with Rpc(pi) as rpc:
        rpc.send("get_state")
        rpc.expect("response")
        return time.perf_counter()


def _until_first_request(pi: Pi) -> float:
    pi.play()
    return pi.model.requests[-1].received_at


START_UPS = {
    "start-up, until ready": _until_ready,
    "start-up, until `-p` asks the model": _until_first_request,
}


def time_start_up(start: Callable[[Pi], float], samples: int) -> dict[str, list[float]]:
    times = defaultdict(list)
    with ExitStack() as stack:
        pis = {kind: stack.enter_context(_pi(kind)) for kind in KINDS}
        for _ in range(1 + samples):
            for kind, pi in pis.items():
                started = time.perf_counter()
                times[kind].append((start(pi) - started) * 1000)
                time.sleep(PAUSE_SECONDS)
    return {kind: values[1:] for kind, values in times.items()}  # the first start fills caches


def measure_idle(kind: str) -> str:
    """Resident memory after one read, and the CPU time of Pi's children in the next five seconds."""
    with _pi(kind) as pi, Rpc(pi) as rpc:
        work = WORK["one read"]
        _turn_ms(pi, rpc, work.direct if work.direct and kind == "plain" else call(kind, code=work.code), "")
        time.sleep(2)
        main = psutil.Process(rpc.process.pid)
        children = main.children(recursive=True)
        cpu = -sum(sum(child.cpu_times()[:2]) for child in children)
        time.sleep(5)
        cpu += sum(sum(child.cpu_times()[:2]) for child in children)
        own, theirs = (sum(p.memory_info().rss for p in group) / 1e6 for group in ([main], children))
    return f"| {kind} | {own:.0f} | {theirs:.0f} | {cpu * 1000:.0f} |"


def count_first_request(kind: str) -> int:
    with _pi("plain") as pi:
        Arm(kind, kind).set_up(pi)
        pi.play()
        return count_tokens([request_text(pi.model.requests[0].body)])[0]


def _row(name: str, times: dict[str, list[float]], baseline: str) -> str:
    def cell(kind: str) -> str:
        if kind not in times:
            return ""
        low, middle, high = statistics.quantiles(times[kind], method="inclusive")
        return f"{middle:.1f} ({low:.0f}–{high:.0f})"

    ratio = statistics.median(times["retype"]) / statistics.median(times[baseline])
    return f"| {name} | {' | '.join(map(cell, KINDS))} | {ratio:.2f} of {baseline} | {len(times['retype'])} |"


def main(
    samples: Annotated[int, typer.Option(min=2)] = 20,
    only: Annotated[list[str] | None, typer.Option(help="Only the rows with this in their name.")] = None,
) -> None:
    def wanted(name: str) -> bool:
        return not only or any(part in name for part in only)

    print(f"| Median ms (quartiles) | {' | '.join(KINDS)} | Retype | Samples |\n{'|---' * 6}|")
    for name, work in WORK.items():
        if wanted(name):
            print(_row(name, time_work(work, samples), "codemode"), flush=True)
    for name, start in START_UPS.items():
        if wanted(name):
            print(_row(name, time_start_up(start, samples), "plain"), flush=True)
    if wanted("tokens"):
        print(f"\n| First request | o200k tokens |\n{'|---' * 2}|")
        for kind in KINDS:
            print(f"| {kind} | {count_first_request(kind)} |", flush=True)
    if wanted("idle"):
        print(f"\n| Idle | Pi, MB | Its children, MB | Their CPU in 5 s, ms |\n{'|---' * 4}|")
        for kind in KINDS:
            print(measure_idle(kind), flush=True)


if __name__ == "__main__":
    typer.run(main)
