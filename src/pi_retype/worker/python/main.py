"""Starts a Python worker. It loads this folder alone, which is all that a sandboxed worker can see."""

import importlib
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    package = sys.modules["retype_worker"] = types.ModuleType("retype_worker")
    package.__path__ = [str(Path(__file__).parent)]
    importlib.import_module("retype_worker.stage").main()
