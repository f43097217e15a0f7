"""Starts a Python worker. It loads this folder alone, which is all that a sandboxed worker can see."""

import importlib
import os
import sys
import types

if __name__ == "__main__":
    package = sys.modules["retype_worker"] = types.ModuleType("retype_worker")
    package.__path__ = [os.path.dirname(__file__)]
    importlib.import_module("retype_worker.stage").main()
