"""What one run has changed, file by file.

A change is entered before its write and again after it, so that a crash leaves what `undo` needs. Each entry
is a line of the record, in which a text is stored as its difference from the file's previous text.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

from pi_retype.runs.change import Change, shared_ends

Step = Literal["begun", "done", "dropped"]
_Delta = tuple[int, str, int]
"""The characters kept at the start, the new middle, and the characters kept at the end."""


class Ledger:
    def __init__(self) -> None:
        self.store: Callable[[dict[str, Any]], None] = lambda entry: None
        self.unsettled: dict[str, Change] = {}
        """Writes that began and may or may not have happened."""
        self._done: dict[str, Change] = {}
        self._latest: dict[str, str] = {}

    def __bool__(self) -> bool:
        """Whether the run wrote at all, even if it then took that back."""
        return bool(self._done or self.unsettled)

    @property
    def done(self) -> list[Change]:
        """The net change to each file, in the order of their first writes."""
        return [change for change in self._done.values() if change.before != change.after or not change.exact]

    @property
    def attempted(self) -> list[Change]:
        """The net changes, as if the unsettled writes had happened."""
        unsettled = {path: _joined(self._done.get(path), change) for path, change in self.unsettled.items()}
        return list(({change.path: change for change in self.done} | unsettled).values())

    def enter(self, step: Step, change: Change) -> None:
        before = self._delta(change.path, change.before)
        after = self._delta(change.path, change.after)
        self.store(
            {"step": step, "path": change.path, "before": before, "after": after, "exact": change.exact}
        )
        self._apply(step, change)

    @classmethod
    def from_entries(cls, entries: Iterable[Mapping[str, Any]]) -> Self:
        ledger = cls()
        for entry in entries:
            path = entry["path"]
            before, after = ledger._text(path, entry["before"]), ledger._text(path, entry["after"])
            ledger._apply(entry["step"], Change(path, before, after, entry["exact"]))
        return ledger

    def _apply(self, step: Step, change: Change) -> None:
        self.unsettled.pop(change.path, None)
        if step == "begun":
            self.unsettled[change.path] = change
        elif step == "done":
            self._done[change.path] = _joined(self._done.get(change.path), change)

    def _delta(self, path: str, text: str | None) -> _Delta | None:
        if text is None:
            return None
        start, end = shared_ends(self._latest.get(path, ""), text)
        self._latest[path] = text
        return start, text[start : len(text) - end], end

    def _text(self, path: str, delta: _Delta | None) -> str | None:
        if delta is None:
            return None
        (start, middle, end), latest = delta, self._latest.get(path, "")
        self._latest[path] = latest[:start] + middle + latest[len(latest) - end :]
        return self._latest[path]


def _joined(first: Change | None, second: Change) -> Change:
    if first is None:
        return second
    mixed = first.mixed or first.after != second.before
    return Change(first.path, first.before, second.after, first.exact and second.exact, mixed)
