"""Retype: one gateway tool for coding agents.

Pi starts the core through this package, so the public names are imported only when they are first used.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pi_retype.hosts.library import Retype
    from pi_retype.reply import Reply
    from pi_retype.tools import Image, ToolError

if sys.platform == "win32":
    raise ImportError("Retype does not run on native Windows. Install and run it inside WSL.")

__all__ = ["Image", "Reply", "Retype", "ToolError"]

_MODULES = {"Image": "tools", "Reply": "reply", "Retype": "hosts.library", "ToolError": "tools"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
