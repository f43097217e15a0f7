"""Fetches the tasks' commits once, and makes checkouts that know nothing of later history."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from filelock import AsyncFileLock

from bench.paired import BenchError
from bench.paired.tasks import Task
from pi_retype.worker.processes import ProcessGroup


def _without_user_settings() -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


async def _git(folder: Path, *arguments: str | Path, env: dict[str, str] | None = None) -> bytes:
    """By default the user's git settings are off: they could change line endings or a patch's format."""
    if env is None:
        env = _without_user_settings()
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        argv = ["git", *map(str, arguments)]
        git = ProcessGroup(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        try:
            status = await git.wait()
        finally:
            git.kill()
        output.seek(0)
        errors.seek(0)
        if status:
            raise BenchError(f"{' '.join(argv)} failed: {errors.read().decode(errors='replace').strip()}")
        return output.read()


class Repositories:
    """A folder of bare repositories, with a ref for each commit that was asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    async def _holding(self, repository: str, commit: str) -> Path:
        digest = hashlib.sha256(repository.encode()).hexdigest()[:8]
        bare = self._folder / f"{Path(repository).stem}-{digest}"
        ref = f"refs/commits/{commit}"
        bare.mkdir(parents=True, exist_ok=True)
        # Other runs of the benchmark may be using the same folder.
        async with AsyncFileLock(bare / "fetch.lock"):
            if not (bare / "HEAD").exists():
                await _git(bare, "init", "--bare")
            if not await _git(bare, "for-each-ref", ref):
                # Here the user's settings apply, for their proxies, credentials and mirrors.
                await _git(
                    bare, "fetch", "--no-tags", "--", repository, f"{commit}:{ref}", env={**os.environ}
                )
        return bare

    async def check_out(self, task: Task, commit: str, folder: Path, *, history: bool = True) -> None:
        """A fetch copies only what the commit reaches. A clone would bring the fix's objects along."""
        folder.mkdir(parents=True, exist_ok=True)
        await _git(folder, "init", "--initial-branch=main")
        await self._fetch(task, commit, folder, *([] if history else ["--depth=1"]))
        await _git(folder, "reset", "--hard", commit)

    async def copy_files(self, task: Task, commit: str, files: tuple[str, ...], checkout: Path) -> None:
        if files:
            await self._fetch(task, commit, checkout, "--depth=1")
            await _git(checkout, "checkout", commit, "--", *files)

    async def pick(self, task: Task, commit: str, checkout: Path, *left_out: str) -> None:
        """Makes the commit's change in a checkout that may lack the commits before it."""
        await self._fetch(task, commit, checkout, "--depth=2")
        paths = [f":(exclude){path}" for path in left_out]
        patch = checkout / ".git/pick.diff"
        patch.write_bytes(await _git(checkout, "diff", "--binary", f"{commit}^", commit, "--", *paths))
        await _git(checkout, "apply", "--3way", patch)

    async def _fetch(self, task: Task, commit: str, checkout: Path, *flags: str) -> None:
        bare = await self._holding(task.repository, commit)
        await _git(
            checkout, "fetch", "--no-tags", "--no-write-fetch-head", *flags, bare, f"refs/commits/{commit}"
        )


async def snapshot(base: str, checkout: Path) -> str:
    """The id of a tree with the checkout's files. The agent's own index is left as it is."""
    with tempfile.TemporaryDirectory() as folder:
        env = {**_without_user_settings(), "GIT_INDEX_FILE": f"{folder}/index"}
        await _git(checkout, "read-tree", base, env=env)
        await _git(checkout, "add", "--all", env=env)
        return (await _git(checkout, "write-tree", env=env)).decode().strip()


async def changes_since(commit: str, checkout: Path) -> bytes:
    """All that the agent changed or added, whether it committed or not, as a patch."""
    return await _git(checkout, "diff", "--binary", commit, await snapshot(commit, checkout))


async def apply_patch(patch: Path, checkout: Path, *flags: str) -> None:
    await _git(checkout, "apply", "--allow-empty", *flags, patch.resolve())
