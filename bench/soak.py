"""Plays many mixed stages through one core, and checks what is left.

Among them are jobs, background commands, changes and their undoing, cancels and killed workers.

    python -m bench.soak [--stages 2000] [--seed 0]

The core is this process. It holds two conversations, one in each stage language.
"""

import argparse
import asyncio
import contextlib
import pickle
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import psutil

from pi_retype.gateway import Gateway
from pi_retype.limits import BACKGROUND_LOG_BYTES, MIB
from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.run import Run
from pi_retype.tools.local import EmbeddedToolbox

ALLOWED_GROWTH = 0.1
LANGUAGES = ("typescript", "python")
PATIENT_MS = 120_000
LASTING_COMMANDS = 3
ORIGINAL = "old = 1\n" + "# a line between\n" * 200 + "print(old)\n"


@dataclass(frozen=True)
class Kind:
    """A kind of stage, and how it ends if it is left alone."""

    status: str
    typescript: str
    python: str = ""
    """Where it differs."""
    timeout_ms: int = PATIENT_MS
    leaves: tuple[str, str] | None = None
    """The content of the two files that it may change. Whatever it has changed is then undone."""


def _in_background(command: str, status: str = "succeeded") -> Kind:
    start = f'await sh("{command}", {{"background": 1, "ready": "^up"}})'
    return Kind(status, f"return (await recall(({start}).id)).logs")


_RENAMED = ORIGINAL.replace("old", "new")
_RENAME = 'await src.replaceAll("old", "new", {"path": "code"})'
_EDIT = 'await tools.edit({"path": "code/a.py", "edits": [{"oldText": "old = 1", "newText": "old = 2"}]})'

KINDS = (
    Kind("succeeded", 'return await tools.read({"path": "notes.txt"})'),
    Kind("succeeded", 'await tools.write({"path": "out.txt", "content": texts.body}); state["last"] = 1'),
    Kind("succeeded", 'return [await sh("echo one; exit 1"), await src.show("notes.txt:3-9")]'),
    Kind("succeeded", 'console.log("line\\n".repeat(20_000))', 'print("line\\n" * 20_000)'),
    Kind("succeeded", 'await sh("sleep 0.3"); return await tools.ls({})', timeout_ms=10),
    Kind("failed", 'await tools.read({"path": "missing.txt"})'),
    Kind("failed", "return ("),
    Kind("failed", "process.exit(3)", "raise SystemExit(3)"),
    Kind("rejected", 'return [\n"forbidden",\n]'),
    Kind("failed", 'require("node:child_process")', "import subprocess"),
    Kind("cancelled", 'sh("sleep 60"); while (true) {}', 'sh("sleep 60")\nwhile True: pass', timeout_ms=250),
    Kind("cancelled", 'await sh("sleep 600; true")', timeout_ms=250),
    _in_background("seq 200000; echo up; while sleep 0.05; do seq 500; done"),
    _in_background("sleep 600 & echo up; sleep 0.5; exit 3"),
    _in_background("echo down; exit 1", "failed"),
    Kind("succeeded", _RENAME, leaves=(_RENAMED, _RENAMED)),
    Kind("succeeded", _EDIT, leaves=(ORIGINAL.replace("= 1", "= 2"), ORIGINAL)),
    Kind("failed", f"{_RENAME}; {_EDIT}", leaves=(_RENAMED, _RENAMED)),
)


