"""Times Retype beside Pi's codemode and plain Pi, in the real Pi, with a scripted model.

    python -m bench.overhead [--samples N] [--only NAME] [--other CHECKOUT]

A time runs from the model's answer to its next request. The arms take turns, so that they share the
machine's moods, and each rests before its turn as a model would while it thinks.
"""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import psutil
import typer

from bench.paired.arms import KINDS, Arm
from tests.driver import ROOT, Model, Pi, Request, Rpc, Turn, call, count_tokens, request_text, script

PAUSE_SECONDS = 0.4
CONTENT = "a line of text\n" * 40
READ = 'tools.read({ path: "file.txt" })'


@dataclass(frozen=True)
class SetUp:
    name: str
    tool: str
    """The one that its model calls."""
    settings: Mapping[str, list[str]]


PLAIN = SetUp("Plain Pi", "read", {})
BARE = SetUp("Bare extension", "bare", {"extensions": [str(ROOT / "bench/bare.ts")]})
CODEMODE = SetUp("Codemode", "codemode", {"defaultTools": ["+codemode"]})  # as `--tools +codemode` adds it
RETYPE = SetUp("Retype", "retype", {"packages": [str(ROOT)]})


@dataclass(frozen=True)
class Work:
    turns: Mapping[str, Turn]
    """By the tool that does it."""
    expected: str
    """Part of each reply, which shows that the work was done."""
    target: float | None = None
    weight: int = 1
    """Slow work gets fewer samples, by this factor."""


def _stages(code: str, count: int = 1) -> dict[str, Turn]:
    return {tool: Turn(calls=call(tool, code=code).calls * count) for tool in ("codemode", "retype")}


def _one_read(stages: int, target: float) -> Work:
    direct = Turn(calls=call("read", path="file.txt").calls * stages)
    return Work({**_stages(f"return await {READ}", stages), "read": direct}, "a line of text", target)


def _reads(count: int, *, at_once: bool, target: float | None = None) -> Work:
    # Codemode resolves a read to a string, and Retype to a result that turns into one.
    if at_once:
        code = f"return (await Promise.all(Array.from({{ length: {count} }}, () => {READ}))).join('').length"
    else:
        code = f"let n = 0; for (let i = 0; i < {count}; i++) n += String(await {READ}).length; return n"
    turns = {**_stages(code), "bare": call("bare", count=count, atOnce=at_once)}
    return Work(turns, str(count * len(CONTENT)), target, weight=1 if count <= 200 else 4)


WORK = {
    "one read": _one_read(1, target=0.2),
    "three stages in one message": _one_read(3, target=0.5),
    "200 reads in turn": _reads(200, at_once=False, target=0.8),
    "200 reads at once": _reads(200, at_once=True, target=0.5),
    "10-million-step loop": Work(
        _stages("let n = 0; for (let i = 0; i < 1e7; i++) n += i % 7; return n"), "29999994", 0.1, weight=4
    ),
}
ON_REQUEST = {
    "empty stage": Work(_stages("return 42"), "42"),
    "2,000 reads in turn": _reads(2000, at_once=False),
    "2,000 reads at once": _reads(2000, at_once=True),
}
Times = dict[str, list[float]]


@contextmanager
def _pi(set_up: SetUp) -> Iterator[Pi]:
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        pi = Pi(Path(folder, "agent"), Path(folder, "project"), model)
        (pi.cwd / "file.txt").write_text(CONTENT)
        pi.configure("retype.json", foregroundMs=600_000)
        pi.configure("settings.json", **set_up.settings)
        yield pi


def _turn_ms(pi: Pi, rpc: Rpc, turn: Turn, expected: str) -> float:
    def after_a_pause(_: Request) -> Turn:
        time.sleep(PAUSE_SECONDS)
        return turn

    pi.model.respond = script(after_a_pause)
    rpc.prompt()
    before, after = pi.model.requests[-2:]
    for reply in after.replies[-len(turn.calls) :]:
        if expected not in reply:
            raise SystemExit(f"The work was not done: {reply[:300]}")
    rpc.events.clear()
    return (after.received_at - before.answered_at) * 1000


