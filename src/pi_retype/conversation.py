"""What outlives a run: settings, the stage language, `state`, jobs, records and the next worker."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pi_retype.edits.snapshot import Camera
from pi_retype.edits.tracker import Tracker
from pi_retype.jobs.background import BackgroundCommand
from pi_retype.jobs.log import CheckOutput, without_hooks
from pi_retype.jobs.registry import Jobs
from pi_retype.languages import LANGUAGES, Language
from pi_retype.limits import reply_bytes_for
from pi_retype.runs.clock import Clock
from pi_retype.runs.history import History, Messages
from pi_retype.runs.records import Records
from pi_retype.settings import Settings, SettingsError, Trust, default_agent_dir, load_settings
from pi_retype.tools import Toolbox
from pi_retype.tools.chat import Chat
from pi_retype.tools.shapes import LearnedShapes
from pi_retype.tools.standard import StandardToolbox
from pi_retype.worker.pool import Pool
from pi_retype.worker.runtimes import Unavailable, default_language, find_runtime
from pi_retype.worker.worker import Recipe, Worker

_WARM_WORKERS = 4
_PRUNE_EVERY_SECONDS = 3600
_log = logging.getLogger("pi_retype")


class Conversation:
    """`trust` says how far the project's settings in `cwd` count. `language` overrides the settings.

    With `max_wait`, no call blocks for more seconds than that. `on_notice` gets messages for the user.
    With `records_dir`, all that is stored about runs goes there, and not into `agent_dir`.
    """

    def __init__(
        self,
        toolbox: Toolbox,
        *,
        cwd: str | os.PathLike[str] = ".",
        agent_dir: str | os.PathLike[str] | None = None,
        records_dir: str | None = None,
        trust: Trust = "undecided",
        language: str | None = None,
        max_wait: float | None = None,
        on_notice: Callable[[str], None] = _log.warning,
        host: str = "library",
    ) -> None:
        self.state: dict[str, Any] = {}
        """What the next stage sees as `state`."""
        self.default_language: str | None = None
        """Used where the settings name none. A host that sets it saves us the time to look for Node."""
        self.default_sandbox = Settings.sandbox
        """Used where the settings name none."""
        self.chat: Chat | None = None
        """How `ask` reaches a model, if the host has one."""
        self.messages: Messages | None = None
        """What `recall` and `searchRuns` reach besides runs, if the host stores the conversation."""
        self.window_tokens: int | None = None
        """Of the model, if the host knows it. A small window lowers the default limit of a reply."""
        self.check_output: CheckOutput = without_hooks
        self.cwd = Path(cwd).absolute()
        self.agent_dir = Path(agent_dir).absolute() if agent_dir else default_agent_dir()
        self.trust = trust
        self.host = host
        self.max_wait = max_wait
        self.toolbox = StandardToolbox(toolbox, self.cwd)
        self.clock = Clock()
        self.records = Records(Path(records_dir) if records_dir else self.agent_dir)
        self.shapes = LearnedShapes(self.records.folder.with_name("shapes"), self.cwd)
        self.history = History(self.records)
        store = self.records.folder.parent
        camera = Camera(self.cwd, store, excluded=[store, self.agent_dir / "sessions"])
        self.tracker = Tracker(self.cwd, camera)
        self.jobs = Jobs(self.records, self.clock)
        self.unused_imports: dict[str, set[str]] = {}
        """By path, the imports that replies have named as unused, until `src.pruneImports` takes them."""
        self.commands: set[BackgroundCommand] = set()
        """Those that are ready are among the jobs too."""
        self._pool = Pool()
        self._language = language
        self._on_notice = on_notice
        self._noticed: set[str] = set()
        self._prune_at = 0.0

    def settings(self) -> Settings:
        """Read afresh each time. Raises `SettingsError`."""
        try:
            settings = load_settings(self.agent_dir, self.cwd, self.trust, self.default_sandbox)
        except SettingsError as error:
            self.notify(f"{error} Stages are refused until then.")
            raise
        for notice in settings.notices:
            self.notify(notice)
        if self.window_tokens and "maxOutputBytes" not in settings.origins:
            return replace(settings, max_output_bytes=reply_bytes_for(self.window_tokens))
        return settings

    def settings_or_defaults(self) -> Settings:
        """The settings, or the defaults if a file is broken. Stages must not use this: they are refused."""
        try:
            return self.settings()
        except SettingsError:
            return Settings()

    def language(self, settings: Settings) -> Language:
        """The first answer stays for the conversation, because the prompt teaches one language."""
        self._language = self._language or settings.language or self.default_language
        self._language = self._language or default_language().name
        return LANGUAGES[self._language]

    def notify(self, notice: str) -> None:
        """Tells the user, once."""
        if notice not in self._noticed:
            self._noticed.add(notice)
            self._on_notice(notice)

    def warm_up(self, settings: Settings | None = None) -> None:
        """Starts workers for the next stages."""
        with contextlib.suppress(Unavailable):  # the stage that needs the worker will report this
            self._pool.refill(self._recipe(settings or self.settings_or_defaults()))

    def expect_stages(self, count: int) -> None:
        """From now on, keeps workers started for that many stages in a row."""
        self._pool.size = min(count, _WARM_WORKERS)
        self.warm_up()

    def _take_worker(self, settings: Settings) -> Worker:
        return self._pool.take(self._recipe(settings))

    def _recipe(self, settings: Settings) -> Recipe:
        return Recipe(find_runtime(self.language(settings)), self.cwd, settings.sandbox)

    def _prune_records(self, settings: Settings) -> None:
        if settings.keep_days and time.time() >= self._prune_at:
            self._prune_at = time.time() + _PRUNE_EVERY_SECONDS
            # A project's setting has no say over the records of other projects.
            only_in = None if settings.origins["keepDays"].parent == self.agent_dir else self.cwd
            asyncio.get_running_loop().run_in_executor(None, self.records.prune, settings.keep_days, only_in)
