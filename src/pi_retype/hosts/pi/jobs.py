"""Tells the extension which jobs there are, and hands it their replies."""

import asyncio
from dataclasses import replace

from pi_retype.gateway import Gateway
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.channel import Channel
from pi_retype.hosts.pi.view import reply_to_json, view_of
from pi_retype.limits import WAIT_SECONDS, clip, format_seconds
from pi_retype.reply import Reply
from pi_retype.runs.run import Run

_REMEMBERED_VIEWS = 64
_DOING_CHARS = 36  # leaves space in the footer for the output


class JobRequests:
    def __init__(self, gateway: Gateway, channel: Channel) -> None:
        self._gateway = gateway
        self._jobs = gateway.jobs
        self._channel = channel
        self._ended_views: dict[str, Json] = {}
        self._jobs.on_end = self._remember
        self._jobs.on_change = self._announce

    async def take(self, orphans: list[str]) -> list[Json]:
        """The replies that the model has not had. `orphans` are jobs of an earlier core."""
        # Each reply names its job even if the record is gone, or the session would await that job for ever.
        recorded = [replace(await self._gateway.job("get", id), run_id=id) for id in orphans]
        return [self.with_view(reply) for reply in (*recorded, *self._jobs.take())]

    async def wait(self) -> None:
        """Returns when some job has a reply. Pi is about to exit, so slow jobs are cancelled."""
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._jobs.until(lambda: self._jobs.undelivered or not self._jobs.stages)
        except TimeoutError:
            for run in self._jobs.stages.values():
                run.cancel(f"Pi waited {format_seconds(WAIT_SECONDS)} for it, and is about to exit.")
            await self._jobs.until_ended()

    def cancel(self, id: str) -> bool:
        """Whether the job was running. The model still gets its reply."""
        if job := self._jobs.running.get(id):
            job.cancel("The user stopped it.")
        return job is not None

    def activities(self) -> list[Json]:
        return [_for_footer(job) for job in self._jobs.running.values()]

    def with_view(self, reply: Reply, run: Run | None = None) -> Json:
        """The reply, with the view of `run` or else of the job that the reply is about."""
        id = reply.run_id or ""
        run = run or self._jobs.running.get(id)
        return reply_to_json(reply, view_of(run) if run else self._ended_views.get(id))

    def _remember(self, job: Run) -> None:
        self._ended_views[job.id] = view_of(job)
        if len(self._ended_views) > _REMEMBERED_VIEWS:
            del self._ended_views[next(iter(self._ended_views))]

    def _announce(self) -> None:
        running = [
            {"id": run.id, "title": run.title, "seconds": run.seconds, "startedBy": run.started_by}
            for run in self._jobs.running.values()
        ]
        self._channel.emit("jobs", {"running": running, "undelivered": self._jobs.undelivered})


def _for_footer(job: Run) -> Json:
    """The title is what the job waits for, and the last line of its output."""
    doing, output = job.activity
    title = " │ ".join([clip(doing or job.title, _DOING_CHARS), *output.strip().splitlines()[-1:]])
    return {"id": job.id, "title": title, "seconds": job.seconds}
