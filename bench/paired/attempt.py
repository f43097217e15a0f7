"""One attempt: one arm works on one task in a clean checkout, and is measured and graded."""

import asyncio
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.exchanges import Usage, read_events, transcript
from bench.paired.grading import passes_tests
from bench.paired.models import Answerer
from bench.paired.repositories import Repositories, changes_since
from bench.paired.results import Ending, Result, Results
from bench.paired.tasks import LocalTask, Task
from bench.paired.workspace import Exit, Workspace, workspace
from tests.driver import Model, Pi

PATCH = "patch.diff"
_FLAGS = (
    *("--mode", "json", "--offline", "--no-session"),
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

    async def run(self, answerer: Answerer) -> Result:
        """Raises, and saves no result, if the set-up was at fault: that says nothing about the arm."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        with workspace(self.task) as space:
            await self.repositories.check_out(self.task, self.task.base, space.checkout)
            exit = await self._run_pi(space, answerer)
            (self.folder / PATCH).write_bytes(await changes_since(self.task.base, space.checkout))

        events = list(read_events(self.folder / "events.jsonl"))
        exchanges = await asyncio.to_thread(answerer.exchanges, events)
        if not exchanges:
            cause = _model_error(events) or (self.folder / "stderr.log").read_text(errors="replace").strip()
            raise BenchError(f"The model never answered. {cause}")
        with (self.folder / "requests.jsonl").open(encoding="utf-8") as requests:
            if not self.arm.took_effect(requests.readline()):
                raise BenchError(f"Pi did not offer the {self.arm.kind} tool. See {self.folder}/stderr.log.")
        (self.folder / "transcript.txt").write_text(transcript(exchanges), "utf-8", errors="replace")
        result = Result(
            task=self.task.id,
            arm=self.arm.name,
            split=self.task.split,
            ending=_ending(exit, events),
            resolved=await self._grade(),
            usage=sum((exchange.usage for exchange in exchanges), Usage()),
            model_calls=len(exchanges),
            seconds=exit.seconds,
        )
        self.results.save(result)
        return result

    async def _run_pi(self, space: Workspace, answerer: Answerer) -> Exit:
        with Model() as stand_in:
            pi = Pi(space.folder / "agent", space.checkout, stand_in)
            pi.configure("settings.json", cacheWarming="off")  # its requests are no part of the work
            self.arm.set_up(pi)
            try:
                return await space.run(
                    pi.argv(*_FLAGS, *answerer.connect(pi)),
                    input=self.task.prompt,
                    env={"PI_CODING_AGENT_DIR": str(pi.agent_dir)},
                    output=self.folder / "events.jsonl",
                    errors=self.folder / "stderr.log",
                    limit=self.limit,
                    clock=answerer.clock,
                )
            finally:
                for record in (pi.agent_dir / "requests.jsonl", pi.agent_dir / "retype/runs"):
                    if record.exists():
                        shutil.move(record, self.folder)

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
