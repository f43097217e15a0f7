"""Grades local tasks: the fix commit's test files, run on a fresh checkout."""

from pathlib import Path

from bench.paired.repositories import Repositories, apply_patch
from bench.paired.tasks import LocalTask
from bench.paired.workspace import workspace

TEST_SECONDS = 600


async def passes_tests(
    task: LocalTask, repositories: Repositories, *, commit: str, log: Path, patch: Path | None = None
) -> bool:
    with workspace(task) as space:
        await repositories.check_out(task, commit, space.checkout)
        if patch:
            await apply_patch(patch, space.checkout)
        await repositories.copy_files(task, task.fix, task.test_files, space.checkout)
        exit = await space.run(["sh", "-c", task.test_command], output=log, limit=TEST_SECONDS)
    return exit.status == 0


async def find_flaw(task: LocalTask, repositories: Repositories, logs: Path) -> str | None:
    """Why the task cannot tell a fix from no fix, if it cannot."""
    logs.mkdir(parents=True, exist_ok=True)
    at_base, at_fix = logs / f"{task.id}.base.log", logs / f"{task.id}.fix.log"
    if await passes_tests(task, repositories, commit=task.base, log=at_base):
        return f"its tests pass without the fix, see {at_base}"
    if not await passes_tests(task, repositories, commit=task.fix, log=at_fix):
        return f"its tests fail with the fix, see {at_fix}"
    return None
