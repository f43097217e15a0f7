"""Times what snapshots add to a stage with one command, in git repositories of 2,000 to 20,000 files.

Run `python -m bench.snapshots`. The control is the same stage with snapshots stubbed out, and the peer is one
`git status`, which does part of the work of one snapshot. A stage with one command takes two.
"""

import asyncio
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import AsyncMock, patch

from pi_retype.gateway import Gateway
from pi_retype.tools.local import EmbeddedToolbox

_SIZES = (2000, 6000, 20_000)
_ROUNDS = 11
_FIRST_ROUNDS = 3
_LINES = 200  # about 8 KB a file
_STAGE = 'await sh("echo x >> d0/f0.py")'
_GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


def _make_repository(folder: Path, files: int) -> None:
    for number in range(files):
        file = folder / f"d{number // 10}/f{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value_{number} = 'some text of a usual length'\n" * _LINES)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first", "--no-gpg-sign"]):
        subprocess.run([*_GIT, *words], cwd=folder, check=True)


async def _milliseconds(gateway: Gateway, *, with_snapshots: bool) -> float:
    gateway.warm_up()
    await asyncio.sleep(0.3)  # the worker starts while a model would think
    before_call = gateway.tracker.before_call if with_snapshots else AsyncMock()
    with patch.object(gateway.tracker, "before_call", before_call):
        started = time.perf_counter()
        reply = await gateway.run(_STAGE)
        seconds = time.perf_counter() - started
    if reply.is_error or ("d0/f0.py" in reply.text) != with_snapshots:
        raise RuntimeError(f"Unexpected reply: {reply.text}")
    return seconds * 1000


def _git_status(project: Path) -> float:
    started = time.perf_counter()
    subprocess.run(["git", "status", "--short"], cwd=project, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000


async def _row(folder: Path, files: int) -> str:
    _make_repository(project := folder / "project", files)
    first, later, without = [], [], []
    for number in range(_FIRST_ROUNDS):
        options: dict[str, Any] = {"cwd": project, "agent_dir": folder / "agent", "language": "python"}
        async with Gateway(EmbeddedToolbox(project), **options) as gateway:
            await _milliseconds(gateway, with_snapshots=False)
            first.append(await _milliseconds(gateway, with_snapshots=True))
            for _ in range(_ROUNDS if number == 0 else 0):
                without.append(await _milliseconds(gateway, with_snapshots=False))
                later.append(await _milliseconds(gateway, with_snapshots=True))
    control = statistics.median(without)
    added = [statistics.median(times) - control for times in (later, first)]
    status = statistics.median(_git_status(project) for _ in range(_ROUNDS))
    return f"| {files:,} | {control:.0f} | {added[0]:.0f} | {added[1]:.0f} | {status:.0f} |"


def main() -> None:
    print("| Files | Without snapshots, ms | Added, ms | Added the first time, ms | `git status`, ms |")
    print("|---|---|---|---|---|")
    for files in _SIZES:
        with tempfile.TemporaryDirectory() as folder:
            print(asyncio.run(_row(Path(folder), files)), flush=True)


if __name__ == "__main__":
    main()
