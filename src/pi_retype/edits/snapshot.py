"""Takes snapshots of the work tree.

A snapshot holds each file's `stat` and the hash of its bytes. The bytes are borrowed from git where its
index has a blob with that hash, and are otherwise copied to a temporary file that has no name.
"""

import contextlib
import hashlib
import os
import re
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

from pi_retype import limits
from pi_retype.edits.repository import Repository, find_top, read_blobs, read_repository
from pi_retype.runs.change import BYTES

_IGNORED_WITHOUT_GIT = re.compile(r"node_modules|\.?venv|__pycache__|\.\w*cache|\.hg|\.svn|\.jj")


_Stat = tuple[int, int, int, int, int]
_stat_fields = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ino", "st_ctime_ns")


class FileStat(NamedTuple):
    mode: int
    size: int
    mtime: int
    inode: int
    ctime: int
    hash: str = ""
    """Git's id for the bytes. Empty for a folder, and for a file that is ignored, too large or unreadable."""


@dataclass
class Snapshot:
    """Paths are absolute, and a folder's ends with a slash."""

    started: int = field(default_factory=time.time_ns)
    entries: dict[str, FileStat] = field(default_factory=dict)
    unseen: set[str] = field(default_factory=set)
    """Ignored files, and folders that were not entered because they are ignored or unreadable."""
    repositories: dict[str, Repository] = field(default_factory=dict)

    def hides(self, path: str) -> bool:
        """Whether `path` is inside a folder that was not entered."""
        return not self.unseen.isdisjoint(folders_of(path[:-1]))

    def predates(self, nanoseconds: int) -> bool:
        """Whether a file's time is surely before the snapshot. File systems round times down."""
        return nanoseconds < self.started - (20_000_000 if nanoseconds % 10**9 else 2 * 10**9)


