"""A throwaway folder and environment for one agent or one test run, where no process is left behind."""

import asyncio
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from bench.paired.tasks import Task
from pi_retype.worker.processes import ProcessGroup
from tests.driver.pi import PACKAGES, PROGRAMS

_MARK = "BENCH_WORKSPACE"
_USER_SETTINGS = ("PI_", "RETYPE_", "GIT_", "PYTEST_", "PYTHON", "NODE_OPTIONS", "FORCE_COLOR")


@dataclass(frozen=True)
class Exit:
    status: int | None  # None at the time limit
    seconds: float


@dataclass(frozen=True)
class Workspace:
    """Its path shows in the system prompt, so it names neither the arm nor the task."""

    folder: Path
    task: Task

    @property
    def checkout(self) -> Path:
        return self.folder / "repo"

    def environment(self) -> dict[str, str]:
        packages = self.folder / "packages"
        python_path = [*(self.checkout / each for each in self.task.python_path), packages]
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(_USER_SETTINGS)},
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(PROGRAMS), os.environ["PATH"]]),
            "PYTHONPATH": os.pathsep.join(map(str, python_path)),
            "PIP_TARGET": str(packages),  # what one agent installs must not reach the next
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # our own plugins are no part of the task
            "RETYPE_PACKAGES": str(PACKAGES),  # Pi runs offline, so Retype cannot download its parser
            _MARK: str(self.folder),
        }

    @contextlib.contextmanager
    def start(
        self,
        argv: Sequence[str],
        *,
        stdin: IO[bytes] | int,
        output: Path,
        errors: Path | None = None,
        env: dict[str, str] | None = None,
    ) -> Iterator[ProcessGroup]:
        """Starts a program in the checkout. It ends with the block, as does all that it started."""
        with contextlib.ExitStack() as files:
            program = ProcessGroup(
                argv,
                cwd=self.checkout,
                env={**self.environment(), **(env or {})},
                stdin=stdin,
                stdout=files.enter_context(output.open("wb")),
                stderr=files.enter_context(errors.open("wb")) if errors else subprocess.STDOUT,
            )
        try:
            yield program
        finally:
            self._kill_marked()
            program.kill()

    async def run(
        self,
        argv: Sequence[str],
        *,
        output: Path,
        limit: float,
        errors: Path | None = None,
        input: str = "",
        env: dict[str, str] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> Exit:
        """Runs a program in the checkout for at most `limit` seconds of `clock`."""
        with tempfile.TemporaryFile() as stdin:
            stdin.write(input.encode())
            stdin.seek(0)
            started = clock()
            with self.start(argv, stdin=stdin, output=output, errors=errors, env=env) as program:
                while program.leader.returncode is None and clock() - started < limit:
                    await asyncio.sleep(0.05)
                return Exit(program.leader.returncode, clock() - started)

    def _kill_marked(self) -> None:
        """Pi gives each command a process group of its own, so they are found by their environment."""
        while marked := list(self._marked()):
            for process in marked:
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def _marked(self) -> Iterator[psutil.Process]:
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get(_MARK) == str(self.folder):
                    yield from [process, *process.children(recursive=True)]


@contextlib.contextmanager
def workspace(task: Task) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="", ignore_cleanup_errors=True) as folder:
        yield Workspace(Path(folder).resolve(), task)
