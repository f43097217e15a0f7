"""What the user and the host have chosen for one conversation. It is all that the prompt needs."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pi_retype.languages import LANGUAGES, Language
from pi_retype.limits import reply_bytes_for
from pi_retype.settings import Settings, SettingsError, Trust, default_agent_dir, load_settings
from pi_retype.worker.runtimes import default_language

_log = logging.getLogger("pi_retype")


class Configuration:
    """`trust` says how far the project's settings in `cwd` count. `language` overrides the settings.

    `on_notice` gets messages for the user.
    """

    def __init__(
        self,
        *,
        cwd: str | os.PathLike[str] = ".",
        agent_dir: str | os.PathLike[str] | None = None,
        trust: Trust = "undecided",
        language: str | None = None,
        on_notice: Callable[[str], None] = _log.warning,
    ) -> None:
        self.cwd = Path(cwd).absolute()
        self.agent_dir = Path(agent_dir).absolute() if agent_dir else default_agent_dir()
        self.trust = trust
        self.default_language: str | None = None
        """The language if the settings name none. A host that sets it saves the time to look for Node."""
        self.default_sandbox = Settings.sandbox
        """The sandbox if the settings name none."""
        self.window_tokens: int | None = None
        """The model's context window, if the host knows it. A small one lowers a reply's default limit."""
        self._language = language
        self._on_notice = on_notice
        self._noticed: set[str] = set()

    def settings(self) -> Settings:
        """Reads the settings files afresh. Raises `SettingsError`."""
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
        """The settings, or the defaults if a file is broken. Not for stages, which must then be refused."""
        try:
            return self.settings()
        except SettingsError:
            return Settings()

    def language(self, settings: Settings) -> Language:
        """The stages' language. It is chosen once per conversation, because the prompt teaches only one."""
        self._language = self._language or settings.language or self.default_language
        self._language = self._language or default_language().name
        return LANGUAGES[self._language]

    def notify(self, notice: str) -> None:
        """Tells the user, once."""
        if notice not in self._noticed:
            self._noticed.add(notice)
            self._on_notice(notice)
