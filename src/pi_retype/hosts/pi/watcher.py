"""Follows one call of the model, and tells the extension about the run that it opens."""

import asyncio

from pi_retype.hosts.pi.channel import Channel
from pi_retype.hosts.pi.state import SessionState
from pi_retype.hosts.pi.view import view_of
from pi_retype.runs.run import Run

_PROGRESS_SECONDS = 0.1  # most runs end sooner, and so send no progress event at all
_SECONDS_PER_CALL = 1e-5  # a view goes through all calls, so a run with many is shown less often


class Watcher:
    def __init__(self, channel: Channel, origin: int, state: SessionState) -> None:
        self.run: Run | None = None
        self.task = asyncio.current_task()
        self._channel = channel
        self._origin = origin
        self._state = state
        self._timer: asyncio.TimerHandle | None = None
        self._may_change = False
        self._has_ended = False

    def __call__(self, run: Run) -> None:
        if self.run is None:
            self.run = run
            self._channel.emit("opened", {"origin": self._origin, "id": run.id})
        if not self._may_change and run.calls and not run.calls[-1].read_only:
            self._may_change = True
            self._channel.emit("changing", {"id": run.id})
        if run.status == "running":
            if not self._timer and not run.is_job:
                delay = _PROGRESS_SECONDS + len(run.calls) * _SECONDS_PER_CALL
                self._timer = asyncio.get_running_loop().call_later(delay, self._show, run)
        elif not self._has_ended:
            self._has_ended = True
            if entry := self._state.entry_for(run):
                self._channel.emit("state", {"origin": self._origin, **entry})

    def _show(self, run: Run) -> None:
        self._timer = None
        if self._channel.is_congested:
            self(run)  # try again later
        elif run.status == "running" and not run.is_job:
            self._channel.emit("progress", {"origin": self._origin, "run": view_of(run, is_live=True)})