def time_work(work: Work, set_ups: Sequence[SetUp], samples: int) -> Times:
    times = defaultdict(list)
    with ExitStack() as stack:
        pis = [(each, stack.enter_context(_pi(each))) for each in set_ups if each.tool in work.turns]
        arms = [(each, pi, stack.enter_context(Rpc(pi))) for each, pi in pis]
        for _ in range(1 + max(3, samples // work.weight)):
            for each, pi, rpc in arms:
                times[each.name].append(_turn_ms(pi, rpc, work.turns[each.tool], work.expected))
    return times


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


def time_start_up(start: Callable[[Pi], float], set_ups: Sequence[SetUp], samples: int) -> Times:
    times = defaultdict(list)
    with ExitStack() as stack:
        pis = {each.name: stack.enter_context(_pi(each)) for each in set_ups if each is not CODEMODE}
        for _ in range(1 + samples):
            for name, pi in pis.items():
                started = time.perf_counter()
                times[name].append((start(pi) - started) * 1000)
                time.sleep(PAUSE_SECONDS / 4)
    return times


def measure_idle(set_up: SetUp) -> str:
    """Resident memory after three stages in a row, and the CPU time of Pi's children in five seconds."""
    with _pi(set_up) as pi, Rpc(pi) as rpc:
        work = WORK["three stages in one message"]
        _turn_ms(pi, rpc, work.turns[set_up.tool], work.expected)
        time.sleep(2)
        main = psutil.Process(rpc.process.pid)
        children = main.children(recursive=True)
        cpu = -sum(sum(child.cpu_times()[:2]) for child in children)
        time.sleep(5 if children else 0)
        cpu += sum(sum(child.cpu_times()[:2]) for child in children)
        own, theirs = (sum(p.memory_info().rss for p in group) / 1e6 for group in ([main], children))
    return f"| {set_up.name} | {own:.0f} | {theirs:.0f} | {cpu * 1000:.0f} |"


def count_first_request(kind: str) -> int:
    with _pi(PLAIN) as pi:
        Arm(kind, kind).set_up(pi)
        pi.play()
        return count_tokens([request_text(pi.model.requests[0].body)])[0]


def _row(name: str, times: Times, set_ups: Sequence[SetUp], peer: SetUp, target: float | None) -> str:
    """Each arm's first time is left out: it loads code and fills caches."""
    peers_median = statistics.median(times[peer.name][1:])

    def cell(set_up: SetUp) -> str:
        if set_up.name not in times:
            return ""
        low, middle, high = statistics.quantiles(times[set_up.name][1:], method="inclusive")
        ratio = "" if set_up is peer else f", {middle / peers_median:.2f}"
        return f"{middle:.1f} ({low:.0f}–{high:.0f}){ratio}"

    cells = [name, *map(cell, set_ups), peer.name, target or "", len(times[peer.name]) - 1]
    return f"| {' | '.join(map(str, cells))} |"


def main(
    samples: Annotated[int, typer.Option(min=2)] = 15,
    only: Annotated[
        list[str] | None,
        typer.Option(help=f"Only the rows with this in their name. Only so do {list(ON_REQUEST)} run."),
    ] = None,
    other: Annotated[
        Path | None, typer.Option(exists=True, help="Another checkout of Retype, to time beside this one.")
    ] = None,
) -> None:
    def wanted(name: str) -> bool:
        return any(part in name for part in only) if only else name not in ON_REQUEST

    if not any(map(wanted, rows := [*WORK, *ON_REQUEST, *START_UPS, "tokens", "idle"])):
        raise typer.BadParameter(f"No row has that in its name. The rows are: {'; '.join(rows)}.")
    set_ups = [PLAIN, BARE, CODEMODE, RETYPE]
    if other:
        set_ups.append(SetUp("The other Retype", "retype", {"packages": [str(other.resolve())]}))
    columns = [
        "Median ms (quartiles), ratio",
        *(each.name for each in set_ups),
        "Against",
        "Target",
        "Samples",
    ]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name, work in (WORK | ON_REQUEST).items():
        if wanted(name):
            print(_row(name, time_work(work, set_ups, samples), set_ups, CODEMODE, work.target), flush=True)
    for name, start in START_UPS.items():
        if wanted(name):
            print(_row(name, time_start_up(start, set_ups, samples), set_ups, PLAIN, 1.1), flush=True)
    if wanted("tokens"):
        print(f"\n| First request | o200k tokens |\n{'|---' * 2}|")
        for kind in KINDS:
            print(f"| {kind} | {count_first_request(kind)} |", flush=True)
    if wanted("idle"):
        print(f"\n| Idle | Pi, MB | Its children, MB | Their CPU in 5 s, ms |\n{'|---' * 4}|")
        for set_up in set_ups:
            if set_up is not BARE:
                print(measure_idle(set_up), flush=True)


if __name__ == "__main__":
    typer.run(main)
