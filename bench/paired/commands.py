"""The commands that run, grade, check and report."""

import asyncio
import fcntl
import signal
from collections.abc import Coroutine
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from rich.console import Console

from bench.paired import BenchError, swe_bench
from bench.paired.arms import DEFAULT_ARMS, parse_arms
from bench.paired.attempt import Attempt
from bench.paired.grading import find_flaw
from bench.paired.models import RELAY
from bench.paired.report import write_report
from bench.paired.repositories import Repositories
from bench.paired.results import Results, Setup
from bench.paired.schedule import Schedule, alternating, answerers, seats_for
from bench.paired.tasks import Conversation, Split, Task, read_tasks, select
from tests.driver import ROOT

_RESULTS = ROOT / "bench-results"
_CACHE = Path.home() / ".cache/pi-retype/repositories"
T = TypeVar("T")

Folder = Annotated[Path, typer.Argument(help="The --out folder of a run.")]
TaskIds = Annotated[list[str] | None, typer.Option("--task", help="Only this task. May be repeated.")]
OnlySplit = Annotated[Split | None, typer.Option(help="Only the tasks of this split.")]
Jobs = Annotated[int, typer.Option(min=1, help="How many attempts at a time.")]
Cache = Annotated[Path, typer.Option(help="Where fetched repositories are kept.", show_default=False)]

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def run(
    model: Annotated[str, typer.Option(help="PROVIDER/MODEL as Pi names it, relay, or script:FILE.")],
    tasks: Annotated[str, typer.Option(help="A .toml task file, or a SWE-bench data set.")] = swe_bench.MINI,
    task: TaskIds = None,
    split: OnlySplit = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(
            help="plain, advised, codemode, retype, retype:PROMPT_FILE or retype+SETTING=VALUE. "
            "NAME= in front renames it. May be repeated.",
            show_default=", ".join(DEFAULT_ARMS),
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="The results folder.", show_default="bench-results/paired")] = (
        _RESULTS / "paired"
    ),
    jobs: Jobs = 8,
    seats: Annotated[int, typer.Option(min=1, help="With the relay, how many players each arm has.")] = 1,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds of agent time for one request.")] = 900,
    requests: Annotated[int | None, typer.Option(min=1, help="End conversations after this many.")] = None,
    cache: Cache = _CACHE,
) -> None:
    """Run each task in each arm, grade, and write the report. The same command resumes a stopped run."""
    arms = parse_arms(arm or DEFAULT_ARMS)
    answerer_for = answerers(model, arms)
    dataset = _dataset(tasks)
    available: list[Task] = [*swe_bench.load_tasks(dataset)] if dataset else [*read_tasks(Path(tasks))]
    chosen = [
        replace(each, request=each.request[:requests]) if isinstance(each, Conversation) else each
        for each in select(available, task or [], split)
    ]
    planned = list(alternating(chosen, arms))

    results, repositories = Results(out), Repositories(cache)
    results.start(Setup(model, timeout, dataset, tuple(arms), requests))
    done = {(result.task, result.arm) for result in results.all()}
    attempts = [
        Attempt(each_task, each_arm, timeout, results, repositories)
        for each_task, each_arm in planned
        if (each_task.id, each_arm.name) not in done
    ]
    schedule = Schedule(attempts, len(planned) - len(attempts), console)
    with (out / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BenchError(f"Another run is using {out}. Wait for it, or use another --out.") from None
        work = (
            schedule.relay(seats_for(out, arms, seats))
            if model == RELAY
            else schedule.run(answerer_for, jobs)
        )
        _until_stopped(work)
    if schedule.errors:
        raise BenchError(f"Attempts without a result: {schedule.errors}. The same command tries them again.")
    try:
        if dataset:
            swe_bench.grade_patches(results, jobs)
    finally:
        report(out, split)


def report(
    folder: Folder,
    split: OnlySplit = None,
    arm: Annotated[
        list[str] | None, typer.Option(help="Only this arm. May be repeated; the first is the baseline.")
    ] = None,
) -> None:
    """Write the report of a run, finished or not."""
    console.print(f"The report is in {write_report(Results(folder), split, arm or [])}")


def grade(folder: Folder, jobs: Jobs = 8) -> None:
    """Grade a run's SWE-bench patches with the official harness, which needs Docker."""
    swe_bench.grade_patches(Results(folder), jobs)
    report(folder)


def check(
    tasks: Annotated[Path, typer.Argument(help="A .toml task file.")],
    task: TaskIds = None,
    cache: Cache = _CACHE,
) -> None:
    """Check that each task's tests, and each request's, fail before the real fix and pass after it."""
    repositories, flawed = Repositories(cache), False
    for each in select(read_tasks(tasks), task or [], None):
        flaw = _until_stopped(find_flaw(each, repositories, cache / "check-logs"))
        console.print(f"{each.id}: {flaw or 'fails at the base, passes at the fix'}")
        flawed |= flaw is not None
    raise typer.Exit(flawed)


def _dataset(tasks: str) -> str | None:
    if tasks.endswith(".toml"):
        return None
    return str(Path(tasks).resolve()) if Path(tasks).exists() else tasks


def _until_stopped(work: Coroutine[None, None, T]) -> T:
    """A signal cancels the work, so that it ends its processes and removes its folders."""

    async def guarded() -> T:
        running = asyncio.ensure_future(work)
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
        return await running

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        console.print("Stopped. The same command goes on from here.")
        raise typer.Exit(130) from None
