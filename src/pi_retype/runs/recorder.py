"""Writes one run's record as the run goes. If the disk fails, the record is dropped and the run goes on."""

import contextlib
import fcntl
import json
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from pi_retype.runs.call import Call
from pi_retype.runs.records import Records, Summary
from pi_retype.runs.run import Run

_LETTERS = "abcdefghjkmnpqrstuvwxyz"


def _new_id() -> str:
    # A letter and six digits: three tokens, and never mistaken for a number.
    letter, digits = divmod(int.from_bytes(os.urandom(8)), 10**6)
    return f"{_LETTERS[letter % len(_LETTERS)]}{digits:06}"


class Recorder:
    def __init__(self, records: Records, on_failure: Callable[[str], None]) -> None:
        self._parent = records.folder
        self._on_failure = on_failure
        self._folder: Path | None = None
        self._files: dict[str, BinaryIO] = {}
        self._to_close = contextlib.ExitStack()
        self.intact = True
        self.id = _new_id()
        while os.path.exists(self._parent / self.id):
            self.id = _new_id()
        try:
            self._parent.mkdir(0o700, parents=True, exist_ok=True)
            (self._parent / self.id).mkdir(0o700)
            self._folder = self._parent / self.id
            lock = os.open(self._folder, os.O_RDONLY)
            self._to_close.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            self._give_up(error)

    def open(self, run: Run, host: str, cwd: Path) -> None:
        about = (host, str(cwd), run.language.name, run.title, time.time())
        self._summary = Summary(run.id, "running", *about, started_by=run.started_by)
        self._suffix = run.language.suffixes[0]
        run.printed.store = lambda chunk: self._write("logs.txt", chunk)
        run.changes.store = lambda entry: self._write("changes.jsonl", json.dumps(entry) + "\n")
        self.rewrite("run.json", json.dumps(vars(self._summary)) + "\n")
        self._write(f"stage{self._suffix}", run.code)
        if run.texts:
            self._write("texts.json", json.dumps(run.texts))

    def add_code(self, code: str, runtime: str) -> None:
        """`code` is the stage as it runs, after the rules and the interceptor."""
        self._write(f"ran{self._suffix}", code)
        self._write("runtime.txt", runtime + "\n")

    def add_call(self, call: Call) -> None:
        self._write("calls.jsonl", json.dumps(call.to_json(), default=str) + "\n")

    def add_outcome(self, run: Run) -> None:
        """Call this before rendering the reply, which offers `recall` only if the record is `intact`."""
        run.printed.close()
        if run.outcome.has_value:
            self._write("value.json", json.dumps(run.outcome.value) + "\n")
        if run.outcome.failures:
            self._write("error.txt", "\n".join(failure.message for failure in run.outcome.failures))

    def close(self, run: Run, reply: str) -> None:
        outcome = run.outcome
        self._summary = replace(
            self._summary,
            status=run.status,
            job=run.is_job,
            seconds=round(run.seconds, 3),
            calls=sum(not call.inner for call in run.calls),
            tool_bytes=sum(call.size for call in run.calls),
            reply_bytes=len(reply.encode(errors="replace")),
            error=outcome.failures[0].message[:2000] if outcome.failures else None,
        )
        self._write("reply.txt", reply)
        self.rewrite("run.json", json.dumps(vars(self._summary)) + "\n")
        self._release()

    def rewrite(self, name: str, content: str) -> None:
        """Replaces one file, so that a reader finds the old content or the new, and never a part."""
        if self._folder:
            try:
                with _open_private(self._folder / "new") as file:
                    file.write(_encoded(content))
                os.replace(self._folder / "new", self._folder / name)
            except OSError as error:
                self._give_up(error)

    def _write(self, name: str, content: str | bytes) -> None:
        if self._folder:
            try:
                if name not in self._files:
                    self._files[name] = self._to_close.enter_context(_open_private(self._folder / name))
                self._files[name].write(_encoded(content))
                self._files[name].flush()
            except OSError as error:
                self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.intact = False
        if self._folder:  # part of a record would look like a crash, and `recall` would give it as complete
            shutil.rmtree(self._folder, ignore_errors=True)
        self._release()
        self._on_failure(
            f"Runs are not being recorded in {self._parent}: {error.strerror}. Stages still run."
        )

    def _release(self) -> None:
        self._folder = None
        with contextlib.suppress(OSError):  # a network disk reports a failed write when the file is closed
            self._to_close.close()


def _open_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=partial(os.open, mode=0o600))


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content
