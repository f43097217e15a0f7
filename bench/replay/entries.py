"""Reads the entries of a session's current branch from a file in any of Pi's formats."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.replay import BadSession

_WHERE = "Pi keeps its sessions in ~/.pi/agent/sessions, as .jsonl files."


@dataclass(frozen=True)
class Branch:
    cwd: str
    entries: list[dict[str, Any]]
    """Each has an `id`, and a compaction has a `firstKeptEntryId`, as in Pi's current format."""
    broken_lines: int
    entries_elsewhere: int


def read_branch(file: Path) -> Branch:
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadSession(f"Cannot read {file}: {error.strerror}. {_WHERE}") from None
    found = [entry for line in text.split("\n") for entry in _entries_in(line.strip())]
    entries = [entry for entry in found if entry]
    if not entries or entries[0]["type"] != "session":
        raise BadSession(f"{file} is not a Pi session: it does not start with a session header. {_WHERE}")

    places: dict[str, int] = {}
    parents: list[int] = []
    for place, entry in enumerate(entries):
        entry["id"] = str(entry.get("id", f"x{place:06}"))
        if isinstance(kept := entry.get("firstKeptEntryIndex"), int):
            entry["firstKeptEntryId"] = f"x{kept:06}"
        # The first format has no parents, and a broken line takes a parent away: then the file's order holds.
        parent = entry.get("parentId", "")
        parents.append(0 if parent is None else places.get(str(parent), place - 1))
        places[entry["id"]] = place

    branch, place = [], len(entries) - 1
    while place > 0:
        branch.append(entries[place])
        place = parents[place]
    elsewhere = len(entries) - 1 - len(branch)
    return Branch(str(entries[0].get("cwd", "")), branch[::-1], len(found) - len(entries), elsewhere)


def _entries_in(line: str) -> Iterator[dict[str, Any] | None]:
    """None for what is no entry. A line holds two if Pi appended to a file that lacked its last newline."""
    while line:
        try:
            entry, end = json.JSONDecoder().raw_decode(line)
        except (ValueError, RecursionError):
            entry, end = None, len(line)
        if not isinstance(entry, dict) or "type" not in entry:
            yield None
            return
        yield entry
        line = line[end:].lstrip()
