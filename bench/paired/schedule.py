"""Runs attempts side by side, in an order that favours no arm, and shows the progress."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.attempt import Attempt
from bench.paired.models import SCRIPT, Answerer, Provider, StandIn, read_script
from bench.paired.report import verdict
from bench.paired.seat import Seat
from bench.paired.tasks import Task
from tests.driver import script


def alternating(tasks: Sequence[Task], arms: Sequence[Arm]) -> Iterator[tuple[Task, Arm]]:
    """Each arm goes first equally often, so none gains from a warm cache or a quiet provider."""
    for index, task in enumerate(tasks):
        first = index % len(arms)
        for arm in [*arms[first:], *arms[:first]]:
            yield task, arm


def answerers(model: str, arms: Sequence[Arm]) -> Callable[[Arm], Answerer]:
    if not model.startswith(SCRIPT):
        return lambda arm: Provider(model)
    turns = read_script(Path(model.removeprefix(SCRIPT)), arms)
    return lambda arm: StandIn(script(*turns[arm.kind]))


def seats_for(folder: Path, arms: Sequence[Arm], count: int) -> list[tuple[Seat, Arm]]:
    """The names give nothing away, and stay the same when the run is resumed."""
    return [
        (Seat(hashlib.sha256(f"{folder.resolve()} {arm.name} {number}".encode()).hexdigest()[:6]), arm)
        for arm in arms
        for number in range(count)
    ]


class Schedule:
    """`errors` counts the attempts that gave no result. The next run tries them again."""

    def __init__(self, attempts: Sequence[Attempt], done: int, console: Console) -> None:
        self.errors = 0
        self._attempts = attempts
        columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        self._progress = Progress(*columns, console=console)
        self._all = self._progress.add_task("attempts", total=done + len(attempts), completed=done)

    async def run(self, answerer_for: Callable[[Arm], Answerer], jobs: int) -> None:
        waiting = iter(self._attempts)

        async def work() -> None:
            for attempt in waiting:
                await self._run(attempt, answerer_for(attempt.arm))

        with self._progress:
            async with asyncio.TaskGroup() as group:
                for _ in range(jobs):
                    group.create_task(work())

    async def relay(self, seats: Sequence[tuple[Seat, Arm]]) -> None:
        waiting = {arm: iter([each for each in self._attempts if each.arm == arm]) for _, arm in seats}

        async def serve(seat: Seat, arm: Arm) -> None:
            def call_player(why: str) -> None:
                self._progress.console.print(f"{arm.name}: {why} {seat.command}")

            async with seat.open():
                call_player("a player is wanted at")
                for attempt in waiting[arm]:
                    with seat.attempt(
                        lambda: call_player("the history changed, so a NEW PLAYER is wanted at")
                    ) as respond:
                        await self._run(attempt, StandIn(respond))

        with self._progress:
            async with asyncio.TaskGroup() as group:
                for seat, arm in seats:
                    group.create_task(serve(seat, arm))

    async def _run(self, attempt: Attempt, answerer: Answerer) -> None:
        title = f"{attempt.task.id} {attempt.arm.name}"
        row = self._progress.add_task(f"  {title}", total=None)
        try:
            result = await attempt.run(
                answerer, lambda message: self._progress.console.print(f"{title}: {message}")
            )
            figures = f"{result.usage.tokens:,} tokens, {result.model_calls} calls, {result.seconds:.0f} s"
            outcome = f"{verdict(result)}, {figures}"
        except BenchError as error:
            self.errors += 1
            outcome = f"no result. {error}"
        finally:
            self._progress.remove_task(row)
        self._progress.advance(self._all)
        self._progress.console.print(f"{title}: {outcome}")