@dataclass(frozen=True)
class Footprint:
    memory: int
    open_files: int


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self.faults: list[str] = []
        self.events: Counter[str] = Counter()
        self.endings: defaultdict[str, set[str]] = defaultdict(set)
        """For each run, every final status that it was seen to have."""
        self._random = random.Random(seed)
        self._project, agent_dir = folder / "project", folder / "agent"
        self._project.mkdir()
        agent_dir.mkdir()
        (self._project / "notes.txt").write_text("a line of notes\n" * 500)
        self._files = [self._project / "code" / name for name in ("a.py", "b.py")]
        (self._project / "code").mkdir()
        for file in self._files:
            file.write_text(ORIGINAL)
        (agent_dir / "retype.json").write_text('{"rules": ["forbidden"]}')
        self.records = Records(agent_dir)
        self._gateways = {
            name: Gateway(
                EmbeddedToolbox(self._project), cwd=self._project, agent_dir=agent_dir, language=name
            )
            for name in LANGUAGES
        }
        self._expected: dict[str, set[str]] = {}
        self._deliveries: Counter[str | None] = Counter()
        self._notes_file = folder / "notes.pickle"
        self._notes_file.touch()

    async def play_one(self) -> None:
        language, kind = self._random.choice(LANGUAGES), self._random.choice(KINDS)
        gateway, expected = self._gateways[language], {kind.status}
        runs: set[Run] = set()

        def watch(run: Run) -> None:
            runs.add(run)
            self._expected[run.id] = expected
            if run.status != "running":
                self.endings[run.id].add(run.status)

        if kind.leaves:  # a running job's command may be the latest change, and `undo()` then refuses
            for each in self._gateways.values():
                await each.jobs.until_ended()
        code = (language == "python" and kind.python) or kind.typescript
        replying = asyncio.create_task(
            gateway.run(code, texts={"body": "text\n" * 100}, timeout_ms=kind.timeout_ms, watch=watch)
        )
        mishap = self._random.choices(["none", "interrupt", "kill"], [8, 1, 1])[0]
        if mishap != "none":
            await asyncio.wait([replying], timeout=self._random.uniform(0, 0.2))
        if mishap == "interrupt" and replying.cancel():
            self.events["interrupts"] += 1
            expected.add("cancelled")
        elif mishap == "kill":
            await self._kill_a_worker(expected)
        await asyncio.wait([replying])

        if kind.status == "cancelled" and not replying.cancelled():
            id = replying.result().run_id
            if id in gateway.jobs.running:
                self.events["jobs cancelled"] += 1
                self._deliveries[(await gateway.job("cancel", id)).run_id] += 1
        while runs:
            await runs.pop().left_foreground.wait()
        if kind.leaves:
            await self._undo(gateway, kind.leaves if mishap == "none" else None)
        await self._stop_commands(gateway, LASTING_COMMANDS)
        self._take_replies()

    async def _undo(self, gateway: Gateway, expected: tuple[str, str] | None) -> None:
        """However the stage ended, the files must come back."""
        found = tuple(file.read_text() for file in self._files)
        if expected and found != expected:
            self.faults.append(f"a change left {[text[:10] for text in found]}")
        if {*found} != {ORIGINAL}:
            self.events["undos"] += 1
            reply = await gateway.run("return await undo()", timeout_ms=PATIENT_MS)
            if any(file.read_text() != ORIGINAL for file in self._files):
                self.faults.append(f"an undo did not restore the files: {reply.text[:300]}")

    async def _stop_commands(self, gateway: Gateway, but: int = 0) -> None:
        """Cancels the oldest background commands."""
        while len(ids := [id for id, job in gateway.jobs.running.items() if job.started_by]) > but:
            self._deliveries[(await gateway.job("cancel", ids[0])).run_id] += 1

    async def _kill_a_worker(self, expected: set[str]) -> None:
        """It may be warm, or serve this stage or a job."""
        if workers := self._workers():
            victim = self._random.choice(workers)
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
                self.events["workers killed"] += 1
            jobs = (id for gateway in self._gateways.values() for id in gateway.jobs.stages)
            for statuses in (expected, *(self._expected[id] for id in jobs)):
                statuses.add("failed")
            while victim.is_running():  # or it could fail the next stage too
                await asyncio.sleep(0.005)

    def _workers(self) -> list[psutil.Process]:
        workers = []
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(word.endswith(("node/main.mjs", "python/main.py")) for word in child.cmdline()):
                    workers.append(child)
        return workers

    def _take_replies(self) -> None:
        for gateway in self._gateways.values():
            self._deliveries.update(reply.run_id for reply in gateway.jobs.take())

    def set_notes_aside(self) -> None:
        """Moves what is known of ended runs to a file, since it would count as the core's memory."""
        running = {id for gateway in self._gateways.values() for id in gateway.jobs.running}
        ended = [id for id in self._expected if id not in running]
        with self._notes_file.open("ab") as file:
            for id in ended:
                notes = self._expected.pop(id), self.endings.pop(id, set()), self._deliveries.pop(id, 0)
                pickle.dump((id, *notes), file)

    def _take_notes_back(self) -> None:
        with self._notes_file.open("rb") as file:
            while file.peek():
                id, expected, endings, deliveries = pickle.load(file)
                self._expected[id] = expected
                self.endings[id] |= endings
                self._deliveries[id] += deliveries

    async def at_rest(self) -> Footprint:
        for gateway in self._gateways.values():
            await gateway.jobs.until_ended()
            await self._stop_commands(gateway)
            await gateway.run("return 1")  # so that each has a warm worker, even if its last one was killed
        self._take_replies()
        await asyncio.sleep(1)
        return Footprint(psutil.Process().memory_info().rss, psutil.Process().num_fds())

    async def close(self) -> list[psutil.Process]:
        """Gives the processes that are left, whoever their parent has become."""
        for gateway in self._gateways.values():
            await gateway.close()
        for _ in range(100):
            left = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(self._project)]
            if not left:
                break
            await asyncio.sleep(0.1)
        return left

    def check_runs(self) -> Counter[str]:
        statuses: Counter[str] = Counter()
        self._take_notes_back()
        for id, expected in self._expected.items():
            try:
                summary = self.records.summary(id)
                calls = self.records.recall(id)["calls"]
            except NoRecord:
                self.faults.append(f"{id} has no readable record")
                continue
            statuses[summary.status] += 1
            self.events["jobs"] += summary.job
            if self.endings[id] != {summary.status}:
                self.faults.append(f"{id} ended as {self.endings[id]}, and its record says {summary.status}")
            if summary.status not in expected:
                self.faults.append(f"{id} should have {expected}: {self.records.read(id, 'reply.txt')[:300]}")
            if any(call["status"] == "running" for call in calls):
                self.faults.append(f"{id} has a call that never ended")
            if self._deliveries[id] != summary.job:
                self.faults.append(f"{id} was delivered {self._deliveries[id]} times as a job")
        return statuses

    def check_commands(self) -> None:
        """None of them exits with 0."""
        for summary in self.records.summaries():
            if not summary.started_by:
                continue
            self.events["background commands"] += 1
            if summary.status not in ("failed", "cancelled"):
                self.faults.append(f"the command {summary.id} is recorded as {summary.status}")
            if self._deliveries[summary.id] != summary.job:
                self.faults.append(f"the command {summary.id} was told {self._deliveries[summary.id]} times")
            if len(self.records.read(summary.id, "logs.txt")) > 1.1 * BACKGROUND_LOG_BYTES:
                self.faults.append(f"the log of {summary.id} is over its limit")


