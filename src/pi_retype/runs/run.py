"""One execution of a stage, and its states.

    running ──▶ succeeded | failed | cancelled | rejected

The first `finish` wins and later ones do nothing, so a cancel, a crash and a result may race freely.
While running, a run may become a job, once. `interrupted` is never set: it is how a record reads that
still says `running` when its writer is gone.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pi_retype.languages import Language
from pi_retype.runs.call import Call
from pi_retype.runs.ledger import Ledger
from pi_retype.runs.printed import Printed

Status = Literal["running", "succeeded", "failed", "cancelled", "rejected", "interrupted"]


class Ended(Exception):
    """The run ended while it was being prepared."""


@dataclass(frozen=True)
class Failure:
    message: str
    line: int | None = None
    """The line in the code as the model wrote it."""
    is_bare: bool = False
    """The stage threw a string or a plain object, which has no stack."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    has_value: bool = False
    value: Any = None
    """JSON data, in which an object with a `$call` key is that call's result."""
    failures: tuple[Failure, ...] = ()
    state_changes: Mapping[str, Any] = field(default_factory=dict)
    state_removals: tuple[str, ...] = ()

    def applied_to(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """`state` with only this run's changes, so that a late job undoes nothing."""
        kept = {key: value for key, value in state.items() if key not in self.state_removals}
        return {**kept, **self.state_changes}


def failed(message: str, line: int | None = None) -> Outcome:
    return Outcome("failed", failures=(Failure(message, line),))


def rejected(reason: str) -> Outcome:
    return Outcome("rejected", failures=(Failure(reason),))


class Run:
    def __init__(
        self,
        id: str,
        code: str,
        language: Language,
        texts: Mapping[str, str] | None = None,
        watch: "Watch | None" = None,
    ) -> None:
        self.id = id
        self.code = code
        """The stage as the model wrote it, until policy rewrites it. Its lines keep their numbers."""
        self.texts = dict(texts or {})
        self.language = language
        self.outcome = Outcome("running")
        self.is_job = False
        self.started_by: str | None = None
        """For a background command, the run of the stage that started it."""
        self.started: list[str] = []
        """The background commands that this stage started."""
        self.calls: list[Call] = []
        self.changes = Ledger()
        self.printed = Printed()
        self.summarize: Callable[[Any], str | None] = lambda value: None
        """Gives a short form for a value that a stage function handed out, such as tools' signatures."""
        self.notes: dict[str, None] = {}
        """Things that the reply must mention, each once, in order."""
        self.ended = asyncio.Event()
        self.left_foreground = asyncio.Event()
        self._started = time.monotonic()
        self._ended_at: float | None = None
        self._watch = watch
        self._interrupt: asyncio.Timeout | None = None

    @property
    def status(self) -> Status:
        return self.outcome.status

    @property
    def seconds(self) -> float:
        return (self._ended_at or time.monotonic()) - self._started

    @property
    def title(self) -> str:
        """The start of the stage, on one line."""
        return " ".join(self.code[:400].split())[:80]

    @property
    def activity(self) -> tuple[str, str]:
        """What the run is waiting for, if anything, and its latest output."""
        call = next(
            (call for call in reversed(self.calls) if call.status == "running" and not call.inner), None
        )
        doing = f"{call.name} {call.target}".strip() if call else ""
        return doing, (call.unchecked_output or call.output if call else "") or self.printed.latest()

    async def refresh(self) -> None:
        """Brings `printed` and the record up to date. They lag only for a background command."""

    def note(self, text: str) -> None:
        self.notes[text] = None

    def changed(self) -> None:
        try:
            if self._watch:
                self._watch(self)
        except Exception:  # a broken display must not fail the run
            self._watch = None
            logging.getLogger("pi_retype").exception("Run %s is no longer watched", self.id)

    def become_job(self) -> bool:
        if self.status != "running" or self.is_job:
            return False
        self.is_job = True
        self.left_foreground.set()
        return True

    def finish(self, outcome: Outcome) -> None:
        if self.status == "running":
            self.outcome = outcome
            self._ended_at = time.monotonic()
            self.ended.set()
            if self._interrupt:
                self._interrupt.reschedule(0)

    @contextlib.asynccontextmanager
    async def until_ended(self) -> AsyncIterator[None]:
        """Interrupts the block, and raises `Ended`, if the run ends before the block does."""
        try:
            async with asyncio.timeout(None if self.status == "running" else 0) as self._interrupt:
                yield
        except TimeoutError:
            if self.status == "running":
                raise
        finally:
            self._interrupt = None
        if self.status != "running":
            raise Ended

    def cancel(self, reason: str = "") -> None:
        self.finish(Outcome("cancelled", failures=(Failure(reason),)))


Watch = Callable[[Run], None]
"""Called when a run opens, and after each change to its calls or output. It must be quick."""
