"""What an embedded tool knows of the call that it serves."""

import os
from dataclasses import dataclass
from pathlib import Path

from pi_retype.tools import OnOutput


@dataclass(frozen=True)
class Setting:
    cwd: Path
    on_output: OnOutput

    def locate(self, path: str | None) -> Path:
        """The absolute form of a path argument. As in Pi, a leading `@` only marks a path."""
        return Path(os.path.normpath(self.cwd / os.path.expanduser((path or ".").removeprefix("@"))))
