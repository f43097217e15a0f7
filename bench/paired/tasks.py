"""What an agent is asked to do, and the file that lists local tasks."""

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


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Task:
    id: Annotated[str, Field(pattern=f"^{NAME}$")]
    repository: str
    base: Commit
    issue: str
    split: Split = Split.TUNING
    python_path: tuple[str, ...] = ()

    @property
    def prompt(self) -> str:
        return f"Resolve this issue in the repository in the current folder.\n\n{self.issue.strip()}"


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class LocalTask(Task):
    """A task that is graded here, by the tests of the commit that really fixed it."""

    fix: Commit
    test_files: Annotated[tuple[str, ...], Field(min_length=1)]
    test_command: str


@dataclass(frozen=True, config=ConfigDict(extra="forbid"))
class _TaskFile:
    task: list[LocalTask]


def read_tasks(file: Path) -> list[LocalTask]:
    try:
        tasks = TypeAdapter(_TaskFile).validate_python(tomllib.loads(file.read_text("utf-8-sig"))).task
    except ValidationError as error:
        faults = "".join(f"\n  {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise BenchError(f"{file} is not a task file (see docs/paired-benchmark.md):{faults}") from None
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read {file}: {error}") from None
    ids = [task.id for task in tasks]
    if repeated := sorted({id for id in ids if ids.count(id) > 1}):
        raise BenchError(f"{file} has more than one task named {', '.join(repeated)}. Rename them.")
    return [_located(task, file.parent) for task in tasks]


def _located(task: LocalTask, folder: Path) -> LocalTask:
    local = folder / task.repository
    return replace(task, repository=str(local.resolve())) if local.is_dir() else task


T = TypeVar("T", bound=Task)


def select(tasks: Sequence[T], ids: Sequence[str], split: Split | None) -> list[T]:
    known = [task.id for task in tasks]
    if unknown := [id for id in ids if id not in known]:
        raise BenchError(f"No task is named {', '.join(unknown)}. There are: {', '.join(known)}")
    chosen = [task for task in tasks if (not ids or task.id in ids) and split in (None, task.split)]
    if not chosen:
        raise BenchError("No task is left to run. Check --tasks, --task and --split.")
    return chosen
