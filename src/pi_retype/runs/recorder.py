"""Writes one run's record as the run goes. A disk that fails costs the record, never the run."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pi_retype.runs.call import Call
from pi_retype.runs.records import FORMAT, Records, Summary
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
        self._folder: int | None = None
        self._files: dict[str, int] = {}
        self.id = _new_id()
        self.intact = True
        try:
            self._claim_folder()
        except OSError as error:
            self._give_up(error)

    def _claim_folder(self) -> None:
        while self._folder is None:
            try:
                os.mkdir(self._parent / self.id, 0o700)
            except FileExistsError:
                self.id = _new_id()
            except FileNotFoundError:
                self._parent.mkdir(0o700, parents=True, exist_ok=True)
            else:
                self._folder = os.open(self._parent / self.id, os.O_RDONLY)
                fcntl.flock(self._folder, fcntl.LOCK_EX)

    def open(self, run: Run, host: str, cwd: Path) -> None:
        about = (host, str(cwd), run.language.name, run.title, time.time())
        self._summary = Summary(run.id, "running", *about, started_by=run.started_by)
        self._suffix = run.language.suffixes[0]
        run.printed.store = lambda chunk: self._write("logs.txt", chunk)
        run.changes.store = lambda entry: self._write("changes.jsonl", json.dumps(entry) + "\n")
        self._replace("run.json", self._summary_json())
        self._write(f"stage{self._suffix}", run.code)
        if run.texts:
            self._write("texts.json", json.dumps(run.texts))

    def add_code(self, code: str, runtime: str) -> None:
        """The code as it runs, after policy."""
        self._write(f"ran{self._suffix}", code)
        self._write("runtime.txt", runtime + "\n")

    def add_call(self, call: Call) -> None:
        self._write("calls.jsonl", json.dumps(call.to_json(), default=str) + "\n")

    def add_outcome(self, run: Run) -> None:
        """Comes before the reply, which may point to the record only if all of this was written."""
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
            reply_bytes=len(reply.encode()),
            error=outcome.failures[0].message[:2000] if outcome.failures else None,
        )
        self._write("reply.txt", reply)
        self._replace("run.json", self._summary_json())
        self._let_go()

    def replace_logs(self, text: str) -> None:
        self._replace("logs.txt", text)

    def _replace(self, name: str, content: str) -> None:
        """A reader finds the old content or the new, never a part."""
        self._write(f"{name}.new", content)
        if self._folder is not None:
            try:
                os.replace(f"{name}.new", name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
                if name in self._files:
                    os.close(self._files.pop(name))
                self._files[name] = self._files.pop(f"{name}.new")
            except OSError as error:
                self._give_up(error)

    def _summary_json(self) -> str:
        return json.dumps({"format": FORMAT, **vars(self._summary)}) + "\n"

    def _write(self, name: str, content: str | bytes) -> None:
        if self._folder is None:
            return
        data = memoryview(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        try:
            if name not in self._files:
                self._files[name] = os.open(name, os.O_WRONLY | os.O_CREAT, 0o600, dir_fd=self._folder)
            while data:
                data = data[os.write(self._files[name], data) :]
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.intact = False
        if self._folder is not None:
            # Part of a record would read as a crash, and `recall` would pass it off as whole.
            with contextlib.suppress(OSError):
                for name in self._files:
                    os.unlink(name, dir_fd=self._folder)
                os.rmdir(self._parent / self.id)
        self._let_go()
        self._on_failure(
            f"Runs are not being recorded in {self._parent}: {error.strerror}. Stages still run."
        )

    def _let_go(self) -> None:
        while self._files:
            with contextlib.suppress(OSError):  # a network disk reports a failed write here
                os.close(self._files.popitem()[1])
        if self._folder is not None:
            os.close(self._folder)
            self._folder = None
