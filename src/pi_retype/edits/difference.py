"""Turns two snapshots into changes that can be undone, and names what the snapshots did not cover."""

import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pi_retype.edits.snapshot import FileStat, Snapshot, Snapshotter, folders_of
from pi_retype.runs.change import Change


@dataclass(frozen=True)
class Difference:
    changes: list[Change]
    unseen: list[str]
    """Paths that changed, or may have, while a snapshot did not cover them."""
    in_git: list[str]
    """What changed in `.git`, in words."""


_Pair = tuple[str, FileStat | None, FileStat | None]


def compare(snapshotter: Snapshotter, old: Snapshot, new: Snapshot, budget: int) -> Difference:
    """The changes hold at most `budget` bytes. Those that do not fit, or have no copy, are inexact."""
    pairs, unseen = _changed_paths(old, new)
    wanted: set[str] = set()
    for _, *entries in sorted(pairs, key=lambda pair: pair[1] is None):  # what could be lost comes first
        if (size := sum(entry.size for entry in entries if entry and entry.hash)) <= budget:
            budget -= size
            wanted.update(entry.hash for entry in entries if entry and entry.hash)
    texts = snapshotter.texts(wanted, old, {after.hash: (path, after) for path, _, after in pairs if after})
    changes = [_change(*pair, texts) for pair in pairs]

    # A new file may have been moved or copied here. If its source cannot be restored, it is the only copy.
    lost = {change.path for change in changes if not change.exact}.union(unseen)
    restorable = {entry.hash or entry.inode for path, entry in old.entries.items() if path not in lost}
    vanished = {old.entries[path].inode for path in lost if path in old.entries}
    sizes = {old.entries[path].size for path in lost if path in old.entries and path[-1] != "/"} - {0}
    for number, (_, before, after) in enumerate(pairs):
        is_unknown = after and not before and (after.hash or after.inode) not in restorable
        if (
            after
            and is_unknown
            and (old.predates(after.mtime) or after.inode in vanished or after.size in sizes)
        ):
            changes[number] = replace(changes[number], after="", exact=False)
    return Difference(changes, unseen, list(_changes_in_git(old, new)))


def _changed_paths(old: Snapshot, new: Snapshot) -> tuple[list[_Pair], list[str]]:
    """The changed paths that both snapshots cover, and the paths that only one of them covers."""
    pairs, unseen = [], []
    # Most commands make a cache, which may be a new folder that ignores its own content.
    around = {folder for path in new.unseen - old.unseen for folder in folders_of(path)}
    caches = {folder for folder in around if folder in new.entries and folder not in old.entries}
    for path in old.entries | new.entries:
        before, after = old.entries.get(path), new.entries.get(path)
        if before is after:
            continue
        if before and after and _is_same(before, after):
            if path[-1] == "/" and (path in new.unseen) != (path in old.unseen):
                unseen.append(path)
        elif (not before and old.hides(path)) or (not after and new.hides(path)):
            continue  # the folder that came into sight, or went out of it, is named instead
        elif path in caches or (path in new.unseen and not caches.isdisjoint(folders_of(path))):
            continue
        elif not (before and before.hash) and path in (old.unseen if before else new.unseen):
            unseen.append(path)
        else:
            pairs.append((path, before, after))
    return sorted(pairs, key=lambda pair: pair[0]), unseen


def _change(path: str, before: FileStat | None, after: FileStat | None, texts: dict[str, str]) -> Change:
    exact = path[-1] == "/" or all(entry.hash in texts for entry in (before, after) if entry)
    old, new = (entry and (texts.get(entry.hash, "") if exact else "") for entry in (before, after))
    modes = (before.mode if before else None, after.mode if after else None)
    return Change(path, old, new, exact, private=True, modes=modes)


def _changes_in_git(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for number, (top, before) in enumerate(old.repositories.items()):
        after, where = new.repositories.get(top), f" in {top}" if number else ""
        if not after:
            yield f"the repository{where}"
            continue
        for name, id in before.refs.items():
            # With the id, the user can get back a dropped stash or a deleted branch.
            if name not in after.refs or (name == "refs/stash" and after.refs[name] != id):
                yield f"{name}{where}, which was {id[:12]}"
        if before.head != after.head:
            start, end = (each.head[:8] or "no commit" for each in (before, after))
            yield f"HEAD{where}, which moved from {start} to {end}"
        elif before.branch != after.branch:
            yield f"the current branch{where}, which was {before.branch or 'none'}"
        elif before.index != after.index:
            yield f"what is staged{where} (`git reset` unstages)"


def _is_same(old: FileStat, new: FileStat) -> bool:
    if stat.S_ISDIR(old.mode) or (old.hash and new.hash):
        return (old.mode, old.hash) == (new.mode, new.hash)
    return old[:4] == new[:4]
