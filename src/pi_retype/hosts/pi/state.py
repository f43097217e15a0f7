"""Keeps large values of `state` out of Pi's session, which Pi holds in memory and copies often.

They go into the record of the run that set them, and the session names that run.
"""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.run import Run

_FILE = "state.json"
_ENTRY_CHARS = 16 * 1024


class SessionState:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._reported: set[tuple[str, str]] = set()

    def entry_for(self, run: Run) -> dict[str, Any] | None:
        """What the session must hold of the run's changes to `state`, if it made any."""
        changes, removals = run.outcome.state_changes, run.outcome.state_removals
        if not changes and not removals:
            return None
        large = _large_values(changes)
        try:
            if large:
                (self._records.folder / run.id / _FILE).write_text(json.dumps(large))
        except OSError:
            large = {}  # the run has no record, so the session must hold everything
        return {
            "changes": {key: value for key, value in changes.items() if key not in large},
            "removals": [*removals],
            **({"stored": dict.fromkeys(large, run.id)} if large else {}),
        }

    def restore(self, values: Mapping[str, Any], stored: Mapping[str, str]) -> tuple[dict[str, Any], str]:
        """The whole `state`, and a note for the model if values are gone that it has not been told of."""
        files = {id: self._read(id) for id in set(stored.values())}
        found = {key: files[id][key] for key, id in stored.items() if key in files[id]}
        gone = {(key, id) for key, id in stored.items() if key not in found} - self._reported
        self._reported |= gone
        note = "".join(
            f"state.{key} is gone: it was kept in the record of run {id}, which is missing. Set it again.\n"
            for key, id in sorted(gone)
        )
        return {**values, **found}, note

    def _read(self, id: str) -> dict[str, Any]:
        with contextlib.suppress(NoRecord, OSError, ValueError):
            return dict(json.loads(self._records.read(id, _FILE)))
        return {}


def _large_values(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The values that do not fit into a session entry, which takes the smallest ones first."""
    sizes = {key: len(json.dumps(value)) for key, value in changes.items()}
    large, chars_left = {}, _ENTRY_CHARS
    for key in sorted(sizes, key=sizes.__getitem__):
        chars_left -= sizes[key]
        if chars_left < 0:
            large[key] = changes[key]
    return large
