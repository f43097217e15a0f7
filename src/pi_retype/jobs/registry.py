"""The runs in the background, and their replies until the model has had each of them once."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from pi_retype.limits import format_seconds
from pi_retype.reply import Reply
from pi_retype.reply.fit import Text, fit
from pi_retype.reply.render import render_command, render_progress
from pi_retype.runs.clock import Clock
from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.run import Run

_ACTIONS = ("list", "get", "wait", "cancel")
_REMEMBERED = 8


class Jobs:
    def __init__(self, records: Records, clock: Clock) -> None:
        self.running: dict[str, Run] = {}
        self.on_change: Callable[[], None] = lambda: None
        self.on_end: Callable[[Run], None] = lambda run: None
        self._records = records
        self._clock = clock
        self._ended: dict[str, tuple[str, Reply]] = {}
        """The latest jobs to end, each with its line in the list and its reply."""
        self._undelivered: dict[str, Reply] = {}
        self._some_ended = asyncio.Event()
        self._awaited: list[str | None] = []
        """What the model is waiting for in `retype_job`: a job's id, or None for the next to end."""

    @property
    def undelivered(self) -> list[str]:
        """The jobs whose replies `take` would give. It leaves out those that `retype_job` is waiting for."""
        ids = [id for id in self._undelivered if id not in self._awaited]
        return ids[self._awaited.count(None) :]

    @property
    def stages(self) -> dict[str, Run]:
        """The running jobs that will end by themselves: all but background commands."""
        return {id: run for id, run in self.running.items() if not run.started_by}

    def add(self, run: Run) -> None:
        self.running[run.id] = run
        self.on_change()

    def end(self, run: Run, reply: Reply) -> None:
        del self.running[run.id]
        self._undelivered[run.id] = reply
        self._ended[run.id] = _line(run), reply
        if len(self._ended) > _REMEMBERED:
            del self._ended[next(iter(self._ended))]
        self._some_ended.set()
        self._some_ended = asyncio.Event()
        self.on_end(run)
        self.on_change()

    def take(self) -> list[Reply]:
        """The replies that the model has not had. The caller must pass them on."""
        replies = [self._undelivered.pop(id) for id in self.undelivered]
        if replies:
            self.on_change()
        return replies

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits for a condition, which is checked whenever a job ends."""
        while not condition():
            await self._some_ended.wait()

    async def until_ended(self, id: str | None = None) -> None:
        """Waits for that job, or for all stages."""
        await self.until(lambda: id not in self.running if id else not self.stages)

    async def refresh(self, id: str) -> None:
        """Brings a background command's log up to date. If it is ending, waits for its last output."""
        if (run := self.running.get(id)) and run.started_by:
            if run.status == "running":
                await run.refresh()
            if run.status != "running":
                await self.until_ended(id)

    async def act(self, action: str, id: str | None, limit: int, max_wait: float) -> Reply:
        """The `retype_job` tool."""
        if action not in _ACTIONS:
            return Reply(f"`action` is one of {', '.join(_ACTIONS)}.", is_error=True)
        if action == "list":
            lines = [*map(_line, self.running.values()), *(line for line, _ in self._ended.values())]
            return Reply(fit(Text("\n".join(lines) or "No jobs."), limit))
        if action == "wait" and id not in self.running.keys() - self.stages.keys():
            with self._awaiting(id):
                return await self._wait(id, limit, max_wait)
        candidates = [*self.running] or [*self._undelivered]
        id = id or (candidates[0] if len(candidates) == 1 else None)
        if not id:
            running = ", ".join(self.running) or "none"
            return Reply(f"{action} needs an id. Running: {running}.", is_error=True)
        with self._awaiting(id):
            if action == "cancel" and id in self.running:
                self.running[id].cancel()
                await self.until_ended(id)
                return replace(self._get(id, limit), is_error=False)
            await self.refresh(id)
            return self._get(id, limit)

    @contextlib.contextmanager
    def _awaiting(self, id: str | None) -> Iterator[None]:
        self._awaited.append(id)
        try:
            yield
        finally:
            self._awaited.remove(id)
            if self.undelivered:  # the wait may have been interrupted just as its job ended
                self.on_change()

    async def _wait(self, id: str | None, limit: int, max_wait: float) -> Reply:
        with contextlib.suppress(TimeoutError):
            async with self._clock.timeout(max_wait):
                if id:
                    await self.until_ended(id)
                else:
                    await self.until(lambda: self._undelivered or not self.stages)
        id = id or next(iter(self._undelivered or self.stages), None)
        if not id and self.running:
            return Reply(f"Nothing to wait for: only background commands run ({', '.join(self.running)}).")
        return self._get(id, limit) if id else Reply("No job is running.")

    def _get(self, id: str, limit: int) -> Reply:
        if run := self.running.get(id):
            if run.started_by:
                return render_command(run, limit)
            heading = f"Job {id} is still running after {format_seconds(run.seconds)}. To wait, use wait."
            return render_progress(run, limit, heading, with_calls=True)
        if reply := self._undelivered.pop(id, None):
            self.on_change()
            return reply
        if id in self._ended:
            return self._ended[id][1]
        try:
            status = self._records.summary(id).status
        except NoRecord:
            return Reply(fit(Text(f"No such job: {id[:40]}"), limit), is_error=True)
        text = self._records.read(id, "reply.txt") or f'Run {id}: {status}. recall("{id}") has what it did.'
        return Reply(fit(Text(text), limit), is_error=status != "succeeded", run_id=id)


def _line(run: Run) -> str:
    kind = " (background command)" if run.started_by else ""
    return f"{run.id} {run.status} {format_seconds(run.seconds)}{kind}: {run.title}"
