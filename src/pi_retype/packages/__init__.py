"""The wheels that the core needs: tree-sitter and its grammars.

For the command line, the library and MCP they are ordinary dependencies. In Pi the core runs on a bare
Python, so they are installed into a folder of their own, in the background, at the first start.
"""

import asyncio
import importlib
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from pi_retype.packages import lock

_INSTALLER = str(Path(__file__).parent)

_installed: asyncio.Event | None = None
"""Set when no install is running. None outside Pi."""


class Unavailable(Exception):
    """A wheel cannot be imported. The message is written for the model."""


def load(module: str) -> ModuleType:
    """Imports a wheel's module, such as `tree_sitter_go`. It never waits: await `ready` first for that."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unavailable(
            f"{module} is not installed, so use lines or text, not symbols. "
            "The user gets the fix from `pi-retype doctor`."
        ) from error


async def ready() -> None:
    """Returns once no install is running, whether or not it succeeded."""
    if _installed:
        await _installed.wait()


def folder(agent_dir: Path) -> Path:
    """Where the wheels for this interpreter belong. The folder exists only once it is complete."""
    root = os.environ.get("RETYPE_PACKAGES") or "retype/packages"
    return agent_dir / os.path.expanduser(root) / lock.tag()


def how_to_install() -> str:
    return (
        f"With network access, run `{shlex.join([sys.executable, _INSTALLER])}`, then /reload in Pi. "
        "Or run that with RETYPE_PACKAGES=FOLDER on a machine with the same system and Python version, "
        "copy FOLDER here, and set RETYPE_PACKAGES to it."
    )


def provide(agent_dir: Path, notify: Callable[[str], None]) -> None:
    """Makes the wheels importable in Pi's core, and starts to install them if they are missing."""
    global _installed
    if _installed:
        return
    _installed = installed = asyncio.Event()
    target, loop = folder(agent_dir), asyncio.get_running_loop()
    sys.path.append(str(target))

    def finish(failure: str) -> None:
        importlib.invalidate_caches()
        installed.set()
        if failure:
            notify(f"Symbols and syntax checks are off, because the parser is not installed. {failure}")

    def install() -> None:
        loop.call_soon_threadsafe(finish, _install(target))

    if os.path.isdir(target):
        installed.set()
    elif os.environ.get("PI_OFFLINE", "").lower() in ("1", "true", "yes"):
        finish(f"PI_OFFLINE is set. {how_to_install()}")
    else:
        threading.Thread(target=install, daemon=True).start()  # asyncio's threads would delay the exit


def _install(target: Path) -> str:
    """Returns why the install failed, if it did. Its process outlives a Pi that exits first."""
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", _INSTALLER],
            env={**os.environ, "RETYPE_PACKAGES": str(target.parent)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return f"{error}. {how_to_install()}"
    if not done.returncode:
        return ""
    return done.stderr.strip().rpartition("\n")[2] or f"The install was stopped. {how_to_install()}"
