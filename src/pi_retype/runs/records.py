"""Reads and prunes the run records in the agent folder. docs/jobs-and-records.md gives the format."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pi_retype.languages import LANGUAGES
from pi_retype.runs.ledger import Ledger
from pi_retype.runs.run import Status

FORMAT = 2
ID_PATTERN = re.compile(r"[a-z][0-9]{6}")


class NoRecord(Exception):
    """There is no readable record with that id."""


@dataclass(frozen=True)
class Summary:
    """A record's `run.json`."""

    id: str
    status: Status
    host: str
    cwd: str
    language: str
    title: str
    """The start of the stage, on one line."""
    started: float
    """Seconds since the epoch."""
    job: bool = False
    seconds: float = 0.0
    calls: int = 0
    tool_bytes: int = 0
    reply_bytes: int = 0
    error: str | None = None
    started_by: str | None = None
    """For a background command, the run of the stage that started it."""
    format: int = FORMAT


class Records:
    def __init__(self, agent_dir: Path) -> None:
        self.folder = agent_dir / "retype/runs"
        self._undone = agent_dir / "retype/undone"

    def ids(self) -> list[str]:
        try:
            return [name for name in os.listdir(self.folder) if ID_PATTERN.fullmatch(name)]
        except OSError:
            return []

    def summaries(self) -> list[Summary]:
        """The summaries of all readable records, oldest first."""
        found = []
        for id in self.ids():
            with contextlib.suppress(NoRecord):
                found.append(self.summary(id))
        return sorted(found, key=lambda summary: summary.started)

    def summary(self, id: str) -> Summary:
        try:
            # Check the lock before reading: a writer releases it only after storing the final status.
            is_open = _is_open(self._path(id))
            fields = json.loads(self.read(id, "run.json"))
            if (version := fields["format"]) > FORMAT:
                raise NoRecord(f"Run {id} has record format {version}. Upgrade Retype to read it.")
            if fields["status"] == "running" and not is_open:
                fields["status"] = "interrupted"
            return Summary(**{name: fields[name] for name in Summary.__dataclass_fields__ if name in fields})
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise NoRecord(f"No such run: {id}") from None

    def read(self, id: str, name: str) -> str:
        """One file of a record, or "" if the run had nothing to put in it."""
        try:
            return (self._path(id) / name).read_bytes().decode(errors="replace")
        except FileNotFoundError:
            return ""

    def transcript(self, id: str) -> dict[str, Any]:
        """What the model wrote and read: `code`, `texts` and `reply`, and the `diff` of its changes."""
        suffix = LANGUAGES[self.summary(id).language].suffixes[0]
        return {
            "code": self.read(id, f"stage{suffix}"),
            "texts": next(_json_lines(self.read(id, "texts.json") + "\n"), {}),
            "reply": self.read(id, "reply.txt"),
            "diff": "".join(change.unified for change in self.changes(id).done),
        }

    def recall(self, id: str) -> dict[str, Any]:
        """The transcript, the uncut `value`, `logs` and `calls`, and the `error` of a run that failed."""
        return {
            **self.transcript(id),
            "value": next(_json_lines(self.read(id, "value.json")), None),
            "logs": self.read(id, "logs.txt"),
            "calls": self.calls(id),
            **({"error": error} if (error := self.read(id, "error.txt")) else {}),
        }

    def calls(self, id: str) -> list[dict[str, Any]]:
        # A call's last line supersedes the one written when it started.
        latest = {call["index"]: call for call in _json_lines(self.read(id, "calls.jsonl"))}
        return [latest[index] for index in sorted(latest)]

    def changes(self, id: str) -> Ledger:
        text = self.read(id, "changes.jsonl")
        entries = list(_json_lines(text))
        if len(entries) < text.count("\n"):  # each entry builds on those before it
            raise NoRecord(f"The changes of run {id} are damaged.")
        return Ledger.from_entries(entries)

    def announce_undo(self, id: str, undo_id: str, verb: str, text: str) -> None:
        """Stores a notice for the conversation that run `id` belongs to, which may be in another process."""
        self._undone.mkdir(0o700, exist_ok=True)
        with open(self._undone / id, "a") as file:
            file.write(json.dumps({"id": undo_id, "verb": verb, "text": text}) + "\n")

    def announced_undos(self) -> list[str]:
        """The ids of the runs that were undone."""
        return os.listdir(self._undone) if self._undone.is_dir() else []

    def take_undos(self, id: str) -> list[dict[str, str]]:
        with contextlib.suppress(OSError):
            undos = list(_json_lines((self._undone / id).read_text()))
            (self._undone / id).unlink()
            return undos
        return []

    def prune(self, keep_days: int, only_in: Path | None = None) -> None:
        """Deletes older records: all of them, or those of runs in the folder `only_in`."""
        oldest = time.time() - keep_days * 86_400
        for id in self.ids():
            with contextlib.suppress(OSError, NoRecord):  # another process may be pruning too
                path = self._path(id)
                is_old = path.stat().st_mtime < oldest and not _is_open(path)
                if is_old and (only_in is None or self.summary(id).cwd == str(only_in)):
                    shutil.rmtree(path)
                    self.take_undos(id)

    def _path(self, id: str) -> Path:
        if not ID_PATTERN.fullmatch(id):
            raise NoRecord(f"No such run: {id[:40]}")
        return self.folder / id


def _json_lines(text: str) -> Iterator[Any]:
    for line in text.split("\n")[:-1]:  # a crash can leave the last one unfinished
        with contextlib.suppress(ValueError):  # a power cut can leave holes in a file
            yield json.loads(line)


def _is_open(folder: Path) -> bool:
    """Whether a live process is writing this record. The system drops the lock when it dies."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(handle)
    return False
