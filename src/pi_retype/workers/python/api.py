"""The names that a stage sees. Each only forwards: the rules live in the core."""

import asyncio
import builtins
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .requests import Answer, Requests, ToolError
from .result import Result
from .values import to_data
from .wire import Fields, camel_case, send

_STANDARD_TOOLS = ("read", "bash", "edit", "write", "grep", "find", "ls")


def _call(requests: Requests, method: str, params: dict[str, Any]) -> Answer:
    return requests.ask(method, params, lambda fields: Result(fields, requests.ask))


class _Tools:
    """`tools`, or a tool. A tool's attributes continue its name, for tools such as `github.search`."""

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

    def find(self, pattern: Any = None, options: Any = None, regex: Any = None, **keywords: Any) -> Answer:
        pattern = pattern or regex
        if isinstance(pattern, re.Pattern):
            pattern, keywords["ignoreCase"] = pattern.pattern, bool(pattern.flags & re.IGNORECASE)
        given = {"path": options} if isinstance(options, str) else options or {}
        return self._ask("src.find", pattern=pattern, **given, **keywords)

    def show(self, *places: Any) -> Answer:
        return self._ask("src.show", places=_flat(places))

    def insert(self, path: Any, text: Any, place: Any = None, **keywords: Any) -> Answer:
        return self._ask("src.insert", path=path, text=text, **(place or {}), **keywords)

    def _ask(self, method: str, /, **params: Any) -> Answer:
        return _call(self._requests, method, _in_tool_spelling(params))


def _flat(items: tuple[Any, ...]) -> list[Any]:
    return [each for item in items for each in (item if isinstance(item, list | tuple) else [item])]


class _Texts(dict[str, str]):
    def __missing__(self, name: str) -> str:
        fix = f'Pass it beside code: {{"code": "…", "texts": {{"{name}": "…"}}}}'
        raise NameError(f"texts.{name} was not given (given: {', '.join(self) or 'none'}). {fix}")

    def __getattribute__(self, name: str) -> Any:
        # A text may be called "values" or "copy".
        return self[name] if name in self or not hasattr(dict, name) else super().__getattribute__(name)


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
    """Globals, so that a stage's own variables may shadow them."""
    tools, texts = _Tools(requests, run["tools"]), _Texts(run["texts"])
    return {
        "__name__": "__main__",
        "tools": tools,
        "tool": lambda name, arguments=None, /, **keywords: tools[name](arguments, **keywords),
        "sh": lambda command, **options: tools["bash"](command=command, **options),
        "describe_tools": lambda *more, names=(): requests.ask("describe", {"names": _flat((*more, names))}),
        "search_tools": lambda query: requests.ask("search", {"query": query}),
        "recall": lambda id: requests.ask("recall", {"id": id}),
        "src": _Source(requests),
        "texts": texts,
        "__texts": lambda inlined: dict.update(texts, inlined),
        "state": run["state"],
        "print": _print,
        **{module.__name__: module for module in (asyncio, json, os, re, sys)},
        "ToolError": ToolError,
    }