async def soak(folder: Path, stages: int, seed: int) -> list[str]:
    """Prints the figures, and gives the faults."""
    started, session, first = time.monotonic(), Soak(folder, seed), max(stages // 10, 1)
    asyncio.get_running_loop().set_exception_handler(lambda _, context: session.faults.append(str(context)))
    footprints = []
    for played in range(1, stages + 1):
        await session.play_one()
        session.set_notes_aside()
        if played in (first, stages):
            footprints.append(await session.at_rest())
    left, statuses = await session.close(), session.check_runs()
    session.check_commands()

    early, late = footprints[0], footprints[-1]
    print(f"{stages} stages in {time.monotonic() - started:.0f} s, seed {seed}")
    for counts in (statuses, session.events):
        print(", ".join(f"{count} {name}" for name, count in counts.most_common()))
    print(f"Memory: {early.memory / MIB:.1f} MiB after {first}, {late.memory / MIB:.1f} MiB after {stages}")
    print(f"Open files: {early.open_files} after {first}, {late.open_files} after {stages}")
    print(f"Processes left: {len(left)}")
    checks = {
        f"{statuses.total()} runs for {stages} stages": statuses.total() == stages,
        "memory grew": late.memory <= early.memory * (1 + ALLOWED_GROWTH),
        "open files grew": late.open_files <= early.open_files * (1 + ALLOWED_GROWTH),
        f"left running: {left}": not left,
    }
    return session.faults + [fault for fault, passed in checks.items() if not passed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stages", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.stages < 1:
        parser.error("--stages must be at least 1")
    with tempfile.TemporaryDirectory() as folder:
        faults = asyncio.run(soak(Path(folder).resolve(), options.stages, options.seed))
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "Passed")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