class Snapshotter:
    """Takes a conversation's snapshots, on one thread. Raises `OSError` if a snapshot fails."""

    def __init__(self, cwd: Path, store: Path, excluded: Sequence[Path]) -> None:
        self._cwd = cwd
        self._store = store
        self._excluded = {os.path.realpath(folder) + "/" for folder in excluded}
        self._last = Snapshot()
        self._copies: IO[bytes] | None = None
        self._copied: dict[str, tuple[int, int]] = {}
        """The offset and the size of each copy, by its hash."""
        self._is_full = False

    def close(self) -> None:
        if self._copies:
            self._copies.close()
        self._copies, self._copied, self._is_full = None, {}, False

    def drop_stale_copies(self) -> None:
        """Frees the copies that the last snapshot does not need. No earlier snapshot may be in use."""
        if self._copies and self._copies.tell() > limits.SNAPSHOT_COPIES_BYTES // 2:
            needed = {entry.hash for entry in self._last.entries.values()} & self._copied.keys()
            if sum(self._copied[hash][1] for hash in needed) < self._copies.tell() // 2:
                self.close()

    def take(self) -> Snapshot:
        cwd = os.path.join(os.path.realpath(self._cwd), "")
        snapshot = self._list(os.path.join(find_top(cwd) or cwd, ""))
        if cwd in snapshot.unseen or snapshot.hides(cwd):  # the repository above ignores this folder
            snapshot = self._list(cwd)
        if not snapshot.repositories and _bytes_in(snapshot) > limits.PLAIN_FOLDER_BYTES:
            raise OSError(
                f"the folder has over {limits.format_size(limits.PLAIN_FOLDER_BYTES)} and is not in git"
            )
        borrowed = set[str]().union(*(each.blobs for each in self._blob_sources(snapshot)))
        for path, entry in snapshot.entries.items():
            if entry.hash and (entry.hash in borrowed or entry.hash in self._copied or self._is_full):
                continue
            known = self._last.entries.get(path)
            if path[-1] != "/" and (path not in snapshot.unseen or (known and known.hash)):
                _check_time(snapshot)
                data = read_bytes(path, entry.mode, entry.size)
                snapshot.entries[path] = entry._replace(hash=(hash := "" if data is None else _hash_of(data)))
                if data is not None and hash not in borrowed and hash not in self._copied:
                    self._copy(hash, data)
        self._last = snapshot
        return snapshot

    def _list(self, top: str) -> Snapshot:
        """A file that has not changed since the last snapshot keeps its hash. The others have none."""
        snapshot, last = Snapshot(), self._last
        pending: list[tuple[str, Repository | None]] = [(top, None)]
        listed: dict[str, dict[str, _Stat]] = {}

        def list_ahead() -> None:
            """While git works out what is ignored, lists the folders that the last snapshot entered."""
            for path in last.entries if folder == top else ():
                if path[-1] == "/" and path not in last.unseen:
                    _check_time(snapshot)
                    with contextlib.suppress(OSError):
                        listed[path] = _list_folder(path)

        while pending:
            folder, repository = pending.pop()
            _check_time(snapshot)
            try:
                found = listed.pop(folder, None) or _list_folder(folder)
            except OSError:
                snapshot.unseen.add(folder)
                continue
            earlier = last.repositories.get(folder)
            if found.pop(".git", None) and (repository := read_repository(folder, earlier, list_ahead)):
                snapshot.repositories[folder] = repository
            for name, facts in found.items():
                is_folder = stat.S_ISDIR(mode := facts[0])
                path = f"{folder}{name}/" if is_folder else folder + name
                if path in self._excluded or not (is_folder or stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                    continue
                known = last.entries.get(path)
                is_same = known and known.hash and known[:5] == facts and last.predates(known.ctime)
                snapshot.entries[path] = known if known and is_same else FileStat(*facts)
                if path in repository.ignored if repository else _IGNORED_WITHOUT_GIT.fullmatch(name):
                    snapshot.unseen.add(path)
                elif is_folder:
                    pending.append((path, repository))
            in_git = top in snapshot.repositories
            if len(snapshot.entries) > (
                most := limits.SNAPSHOT_FILES if in_git else limits.PLAIN_FOLDER_FILES
            ):
                raise OSError(f"the folder has over {most:,} files{'' if in_git else ' and is not in git'}")
        if top in snapshot.unseen:
            raise OSError("the folder cannot be read")
        return snapshot

    def _blob_sources(self, snapshot: Snapshot) -> Iterator[Repository]:
        """The repositories whose blobs replace copies. Not a nested one: `rm -r` would delete its blobs."""
        for number, (top, repository) in enumerate(snapshot.repositories.items()):
            if number == 0 or not repository.git_dir.startswith(top):
                yield repository

    def _copy(self, hash: str, data: bytes) -> None:
        if not self._copies:
            self._store.mkdir(0o700, parents=True, exist_ok=True)
            self._copies = tempfile.TemporaryFile(dir=self._store, buffering=0)  # noqa: SIM115
        offset = self._copies.tell()
        if offset + len(data) <= limits.SNAPSHOT_COPIES_BYTES and self._copies.write(data) == len(data):
            self._copied[hash] = offset, len(data)
        else:
            self._is_full = True

    def texts(
        self, hashes: set[str], old: Snapshot, on_disk: dict[str, tuple[str, FileStat]]
    ) -> dict[str, str]:
        """The texts with these hashes. Each is checked against its hash, wherever it comes from."""
        texts: dict[str, str] = {}

        def accept(hash: str, data: bytes | None) -> None:
            if data is not None and _hash_of(data) == hash:
                texts[hash] = data.decode(errors=BYTES)

        for hash in hashes:
            if self._copies and hash in self._copied:
                offset, size = self._copied[hash]
                accept(hash, os.pread(self._copies.fileno(), size, offset))
            elif hash in on_disk:
                path, entry = on_disk[hash]
                accept(hash, read_bytes(path, entry.mode, entry.size))
        for repository in self._blob_sources(old):
            if (missing := hashes - texts.keys()) and (held := missing & repository.blobs):
                for hash, data in read_blobs(repository.git_dir, held).items():
                    accept(hash, data)
        return texts


def folders_of(path: str) -> Iterator[str]:
    """The folders that hold `path`, and `path` itself if it is one."""
    return (path[: end + 1] for end, letter in enumerate(path) if letter == "/")


def read_bytes(path: str, mode: int, size: int) -> bytes | None:
    """A file's content or a link's target. None if it is too large, cannot be read or has not that size."""
    with contextlib.suppress(OSError):
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISREG(mode) and size <= limits.SNAPSHOT_FILE_BYTES:
            file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # the file may have become a pipe just now
            try:
                data = os.read(file, size + 1)
                return data if len(data) == size else None  # another size means a write is under way
            finally:
                os.close(file)
    return None


def _list_folder(folder: str) -> dict[str, _Stat]:
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            try:
                found[entry.name] = _stat_fields(entry.stat(follow_symlinks=False))
            except FileNotFoundError:  # the file was deleted just now
                continue
    return found


def _bytes_in(snapshot: Snapshot) -> int:
    return sum(entry.size for entry in snapshot.entries.values() if entry.size <= limits.SNAPSHOT_FILE_BYTES)


def _hash_of(data: bytes) -> str:
    hash = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    hash.update(data)
    return hash.hexdigest()


def _check_time(snapshot: Snapshot) -> None:
    if time.time_ns() - snapshot.started > limits.SNAPSHOT_SECONDS * 10**9:
        raise TimeoutError(f"a snapshot takes over {limits.SNAPSHOT_SECONDS} s")
