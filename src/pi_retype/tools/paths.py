"""Works out which file a path means, by the rules of the host's own file tools."""

import functools
import os
import re
import stat
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pi_retype.limits import FILE_BYTES

_UNICODE_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


@dataclass
class Files:
    """The files as a host's tools see them. The local tools follow the newest Pi."""

    cwd: Path
    pi_version: tuple[int, ...] = (1, 11)
    is_local: bool = False
    """Whether `read` is known to read this machine. One that an extension or a program supplies may not."""

    @property
    def is_older_pi(self) -> bool:
        return self.pi_version < (1, 11)

    @property
    def edit_keeps_line_ends(self) -> bool:
        """An older Pi's `edit` gives every line of the file the same ending."""
        return self.pi_version >= (1, 5, 1)

    def absolute(self, path: str) -> str:
        """The file that `write` takes the path for. `..` is resolved in the text, and not through links."""
        if self.is_older_pi:
            path = _UNICODE_SPACE.sub(" ", path).removeprefix("@")
        if path == "~" or path.startswith("~/"):
            path = os.path.expanduser(path)
        return _joined(self.cwd, path)

    def spelling(self, path: str) -> str:
        """The path under which `read` finds the file: the given one if it exists, or else a lookalike."""
        if os.path.lexists(self.absolute(path)):
            return path
        plain = _without_scheme(path)
        others = (*_lookalikes(plain), *_lookalikes(_UNICODE_SPACE.sub(" ", plain)))
        return next((other for other in others if os.path.lexists(self.absolute(other))), path)

    def existing(self, path: str | None) -> Path:
        """The file or folder that a tool other than `write` takes the path for."""
        return Path(self.absolute(self.spelling(path or ".")))

    def for_tools(self, path: str) -> str:
        """Before 1.11, Pi drops a leading `@` even from a real name, such as `@scope/a.js`."""
        is_dropped = self.is_older_pi and path.startswith("@")
        return f"./{path}" if is_dropped and os.path.lexists(self.cwd / path.partition("/")[0]) else path

    def locate(self, path: str) -> str:
        """The absolute path with its links resolved, which is the same for every way to name the file."""
        file = self.absolute(self.for_tools(path))
        try:
            return os.path.realpath(file)
        except ValueError:  # the tool will refuse this name
            return file

    def name_of(self, path: str) -> str:
        """The path with its links resolved, relative to the working folder if the file is inside it."""
        return path_below("", self.locate(path).removeprefix(os.path.join(self.locate("."), "")))

    def identity(self, path: str) -> tuple[int, int] | str:
        """Equal for all names of one file, hard links included."""
        file = self.locate(path)
        try:
            status = os.stat(file)
        except (OSError, ValueError):
            return file
        return status.st_dev, status.st_ino

    def content(self, path: str, most: int = -1) -> bytes | None:
        """The bytes on this machine, or None. No hook has seen them, so they must never reach a stage."""
        file = self.absolute(self.for_tools(path))
        try:
            status = os.stat(file)
            if not stat.S_ISREG(status.st_mode) or (most < 0 and status.st_size > FILE_BYTES):
                return None
            with open(file, "rb", buffering=0) as opened:
                return opened.read(most)
        except (OSError, ValueError):
            return None


def path_below(folder: str | None, name: str) -> str:
    """A listed name as a path that `read` takes. A folder keeps its closing slash."""
    folder = _without_scheme(folder or "")
    path = os.path.normpath(os.path.join(folder, name)) + ("/" if name.endswith("/") else "")
    is_misread = path.startswith(("@", "~")) and not folder.startswith(("@", "~"))
    return f"./{path}" if is_misread else path


@functools.lru_cache(maxsize=256)  # each call of a file tool asks several times
def _joined(folder: Path, path: str) -> str:
    return os.path.normpath(os.path.join(folder, _without_scheme(path)))


def _without_scheme(path: str) -> str:
    return unquote(urlsplit(path).path) if path.startswith("file://") else path


def _lookalikes(path: str) -> list[str]:
    """Other spellings of a name that macOS produces, in the order in which Pi tries them."""
    decomposed = unicodedata.normalize("NFD", path)
    screenshot = re.sub(r"(?i) (AM|PM)\.", "\u202f\\1.", path)
    return [path, screenshot, decomposed, path.replace("'", "’"), decomposed.replace("'", "’")]
