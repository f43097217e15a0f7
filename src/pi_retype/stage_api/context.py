"""What the handler of a stage function works with."""

import asyncio
from collections.abc import Iterable

from pi_retype.conversation import Conversation
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.run import Run
from pi_retype.settings import Settings
from pi_retype.stage_api.caller import Caller
from pi_retype.tools import Tool
from pi_retype.worker.regex import Substitute


class Context:
    substitute: Substitute
    """Applies a stage's regex in its worker. Set once the run has a worker."""

    def __init__(self, run: Run, conversation: Conversation, settings: Settings, record: Recorder) -> None:
        self.run = run
        self.conversation = conversation
        self.settings = settings
        self.record = record
        call_seconds = settings.bridge_timeout_ms / 1000
        self.caller = Caller(run, conversation.toolbox, conversation.clock, call_seconds, record.add_call)
        self.planning = asyncio.Lock()
        """Makes the changes of `src` happen one by one, in the order in which the stage asked for them."""
        self.looked_up: dict[str, Tool] = {}
        """The tools that `describeTools` and `searchTools` have given to the stage."""

    def has_seen(self, paths: Iterable[str]) -> None:
        for path in set(paths) if self.run.changes.last_seen else ():
            self.run.changes.last_seen.pop(self.name_of(path), None)

    def last_seen(self, path: str) -> str | None:
        """The text that the stage's line numbers refer to, if the stage has changed the file since."""
        return self.run.changes.last_seen.get(self.name_of(path))

    def name_of(self, path: str) -> str:
        """One name for a file, however it was spelled: from the working folder if it is inside."""
        files = self.conversation.toolbox.files
        return files.name_of(files.spelling(path))
