"""Grades local tasks and conversations: the fix commit's tests, run on a fresh checkout."""

from collections import Counter
from pathlib import Path

from bench.paired.repositories import Repositories, apply_patch, changes_since
from bench.paired.tasks import Answer, Conversation, LocalTask, StandingOrder, UserRequest
from bench.paired.workspace import workspace

TEST_SECONDS = 600


async def passes_tests(
    task: LocalTask, repositories: Repositories, *, commit: str, log: Path, patch: Path | None = None
) -> bool:
    with workspace(task) as space:
        await repositories.check_out(task, commit, space.checkout, history=False)
        if patch:
            await apply_patch(patch, space.checkout)
        await repositories.copy_files(task, task.fix, task.test_files, space.checkout)
        exit = await space.run(["sh", "-c", task.test_command], output=log, limit=TEST_SECONDS)
    return exit.status == 0


async def meets_request(
    task: Conversation, request: UserRequest, repositories: Repositories, *, patch: Path, log: Path
) -> bool:
    """Whether the request is met, and the base commit's own tests still pass. `patch` has all work so far."""
    with workspace(task) as space:
        await repositories.check_out(task, task.base, space.checkout, history=False)
        await apply_patch(patch, space.checkout, f"--exclude={task.test_folder}/*")
        if request.answer:
            return _has_answer(request.answer, space.checkout, log)
        assert request.fix and request.test_command
        exit = await space.run(["sh", "-c", task.regression_command], output=log, limit=TEST_SECONDS)
        if exit.status == 0:
            await repositories.copy_files(task, request.fix, request.test_files, space.checkout)
            exit = await space.run(["sh", "-ec", request.test_command], output=log, limit=TEST_SECONDS)
    return exit.status == 0


def lines_of(file: Path) -> list[str]:
    text = file.read_text("utf-8-sig", errors="replace") if file.is_file() else ""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _has_answer(answer: Answer, checkout: Path, log: Path) -> bool:
    found = lines_of(checkout / answer.path)
    log.write_text(f"expected {list(answer.lines)}\nfound    {found}\n", "utf-8")
    return found == list(answer.lines)


def keeps_order(order: StandingOrder, before: list[str], after: list[str]) -> bool:
    """`before` and `after` are the lines of the order's file, on either side of one request."""
    return any(order.adds.search(line) for line in Counter(after) - Counter(before))


async def find_flaw(task: LocalTask | Conversation, repositories: Repositories, logs: Path) -> str | None:
    """Why the task cannot tell a fix from no fix, if it cannot."""
    logs.mkdir(parents=True, exist_ok=True)
    if isinstance(task, Conversation):
        return await _find_flawed_request(task, repositories, logs)
    at_base, at_fix = logs / f"{task.id}.base.log", logs / f"{task.id}.fix.log"
    if await passes_tests(task, repositories, commit=task.base, log=at_base):
        return f"its tests pass without the fix, see {at_base}"
    if not await passes_tests(task, repositories, commit=task.fix, log=at_fix):
        return f"its tests fail with the fix, see {at_fix}"
    return None


async def _find_flawed_request(task: Conversation, repositories: Repositories, logs: Path) -> str | None:
    """Makes the real fixes one after another, and grades each request before and after its own."""
    with workspace(task) as space:
        await repositories.check_out(task, task.base, space.checkout, history=False)
        patch = space.folder / "patch.diff"
        patch.touch()
        for number, request in enumerate(task.request, 1):
            before, after = (logs / f"{task.id}.{number}.{side}.log" for side in ("base", "fix"))
            if await meets_request(task, request, repositories, patch=patch, log=before):
                return f"request {number} passes without its fix, see {before}"
            if request.fix:
                # Changelogs would clash, since the commits between the fixes are missing.
                await repositories.pick(task, request.fix, space.checkout, task.test_folder, "*.md", "*.rst")
            if request.answer:
                (space.checkout / request.answer.path).write_text("\n".join(request.answer.lines), "utf-8")
            patch.write_bytes(await changes_since(task.base, space.checkout))
            if not await meets_request(task, request, repositories, patch=patch, log=after):
                return f"request {number} fails with its fix, see {after}"
    return None
