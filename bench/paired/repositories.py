"""Fetches the tasks' commits once, and makes checkouts that know nothing of later history."""

import asyncio
import hashlib
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from bench.paired import BenchError
from bench.paired.tasks import Task
from pi_retype.processes import ProcessGroup


async def _git(folder: Path, *arguments: str | Path, env: dict[str, str] | None = None) -> bytes:
    """By default the user's git settings are off: they could change line endings or a patch's format."""
    if env is None:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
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
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def _holding(self, repository: str, commit: str) -> Path:
        digest = hashlib.sha256(repository.encode()).hexdigest()[:8]
        bare = self._folder / f"{Path(repository).stem}-{digest}"
        ref = f"refs/commits/{commit}"
        async with self._locks[repository]:
            bare.mkdir(parents=True, exist_ok=True)
            await _git(bare, "init", "--bare")
            if not await _git(bare, "for-each-ref", ref):
                # Here the user's settings apply, for their proxies, credentials and mirrors.
                await _git(
                    bare, "fetch", "--no-tags", "--", repository, f"{commit}:{ref}", env={**os.environ}
                )
        return bare

    async def check_out(self, task: Task, commit: str, folder: Path) -> None:
        """A fetch copies only what the commit reaches. A clone would bring the fix's objects along."""
        bare = await self._holding(task.repository, commit)
        folder.mkdir(parents=True, exist_ok=True)
        await _git(folder, "init", "--initial-branch=main")
        await _git(folder, "fetch", "--no-tags", "--no-write-fetch-head", bare, f"refs/commits/{commit}")
        await _git(folder, "reset", "--hard", commit)

    async def copy_files(self, task: Task, commit: str, files: tuple[str, ...], checkout: Path) -> None:
        bare = await self._holding(task.repository, commit)
        await _git(checkout, "fetch", "--no-tags", bare, f"refs/commits/{commit}")
        await _git(checkout, "checkout", commit, "--", *files)


async def changes_since(commit: str, checkout: Path) -> bytes:
    """All that the agent changed or added, whether it committed or not, as a patch."""
    (checkout / ".git/index.lock").unlink(missing_ok=True)  # left if the time limit cut git off
    await _git(checkout, "add", "--all")
    return await _git(checkout, "diff", "--cached", "--binary", commit)


async def apply_patch(patch: Path, checkout: Path) -> None:
    await _git(checkout, "apply", "--allow-empty", patch.resolve())
