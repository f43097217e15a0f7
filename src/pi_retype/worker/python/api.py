"""Defines a stage's globals. They only forward calls to the core, which holds the logic."""

import asyncio
import builtins
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .requests import Answer, Requests, ToolError
from .result import Result
from .values import to_data
from .wire import Fields, camel_case, field, send

_STANDARD_TOOLS = ("read", "bash", "edit", "write", "grep", "find", "ls")


def _stage_function(requests: Requests, name: str) -> Callable[..., Answer]:
    """A function from the core's table of stage functions. The core checks its arguments."""
    return lambda *values, **keywords: requests.ask(name, {"values": values, "keywords": keywords})


class _Tools:
    def __init__(self, requests: Requests, names: list[str]) -> None:
        self._requests, self._names = requests, names

    def __getitem__(self, name: str) -> Callable[..., Answer]:
        return partial(_call_tool, self._requests, name)

    def __getattr__(self, name: str) -> Callable[..., Answer]:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)


def _call_tool(requests: Requests, name: str, arguments: Any = None, /, *_: Any, **keywords: Any) -> Answer:
    if arguments is None or isinstance(arguments, dict):
        arguments = {**(arguments or {}), **keywords}
        if name in _STANDARD_TOOLS:
            arguments = _in_tool_spelling(arguments)
    return requests.ask("tool", {"name": name, "args": arguments})


def _in_tool_spelling(value: Any) -> Any:
    """Takes `ignore_case` for `ignoreCase`, and `None` for an argument left out."""
    if isinstance(value, dict):
        return {camel_case(key): _in_tool_spelling(item) for key, item in value.items() if item is not None}
    return [*map(_in_tool_spelling, value)] if isinstance(value, list) else value


class _Source:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    def __getattr__(self, name: str) -> Callable[..., Answer]:
        if name.startswith("_"):
            raise AttributeError(name)
        return _stage_function(self._requests, f"src.{camel_case(name)}")


class _Texts(Fields):
    def __missing__(self, name: str) -> str:
        fix = f'Pass it beside code: {{"code": "…", "texts": {{"{name}": "…"}}}}'
        raise NameError(f"texts.{name} was not given (given: {', '.join(self) or 'none'}). {fix}")

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name) if name.startswith("__") else self[name]


class _WireStream(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        send({"type": "write", "text": bytes(data).decode(errors="replace")})
        return len(data)


def _print(*values: Any, **options: Any) -> None:
    if options.keys() - {"flush"}:
        builtins.print(*values, **options)
    else:
        send({"type": "print", "values": to_data(values)})


def capture_printing() -> None:
    """Sends all that the stage prints over the wire, so that it keeps its order and survives a crash."""
    sys.stdout = sys.stderr = io.TextIOWrapper(_WireStream(), "utf-8", "replace", write_through=True)


def stage_globals(run: Fields, requests: Requests) -> dict[str, Any]:
    """The API as globals, so that a stage's own variables may shadow it."""
    texts = _Texts(run["texts"])
    Result.aliases = run["aliases"]
    return {
        "__name__": "__main__",
        "tools": _Tools(requests, run["tools"]),
        "tool": partial(_call_tool, requests),
        **{spelling: _stage_function(requests, name) for spelling, name in run["functions"].items()},
        "src": _Source(requests),
        "texts": texts,
        "__texts": lambda inlined: dict.update(texts, inlined),
        "__field__": field,
        "state": run["state"],
        "print": _print,
        **{module.__name__: module for module in (asyncio, json, os, re, sys)},
        "ToolError": ToolError,
    }
