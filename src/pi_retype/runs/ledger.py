"""What one run has changed, file by file, and what it may have changed out of sight.

A tool's change is entered before its write and again after it, so that a crash leaves what `undo` needs. Each
entry is a line of the record, in which a text is stored as its difference from the file's previous text.
"""

import base64
import contextlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal, Self

from pi_retype.runs.change import BYTES, Change, shared_ends

Step = Literal["begun", "done", "dropped"]
PartKind = Literal["work", "undo", "redo"]
_Delta = tuple[int, str | dict[str, str], int]
"""The characters kept at the start, the new middle, and the characters kept at the end."""


@dataclass
class Part:
    """A stretch of a run that is undone as one: an undo, or the work before or after one."""

    kind: PartKind = "work"
    by_user: bool = False
    at: float = 0.0
    """When this part last changed something, in seconds since the epoch."""
    changes: dict[str, tuple[float, Change]] = field(default_factory=dict)
    """The net change to each path, and when the path was last written."""
    unsettled: dict[str, Change] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)
    """What may have changed without being entered, in words, each under a key."""
    ran_commands: bool = False
    undoes: Sequence[str] = ()
    """For an undo, the keys of the parts that it took back."""

    @property
    def has_effect(self) -> bool:
        files = (change for _, change in self.changes.values() if not change.is_empty)
        return bool(self.gaps or self.unsettled or any(files))


class Ledger:
    def __init__(self) -> None:
        self.store: Callable[[dict[str, Any]], None] = lambda entry: None
        self.on_change: Callable[[Step, Change], None] | None = None
        self.unsettled: dict[str, Change] = {}
        """Writes that began and may or may not have happened."""
        self.parts = [Part()]
        self.edits: dict[str, Change] = {}
        """Each file's net change from its first edit to its last, in texts that hooks have seen."""
        self.outdated: set[str] = set()
        """The files that a command, or its undo, has changed since their last edit."""
        self.last_seen: dict[str, str | None] = {}
        """For each file that has changed since the stage last looked at it, the text that it had then."""
        self._done: dict[str, Change] = {}
        self._latest: dict[str, str] = {}

    def __bool__(self) -> bool:
        """Whether the run wrote at all, even if it then took that back."""
        return bool(self._done or self.unsettled)

    @property
    def net(self) -> list[Change]:
        """The net change to each file, in the order of their first writes. Only for the user's eyes."""
        return [change for change in self._done.values() if not (change.is_empty or change.is_folder)]

    @property
    def done(self) -> list[Change]:
        """`net`, without the texts that no hook has seen."""
        return [change.for_model() for change in self.net]

    def enter(self, step: Step, change: Change) -> None:
        at, before = time.time(), self._delta(change.path, change.before)
        after = self._delta(change.path, change.after)
        entry = {"step": step, "path": change.path, "before": before, "after": after, "exact": change.exact}
        extras = {"private": change.private, "modes": any(change.modes) and change.modes, "at": at}
        self.store(entry | {name: value for name, value in extras.items() if value})
        self._apply(step, change, at)
        if self.on_change:
            self.on_change(step, change)

    def open_gap(self, key: str, text: str) -> None:
        self._mark(step="gap", key=key, text=text)

    def close_gaps(self, keys: Sequence[str]) -> None:
        self._mark(step="seen", keys=keys)

    def begin_undo(self, kind: PartKind, *, by_user: bool = False) -> None:
        self._mark(step="undo", kind=kind, by_user=by_user)

    def end_undo(self, undoes: Sequence[str]) -> None:
        self._mark(step="undone", undoes=undoes)

    @classmethod
    def from_entries(cls, entries: Iterable[Mapping[str, Any]]) -> Self:
        ledger = cls()
        for entry in entries:
            if (path := entry.get("path")) is None:
                ledger._apply_mark(entry)
                continue
            before, after = ledger._text(path, entry["before"]), ledger._text(path, entry["after"])
            old_mode, new_mode = entry.get("modes", (None, None))
            private = entry.get("private", False)
            change = Change(path, before, after, entry["exact"], private=private, modes=(old_mode, new_mode))
            ledger._apply(entry["step"], change, entry.get("at", 0.0))
        return ledger

    def _apply(self, step: Step, change: Change, at: float) -> None:
        path, part = change.path, self.parts[-1]
        if self.unsettled.pop(path, None):
            for each in self.parts:
                each.unsettled.pop(path, None)
        if step == "begun":
            self.unsettled[path] = part.unsettled[path] = change
        elif step == "done":
            self._done[path] = self._done[path].then(change) if path in self._done else change
            part.changes[path] = at, part.changes[path][1].then(change) if path in part.changes else change
            self.last_seen.setdefault(path, change.before)
            if change.private:
                self.outdated.add(path)
            else:
                self.outdated.discard(path)
                self.edits[path] = self.edits[path].then(change) if path in self.edits else change
        part.at = at

    def _mark(self, **entry: Any) -> None:
        entry["at"] = time.time()
        self.store(entry)
        self._apply_mark(entry)

    def _apply_mark(self, entry: Mapping[str, Any]) -> None:
        part = self.parts[-1]
        match entry["step"]:
            case "gap":
                part.gaps[entry["key"]], part.ran_commands, part.at = entry["text"], True, entry["at"]
            case "seen":
                for each, key in product(self.parts, entry["keys"]):
                    each.gaps.pop(key, None)
            case "undo":
                self.parts.append(Part(entry["kind"], entry["by_user"], entry["at"]))
            case "undone":
                part.undoes = entry["undoes"]
                self.parts.append(Part(at=entry["at"]))

    def _delta(self, path: str, text: str | None) -> _Delta | None:
        if text is None:
            return None
        start, end = shared_ends(self._latest.get(path, ""), text)
        self._latest[path] = text
        return start, _packed(text[start : len(text) - end]), end

    def _text(self, path: str, delta: _Delta | None) -> str | None:
        if delta is None:
            return None
        (start, middle, end), latest = delta, self._latest.get(path, "")
        if not isinstance(middle, str):
            middle = base64.b64decode(middle["base64"]).decode(errors=BYTES)
        self._latest[path] = latest[:start] + middle + latest[len(latest) - end :]
        return self._latest[path]


def _packed(text: str) -> str | dict[str, str]:
    """JSON takes six characters for most bytes of a binary file, and base64 takes less than two."""
    with contextlib.suppress(UnicodeEncodeError):  # a stage can write half of a character
        if "\0" in text and (data := text.encode(errors=BYTES)).decode(errors=BYTES) == text:
            return {"base64": base64.b64encode(data).decode()}
    return text
