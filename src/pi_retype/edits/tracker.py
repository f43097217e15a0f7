"""Enters what commands and other tools change in the ledgers of the runs that called them.

A call opens a gap in its run's ledger: a note that files may have changed. The next snapshot closes the gap.
So after a crash or a cancel, or in a folder that is too large, `undo` knows that it may miss changes.
"""

import asyncio
import contextlib
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from pi_retype.edits.difference import Difference, compare
from pi_retype.edits.snapshot import Snapshot, Snapshotter
from pi_retype.limits import SNAPSHOT_RUN_BYTES
from pi_retype.reply.effects import LISTED, name_files
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.runs.ledger import Step
from pi_retype.runs.run import Run
from pi_retype.tools.paths import path_below

_IDLE_SECONDS = 0.2  # after a longer pause, the user may have saved a file since the last snapshot
_PAUSE_AFTER_FAILURE = 100  # after a snapshot fails, take none for this many times as long as it took


@dataclass
class _Span:
    """The calls of one run that follow each other closely, and so share snapshots."""

    calls: list[tuple[Call, bool]] = field(default_factory=list)
    """The calls that no snapshot has followed yet, and whether each surely runs on this machine."""
    last_active: float = field(default_factory=time.monotonic)

    @property
    def is_idle(self) -> bool:
        since = self.calls[-1][0].ended if self.calls else self.last_active
        return since is not None and time.monotonic() - since > _IDLE_SECONDS

    @property
    def is_busy(self) -> bool:
        return any(call.status == "running" for call, _ in reversed(self.calls))


@dataclass(frozen=True)
class _Write:
    """What `edit` and `write` have done to one file since the last snapshot."""

    before: str | None
    after: str | None
    exact: bool
    results: frozenset[int] = frozenset()
    """The hash of each text that they wrote."""
    is_over: bool = False


