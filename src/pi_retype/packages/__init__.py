"""The wheels that the core needs: tree-sitter and its grammars.

For the command line, the library and MCP they are ordinary dependencies. In Pi the core runs on a bare
Python, so they come from a folder of their own.
"""

import asyncio
import importlib
import os
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

_installing: asyncio.Task[None] | None = None


class Unavailable(Exception):
    """A wheel cannot be imported. The message says how to fix that."""


def load(module: str) -> ModuleType:
    """Imports a wheel's module, such as `tree_sitter_go`. It never waits: await `ready` first for that."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unavailable("The parser is not installed. `pi-retype doctor` gives the fix.") from error


async def ready() -> None:
    """Returns once no install is running, whether or not it succeeded."""
    if _installing:
        await asyncio.shield(_installing)


def folder(agent_dir: Path) -> Path:
    """Where the wheels for this interpreter belong."""
    root = Path(os.environ.get("RETYPE_PACKAGES") or agent_dir / "retype/packages")
    return root / str(sysconfig.get_config_var("SOABI"))


def provide(agent_dir: Path) -> None:
    """Makes the wheels importable in a Python that was started without its site packages."""
    sys.path.append(str(folder(agent_dir)))
