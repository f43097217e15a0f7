"""What a snapshot learns from git. These commands only read, and run no hook, filter or file monitor."""

import os
import subprocess
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from pi_retype.limits import SNAPSHOT_SECONDS

_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_ALLOW_PROTOCOL": ""}


@dataclass(frozen=True)
class Repository:
    git_dir: str
    head: str
    """The id of the current commit. Empty before the first commit."""
    branch: str
    """The current branch's ref. Empty if there is none."""
    refs: Mapping[str, str]
    """The commit of each branch and of the stash, by the ref's name."""
    index: bytes
    """The listing of what is staged."""
    index_version: tuple[int, ...] | None
    blobs: frozenset[str]
    """The ids in the index."""
    ignored: frozenset[str]
    """The absolute paths that git ignores. A folder's ends with a slash, and covers all that is in it."""


def find_top(folder: str) -> str | None:
    """The top of the work tree that `folder` is in."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def read_repository(top: str, earlier: Repository | None, meanwhile: Callable[[], None]) -> Repository | None:
    """The repository at `top`, which ends with a slash. None if git is missing or does not accept it.

    `earlier` is the last result for `top`. Its listing of the index is kept if that file has not changed.
    """
    version = _index_version(earlier.git_dir) if earlier else None
    same = earlier if earlier and version and version == earlier.index_version else None
    questions = [
        ("rev-parse", "--absolute-git-dir", "--revs-only", "HEAD"),
        ("for-each-ref", "--format=%(HEAD)%(refname) %(objectname)", "refs/heads", "refs/stash"),
        ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"),
        *([] if same else [("ls-files", "-z", "--stage")]),
    ]
    try:
        started = [_start("-C", top, "--git-dir=.git", "--work-tree=.", *each) for each in questions]
    except FileNotFoundError:
        return None
    try:
        meanwhile()
        place, ref_list, ignored, *index = (_output(process) for process in started)
    finally:
        for process in started:
            with process:
                process.kill()
    if any(process.returncode for process in started):
        return None
    git_dir, _, head = os.fsdecode(place).partition("\n")
    if earlier and git_dir != earlier.git_dir:
        return read_repository(top, None, lambda: None)
    listed = {top + path for path in os.fsdecode(ignored).split("\0") if path}
    # git also lists a folder that merely has nothing but ignored files in it, and then lists those too.
    parents = {os.path.dirname(path.rstrip("/")) + "/" for path in listed}
    head, rows = head.strip(), ref_list.decode(errors="replace").split("\n")[:-1]
    refs = dict(row[1:].split(" ") for row in rows)
    branch = next((row[1:].partition(" ")[0] for row in rows if row[0] == "*"), "")
    if same:
        return replace(same, head=head, branch=branch, refs=refs, ignored=frozenset(listed - parents))
    blobs = frozenset(entry[7:47] for entry in index[0].decode("latin-1").split("\0"))
    return Repository(git_dir, head, branch, refs, index[0], version, blobs, frozenset(listed - parents))


def _index_version(git_dir: str) -> tuple[int, ...] | None:
    try:
        facts = os.stat(f"{git_dir}/index")
    except OSError:  # nothing has been staged yet, or the repository is gone
        return None
    return facts.st_ino, facts.st_size, facts.st_ctime_ns


def read_blobs(git_dir: str, ids: Collection[str]) -> dict[str, bytes]:
    """Those of `ids` that the repository still has."""
    with _start(f"--git-dir={git_dir}", "cat-file", "--batch") as process:
        output = _output(process, "".join(f"{id}\n" for id in ids).encode())
    blobs, start = {}, 0
    while (end := output.find(b"\n", start)) >= 0:
        id, kind, *size = output[start:end].decode().split()
        start = end + 1
        if kind != "missing":
            blobs[id] = output[start : start + int(size[0])]
            start += int(size[0]) + 1
    return blobs


def _start(*arguments: str) -> subprocess.Popen[bytes]:
    env = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
    return subprocess.Popen(
        ["git", "-c", "core.fsmonitor=", *arguments],
        cwd="/",
        env=env | _READ_ONLY,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _output(process: subprocess.Popen[bytes], input: bytes = b"") -> bytes:
    try:
        return process.communicate(input, SNAPSHOT_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        raise TimeoutError("git is too slow here") from None
