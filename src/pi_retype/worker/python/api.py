"""Defines a stage's globals. They only forward calls to the core, which holds the logic."""

import asyncio
import builtins
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .requests import Answer, Requests, ToolError
from .result import Result
from .values import to_data
from .wire import Fields, camel_case, field, send

_STANDARD_TOOLS = ("read", "bash", "edit", "write", "grep", "find", "ls")


def _call(requests: Requests, method: str, params: dict[str, Any]) -> Answer:
    def convert(answer: Any) -> Any:
        return Result(answer, requests.ask) if isinstance(answer, Fields) and "$call" in answer else answer

    return requests.ask(method, params, convert)


def _stage_function(requests: Requests, name: str) -> Callable[..., Answer]:
    """A function from the core's table of stage functions. The core checks its arguments."""
    return lambda *values, **keywords: _call(requests, name, {"values": values, "keywords": keywords})


class _Tools:
    """`tools`, or a tool. A tool's attributes extend its name, for tools such as `github.search`."""

    def __init__(self, requests: Requests, names: list[str], name: str = "") -> None:
        self._requests, self._names, self._name = requests, names, name

    def __getitem__(self, name: str) -> "_Tools":
        return _Tools(self._requests, self._names, f"{self._name}.{name}" if self._name else name)

    def __getattr__(self, name: str) -> "_Tools":
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __call__(self, arguments: Any = None, /, *_: Any, **keywords: Any) -> Answer:
        if arguments is None or isinstance(arguments, dict):
            arguments = {**(arguments or {}), **keywords}
            if self._name in _STANDARD_TOOLS:
                arguments = _in_tool_spelling(arguments)
        return _call(self._requests, "tool", {"name": self._name, "args": arguments})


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
    tools, texts = _Tools(requests, run["tools"]), _Texts(run["texts"])
    Result.aliases = run["aliases"]
    return {
        "__name__": "__main__",
        "tools": tools,
        "tool": lambda name, arguments=None, /, **keywords: tools[name](arguments, **keywords),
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
