"""What a local tool knows of the call that it serves."""

from dataclasses import dataclass
from pathlib import Path

from pi_retype.tools import CallOptions
from pi_retype.tools.paths import Files


@dataclass(frozen=True)
class CallContext:
    files: Files
    options: CallOptions

    def locate(self, path: str | None) -> Path:
        """The file or folder that a path argument names. As in Pi, a lookalike of the name is found too."""
        return Path(self.files.absolute(self.files.spelling(path or ".")))
