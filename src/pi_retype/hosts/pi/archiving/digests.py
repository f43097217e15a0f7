"""Gathers the digests of a branch's runs: from their records, or from the session where a record is gone."""

import asyncio
import contextlib
from pathlib import Path

from pi_retype.archive.digest import Digest, Exchange, digest
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.branch import Branch, SessionRun
from pi_retype.hosts.pi.session import changed_files, transcript_of
from pi_retype.runs.records import NoRecord, Records
from pi_retype.settings import read_small_file


class Digests:
    def __init__(self, records: Records, cwd: Path) -> None:
        self._records = records
        self._cwd = cwd
        self._cache: dict[tuple[str, int], Digest] = {}

    async def of(self, branch: Branch, hidden: set[str]) -> dict[str, Digest]:
        """`hidden` are messages that another extension has changed, as by redacting. They are not quoted."""
        hidden |= branch.marked("hidden")
        hidden_calls = {
            call["id"] for id in hidden & branch.messages.keys() for call in branch.messages[id].calls
        }
        digests = {}
        for id, run in list(branch.runs.items()):
            is_hidden = any(each.id in hidden or each.call.get("id") in hidden_calls for each in run.replies)
            key = id, -1 if is_hidden else len(run.replies)
            if key not in self._cache:
                seen = Exchange("", "") if is_hidden else _seen(id, branch)
                self._cache[key] = await asyncio.to_thread(self._digest, id, run, seen)
            digests[id] = self._cache[key]
        return digests

    def _digest(self, id: str, run: SessionRun, seen: Exchange) -> Digest:
        try:
            self._records.summary(id)
            calls, changes = self._records.calls(id), self._records.changes(id).done
        except (NoRecord, OSError):
            calls, changes = _calls_in_view(run), []
        return digest(id, seen, calls, changes, str(self._cwd), self._text_of)

    def _text_of(self, path: str) -> str:
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            return read_small_file(self._cwd / Path(path).expanduser())
        return ""


def _seen(id: str, branch: Branch) -> Exchange:
    run = branch.runs[id]
    # A background command is a run of its own, whose text is in the stage that started it.
    starters = (each for each in branch.runs.values() if id in each.view.get("started", ()))
    stage = transcript_of(run if run.arguments else next(starters, run))
    written = "\n".join([stage["code"], *map(str, stage["texts"].values())])
    return Exchange(written, transcript_of(run)["reply"])


def _calls_in_view(run: SessionRun) -> list[Json]:
    """The calls that were drawn, and a write for each changed file, in the form that a record gives."""
    calls = []
    for call in run.view.get("calls", ()):
        # Count `src.show` as a plain read, since the stored view lacks the lines that it showed.
        name = "read" if call["name"] == "src.show" else call["name"]
        key = {"bash": "command", "read": "path", "edit": "path", "write": "path"}.get(name, "about")
        calls.append({**call, "name": name, "args": {key: call["target"]}, "text": call.get("output", "")})
    paths = [file["path"] for file in changed_files(run)]
    return calls + [{"name": "write", "args": {"path": path}, "status": "ok"} for path in paths]
