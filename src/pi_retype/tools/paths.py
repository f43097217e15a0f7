"""Paths as the standard tools take and give them."""

import os
from pathlib import Path


def absolute(cwd: Path, path: str) -> str:
    """Pi takes a leading `@` or `~` too."""
    return os.path.join(cwd, os.path.expanduser(path.removeprefix("@")))


def locate(cwd: Path, path: str) -> str:
    """One name for a file, however a call spelled it."""
    joined = absolute(cwd, path)
    try:
        return os.path.realpath(joined)
    except ValueError:  # the tool will refuse this name
        return joined


def path_below(folder: str | None, name: str) -> str:
    """A listed name as a path that `read` takes. A folder keeps its closing slash."""
    path = os.path.normpath(os.path.join(folder or "", name)) + "/" * name.endswith("/")
    is_misread = path.startswith(("@", "~")) and not (folder or "").startswith(("@", "~"))
    return f"./{path}" if is_misread else path