class Tracker:
    def __init__(self, cwd: Path, snapshotter: Snapshotter) -> None:
        self._cwd = os.path.join(os.path.realpath(cwd), "")
        self._snapshotter = snapshotter
        self._thread = ThreadPoolExecutor(1)  # a snapshot goes on after its run is cancelled
        self._lock = asyncio.Lock()
        self._spans: dict[Run, _Span] = {}
        self._snapshot: Snapshot | None = None
        self._written: dict[str, _Write] = {}
        self._changed: dict[Run, Counter[str]] = {}
        """How many characters each run's snapshots have stored, by path."""
        self._failure = ""
        self._retry_at = 0.0
        self._missing: dict[str, list[str]] = {}
        """For each file that is being created, the folders above it that did not exist."""

    @contextlib.asynccontextmanager
    async def following(self, run: Run) -> AsyncIterator[None]:
        """Tracks what `run` changes while the `with` block executes it."""
        run.changes.on_change = partial(self._on_write, run)
        try:
            yield
            await self.settle(run)
        finally:
            run.changes.on_change = None
            self._spans.pop(run, None)
            changed = self._changed.pop(run, Counter())
        paths = [change.path for change in run.changes.net if change.path in changed]
        # The reply of a run that did not succeed already lists every changed file.
        if paths and run.status == "succeeded":
            run.note(f"Commands changed: {name_files(paths, LISTED)}")

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._snapshotter.close()

    async def before_call(self, run: Run, call: Call, *, is_local: bool) -> None:
        """Prepares to track a call that may change files without telling which, such as a command."""
        if run in self._spans and self._spans[run].is_idle:
            await self.settle(run)
        async with self._lock:
            if run not in self._spans:
                await self._advance(next((r for r in reversed(self._spans) if self._spans[r].calls), None))
            span = self._spans.setdefault(run, _Span())
            if not self._snapshot:
                self._cannot_see(run, call)
                return
            reason = "was cut off" if is_local else "may have run on another machine"
            run.changes.open_gap(str(call.index), f"all that `{call.brief}` changed: it {reason}")
            span.calls.append((call, is_local))

    async def after_command(self, run: Run) -> None:
        """Stores a command's changes at once, so that a crash later in the stage does not lose them."""
        async with self._lock:
            if (span := self._spans.get(run)) and span.calls and not span.is_busy:
                await self._advance(run)

    async def settle(self, run: Run) -> None:
        """Brings the ledger up to date: before the run writes or undoes, and when it has ended."""
        async with self._lock:
            if (span := self._spans.get(run)) and not (span.is_busy and run.status == "running"):
                if span.calls:
                    await self._advance(run)
                del self._spans[run]

    async def _advance(self, owner: Run | None) -> None:
        """Takes a snapshot, and gives `owner` the changes since the last one."""
        old = self._snapshot if self._spans else None
        calls = self._spans[owner].calls if owner else []
        ended = {call.index: (call, is_local) for call, is_local in calls if call.status != "running"}
        written = dict(self._written)
        budget = SNAPSHOT_RUN_BYTES - (self._changed[owner].total() if owner in self._changed else 0)
        loop = asyncio.get_running_loop()
        self._snapshot, found = await loop.run_in_executor(self._thread, self._take, old, budget)
        if owner and found:
            has_changed = self._enter(owner, found)
            seen = [
                call for call, local in ended.values() if (local or has_changed) and not _was_stopped(call)
            ]
            owner.changes.close_gaps([str(call.index) for call in seen])
            self._spans[owner].last_active = time.monotonic()
            calls[:] = [each for each in calls if each[0].index not in ended]
        if not self._snapshot:
            for run, span in self._spans.items():
                while span.calls:
                    self._cannot_see(run, span.calls.pop()[0])
        for path, write in written.items():
            if self._written[path] is write and write.is_over:
                del self._written[path]

    def _take(self, old: Snapshot | None, budget: int) -> tuple[Snapshot | None, Difference | None]:
        if (started := time.monotonic()) < self._retry_at:
            return None, None
        try:
            if not old:
                self._snapshotter.drop_stale_copies()
            new = self._snapshotter.take()
            return new, compare(self._snapshotter, old, new, budget) if old else None
        except OSError as error:
            self._failure = error.strerror or str(error)
            self._retry_at = time.monotonic() + _PAUSE_AFTER_FAILURE * (time.monotonic() - started)
            return None, None

    def _cannot_see(self, run: Run, call: Call) -> None:
        text = f"whatever {call.name} changed in {run.id}. There is no snapshot: {self._failure}"
        run.changes.open_gap(str(call.index), text)

    def _enter(self, run: Run, found: Difference) -> bool:
        """Enters a snapshot's changes in the run's ledger. Returns whether anything has changed."""
        ledger = run.changes
        named = (replace(change, path=self._name(change.path)) for change in found.changes)
        changes = [change for change in map(self._without_writes, named) if not change.is_empty]
        for change in changes:
            ledger.enter("done", change)
            sizes = self._changed.setdefault(run, Counter())
            sizes[change.path] += len(change.before or "") + len(change.after or "")
        gaps = [f"the change to {what}. Undo never touches .git" for what in found.in_git]
        if found.unseen:
            gaps.append(f"ignored or unreadable: {name_files(sorted(map(self._name, found.unseen)), LISTED)}")
        for other, span in self._spans.items():
            if changes and other is not run and span.calls:
                text = f"telling apart the changes of {other.id} and {run.id}, which ran at the same time"
                other.changes.open_gap(text, text)
                gaps.append(text)
        for text in gaps:
            ledger.open_gap(text, text)
        return bool(changes)

    def _without_writes(self, change: Change) -> Change:
        """Takes out of a snapshot's change what `edit` or `write` did meanwhile, which has its own entry."""
        if not (write := self._written.get(change.path)):
            return change
        if not write.exact or (change.before == write.before and hash(change.after) in write.results):
            return Change(change.path, None, None)
        return replace(change, before=write.after) if change.before == write.before else change

    def _on_write(self, run: Run, step: Step, change: Change) -> None:
        if change.modes != (None, None):  # only a change that a snapshot found has modes
            return
        if self._spans or self._lock.locked():
            first = self._written.get(change.path) or _Write(change.before, None, change.exact)
            self._written[change.path] = replace(
                first,
                after=change.before if step == "dropped" else change.after,
                results=first.results | {hash(change.after)},
                is_over=step != "begun",
            )
        if step == "begun" and change.before is None:
            folders = (f"{folder}/" for folder in Path(self._cwd, change.path).parents)
            self._missing[change.path] = [
                *takewhile(lambda folder: not os.path.lexists(folder[:-1]), folders)
            ]
        elif step != "begun":  # `write` makes the folders that it needs
            for folder in filter(os.path.isdir, self._missing.pop(change.path, [])):
                run.changes.enter("done", Change(self._name(folder), None, ""))

    def _name(self, path: str) -> str:
        return path_below("", path.removeprefix(self._cwd) or "./")


def _was_stopped(call: Call) -> bool:
    """Whether a call was cut off, so that its processes may still change files after the snapshot."""
    return call.status == "cancelled" or call.error_kind == "stopped"
