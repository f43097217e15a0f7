"""One attempt: one arm works on one task in a clean checkout, and is measured and graded."""

import asyncio
import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.conversation import Talk
from bench.paired.counting import spending_of
from bench.paired.exchanges import read_events, total, transcript
from bench.paired.grading import passes_tests
from bench.paired.models import Answerer
from bench.paired.repositories import Repositories, changes_since
from bench.paired.results import Ending, RequestResult, Result, Results
from bench.paired.tasks import Conversation, IssueTask, LocalTask, Task
from bench.paired.workspace import Exit, Workspace, workspace
from tests.driver import Model, Pi

PATCH = "patch.diff"
_FLAGS = (
    "--offline",
    # Pi also looks for these outside its agent folder: in the home folder, the checkout and its parents.
    *("--no-context-files", "--no-skills", "--no-approve"),
    *("--extension", str(Path(__file__).with_name("record.ts"))),
)


@dataclass(frozen=True)
class Attempt:
    task: Task
    arm: Arm
    limit: float
    results: Results
    repositories: Repositories

    @property
    def folder(self) -> Path:
        return self.results.attempt_folder(self.task.id, self.arm.name)

    async def run(self, answerer: Answerer, progress: Callable[[str], None] = print) -> Result:
        """Raises, and saves no result, if the set-up was at fault: that says nothing about the arm."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with workspace(self.task) as space:
            await self.repositories.check_out(self.task, self.task.base, space.checkout)
            exit, requests = await self._run_pi(space, answerer, progress)
            (self.folder / PATCH).write_bytes(await changes_since(self.task.base, space.checkout))

        events = list(read_events(self.folder / "events.jsonl"))
        exchanges = await asyncio.to_thread(answerer.exchanges, events)
        if not exchanges:
            cause = _model_error(events) or (self.folder / "stderr.log").read_text(errors="replace").strip()
            raise BenchError(f"The model never answered. {cause}")
        with (self.folder / "requests.jsonl").open(encoding="utf-8") as sent:
            if not self.arm.took_effect(sent.readline()):
                raise BenchError(f"Pi did not offer the {self.arm.kind} tool. See {self.folder}/stderr.log.")
        (self.folder / "transcript.txt").write_text(transcript(exchanges), "utf-8", errors="replace")
        result = Result(
            task=self.task.id,
            arm=self.arm.name,
            split=self.task.split,
            ending=_ending(exit, events),
            resolved=all(each.resolved for each in requests) if requests else await self._grade(),
            usage=total(exchanges),
            model_calls=len(exchanges),
            seconds=exit.seconds,
            spending=spending_of(exchanges),
            requests=tuple(requests),
        )
        self.results.save(result)
        return result

    async def _run_pi(
        self, space: Workspace, answerer: Answerer, progress: Callable[[str], None]
    ) -> tuple[Exit, list[RequestResult]]:
        with self._pi(space) as pi:
            flags = (*_FLAGS, *answerer.connect(pi))
            if isinstance(self.task, Conversation):
                talk = Talk(self.task, space, self.folder, answerer, self.repositories, self.limit)
                return await talk.hold(pi, flags, progress)
            assert isinstance(self.task, IssueTask)
            exit = await space.run(
                pi.argv("--mode", "json", *flags),
                input=self.task.prompt,
                env={"PI_CODING_AGENT_DIR": str(pi.agent_dir)},
                output=self.folder / "events.jsonl",
                errors=self.folder / "stderr.log",
                limit=self.limit,
                clock=answerer.clock,
            )
            return exit, []

    @contextlib.contextmanager
    def _pi(self, space: Workspace) -> Iterator[Pi]:
        """Pi as the arm sets it up. What it recorded moves to the attempt's folder at the end."""
        with Model() as stand_in:
            pi = Pi(space.folder / "agent", space.checkout, stand_in)
            pi.configure("settings.json", cacheWarming="off")  # its requests are no part of the work
            self.arm.set_up(pi)
            try:
                yield pi
            finally:
                for name in ("requests.jsonl", "retype/runs", "session.jsonl"):
                    if (pi.agent_dir / name).exists():
                        shutil.move(pi.agent_dir / name, self.folder)

    async def _grade(self) -> bool | None:
        if not isinstance(self.task, LocalTask):
            return None
        patch, log = self.folder / PATCH, self.folder / "tests.log"
        return await passes_tests(self.task, self.repositories, commit=self.task.base, patch=patch, log=log)


def _model_error(events: Sequence[dict[str, Any]]) -> str | None:
    messages = [event["message"] for event in events if event["type"] == "message_end"]
    answers = [message for message in messages if message["role"] == "assistant"]
    return answers[-1].get("errorMessage") if answers else None


def _ending(exit: Exit, events: Sequence[dict[str, Any]]) -> Ending:
    if exit.status is None:
        return "timed out"
    return "failed" if exit.status or _model_error(events) else "finished"
