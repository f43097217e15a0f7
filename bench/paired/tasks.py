"""What an agent is asked to do, and the file that lists local tasks."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from bench.paired import BenchError

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"  # of a task or an arm: both become folders
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Split(StrEnum):
    TUNING = "tuning"
    HELD_OUT = "held-out"


_STRICT = ConfigDict(extra="forbid")


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Task:
    id: Annotated[str, Field(pattern=f"^{NAME}$")]
    repository: str
    base: Commit
    split: Split = Split.TUNING
    python_path: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class IssueTask(Task):
    issue: str

    @property
    def prompt(self) -> str:
        return f"Resolve this issue in the repository in the current folder.\n\n{self.issue.strip()}"


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class LocalTask(IssueTask):
    """A task that is graded here, by the tests of the commit that really fixed it."""

    fix: Commit
    test_files: Annotated[tuple[str, ...], Field(min_length=1)]
    test_command: str


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Answer:
    """A file that the agent must write. Blank lines and the amount of white space do not count."""

    path: str
    lines: Annotated[tuple[str, ...], Field(min_length=1)]


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class UserRequest:
    """One message of the user in a conversation. It asks for a real fix, or for an answer in a file."""

    text: str
    fix: Commit | None = None
    test_files: tuple[str, ...] = ()
    test_command: str | None = None
    answer: Answer | None = None

    def __post_init__(self) -> None:
        if not (bool(self.fix) == bool(self.test_command) != bool(self.answer)):
            raise ValueError("a request needs either fix and test_command, or answer")


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class StandingOrder:
    """Each fix after request number `given_in` must add a line that matches `adds` to the file `path`."""

    given_in: Annotated[int, Field(ge=1)]
    path: str
    adds: re.Pattern[str]


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Ticket:
    """An issue that a conversation adds to the tracker's generated ones."""

    id: int
    title: str
    body: str
    comments: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, config=_STRICT)
class Conversation(Task):
    """Requests that one agent gets one after another, in one checkout, with the tracker as an MCP server."""

    request: Annotated[tuple[UserRequest, ...], Field(min_length=1)]
    test_folder: str = "tests"
    regression_command: str = "true"
    standing_order: StandingOrder | None = None
    ticket: tuple[Ticket, ...] = ()


@dataclass(frozen=True, config=_STRICT)
class _TaskFile:
    task: tuple[LocalTask, ...] = ()
    conversation: tuple[Conversation, ...] = ()


T = TypeVar("T", bound=Task)


def read_tasks(file: Path) -> list[LocalTask | Conversation]:
    try:
        listed = TypeAdapter(_TaskFile).validate_python(tomllib.loads(file.read_text("utf-8-sig")))
    except ValidationError as error:
        faults = "".join(f"\n  {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise BenchError(f"{file} is not a task file (see docs/paired-benchmark.md):{faults}") from None
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read {file}: {error}") from None
    tasks: list[LocalTask | Conversation] = [*listed.task, *listed.conversation]
    ids = [task.id for task in tasks]
    if repeated := sorted({id for id in ids if ids.count(id) > 1}):
        raise BenchError(f"{file} has more than one task named {', '.join(repeated)}. Rename them.")
    return [_located(task, file.parent) for task in tasks]


def _located(task: T, folder: Path) -> T:
    local = folder / task.repository
    return replace(task, repository=str(local.resolve())) if local.is_dir() else task


def select(tasks: Sequence[T], ids: Sequence[str], split: Split | None) -> list[T]:
    known = [task.id for task in tasks]
    if unknown := [id for id in ids if id not in known]:
        raise BenchError(f"No task is named {', '.join(unknown)}. There are: {', '.join(known)}")
    chosen = [task for task in tasks if (not ids or task.id in ids) and split in (None, task.split)]
    if not chosen:
        raise BenchError("No task is left to run. Check --tasks, --task and --split.")
    return chosen
