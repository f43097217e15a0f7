"""What outlives a run: the configuration, `state`, jobs, records and the next worker."""

import asyncio
import contextlib
import time
from pathlib import Path
from typing import Any

from pi_retype.configuration import Configuration
from pi_retype.edits.snapshot import Snapshotter
from pi_retype.edits.tracker import Tracker
from pi_retype.jobs.background import BackgroundCommand
from pi_retype.jobs.log import CheckOutput, without_hooks
from pi_retype.jobs.registry import Jobs
from pi_retype.runs.clock import Clock
from pi_retype.runs.history import History, Messages
from pi_retype.runs.records import Records
from pi_retype.settings import Settings
from pi_retype.tools import Toolbox
from pi_retype.tools.chat import Chat
from pi_retype.tools.shapes import LearnedShapes
from pi_retype.tools.standard import StandardToolbox
from pi_retype.worker.pool import Pool
from pi_retype.worker.runtimes import CannotStart, find_runtime
from pi_retype.worker.worker import Recipe, Worker

_WARM_WORKERS = 4
_PRUNE_EVERY_SECONDS = 3600


class Conversation:
    """`options` make a `Configuration`, for a host that has none yet.

    With `max_wait`, no call blocks for more seconds than that.
    With `records_dir`, all that is stored about runs goes there, and not into `agent_dir`.
    """

    def __init__(
        self,
        toolbox: Toolbox,
        config: Configuration | None = None,
        *,
        records_dir: str | None = None,
        max_wait: float | None = None,
        host: str = "library",
        **options: Any,
    ) -> None:
        self.config = config or Configuration(**options)
        self.state: dict[str, Any] = {}
        """What the next stage sees as `state`."""
        self.chat: Chat | None = None
        """How `ask` reaches a model, if the host has one."""
        self.messages: Messages | None = None
        """What `recall` and `searchRuns` reach besides runs, if the host stores the conversation."""
        self.check_output: CheckOutput = without_hooks
        self.cwd = self.config.cwd
        self.host = host
        self.max_wait = max_wait
        self.toolbox = StandardToolbox(toolbox, self.cwd)
        self.clock = Clock()
        self.records = Records(Path(records_dir) if records_dir else self.config.agent_dir)
        self.shapes = LearnedShapes(self.records.folder.with_name("shapes"), self.cwd)
        self.history = History(self.records)
        store = self.records.folder.parent
        snapshotter = Snapshotter(self.cwd, store, excluded=[store, self.config.agent_dir / "sessions"])
        self.tracker = Tracker(self.cwd, snapshotter)
        self.jobs = Jobs(self.records, self.clock)
        self.unused_imports: dict[str, set[str]] = {}
        """By path, the imports that replies have named as unused, until `src.pruneImports` takes them."""
        self.commands: set[BackgroundCommand] = set()
        """The background commands. Those that are ready are among the jobs too."""
        self._pool = Pool()
        self._prune_at = 0.0

    def warm_up(self, settings: Settings | None = None) -> None:
        """Starts workers for the next stages."""
        with contextlib.suppress(CannotStart):  # the stage that needs the worker will report the error
            self._pool.refill(self._recipe(settings or self.config.settings_or_defaults()))

    def expect_stages(self, count: int) -> None:
        """From now on, keeps workers started for that many stages in a row."""
        self._pool.size = min(count, _WARM_WORKERS)
        self.warm_up()

    def _take_worker(self, settings: Settings) -> Worker:
        return self._pool.take(self._recipe(settings))

    def _recipe(self, settings: Settings) -> Recipe:
        return Recipe(find_runtime(self.config.language(settings)), self.cwd, settings.sandbox)

    def _prune_records(self, settings: Settings) -> None:
        if settings.keep_days and time.time() >= self._prune_at:
            self._prune_at = time.time() + _PRUNE_EVERY_SECONDS
            # A project's setting has no say over the records of other projects.
            only_in = None if settings.origins["keepDays"].parent == self.config.agent_dir else self.cwd
            asyncio.get_running_loop().run_in_executor(None, self.records.prune, settings.keep_days, only_in)
