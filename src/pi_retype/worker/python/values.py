"""Turns any value into readable JSON data."""

import base64
import dataclasses
import inspect
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from .requests import ToolError
from .result import Result
from .wire import limits, over_value_limit

MAX_DEPTH = 100


def describe_error(error: BaseException) -> str:
    if isinstance(error, ToolError):
        return str(error)
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(describe_error, error.exceptions))
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {message}".removesuffix(": ")


def to_data(root: Any, value_of: Callable[[Awaitable[Any]], Any] = lambda _: "[await it]") -> Any:
    """`value_of` gives the replacement for an awaitable inside the value."""
    ancestors: set[int] = set()
    size = 0

    def convert(value: Any) -> Any:
        nonlocal size
        size += len(value) + 2 if isinstance(value, str) else 2
        if size > limits["valueBytes"]:
            raise over_value_limit()
        if value is None or isinstance(value, str | bool):
            return value
        if isinstance(value, int):
            return value if value.bit_length() <= 64 else str(value)
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if id(value) in ancestors:
            return "[Circular]"
        if len(ancestors) >= MAX_DEPTH:
            return f"[nested deeper than {MAX_DEPTH}]"
        ancestors.add(id(value))
        data = convert_object(value)
        ancestors.remove(id(value))
        return data

    def convert_object(value: Any) -> Any:
        if isinstance(value, Mapping):
            tag = {"$call": value.call} if isinstance(value, Result) else {}
            return tag | {str(key): convert(item) for key, item in value.items()}
        if inspect.isawaitable(value):
            return convert(value_of(value))
        if isinstance(value, BaseException):
            return convert(describe_error(value))
        if isinstance(value, bytes | bytearray):
            try:
                return convert(value.decode())
            except UnicodeDecodeError:
                return convert("base64:" + base64.b64encode(value).decode())
        if isinstance(value, Iterable) and not isinstance(value, type):
            return [convert(item) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return convert({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
        lacks_text = str(value) == object.__repr__(value) and getattr(value, "__dict__", None)
        return convert(vars(value) if lacks_text else str(value))

    return convert(root)


async def to_settled_data(root: Any) -> Any:
    """`to_data`, with every awaitable inside the value awaited."""

    async def settle(data: Any) -> Any:
        if isinstance(data, _Hole):
            return await to_settled_data(await data.awaitable)
        if isinstance(data, list):
            return [await settle(item) for item in data]
        return {key: await settle(item) for key, item in data.items()} if isinstance(data, dict) else data

    holes: list[_Hole] = []

    def leave_hole(awaitable: Awaitable[Any]) -> _Hole:
        holes.append(_Hole())
        holes[-1].awaitable = awaitable
        return holes[-1]

    data = to_data(root, leave_hole)
    return await settle(data) if holes else data


class _Hole(str):
    """A placeholder for an awaitable. It is a string, so that `to_data` leaves it as it is."""

    awaitable: Awaitable[Any]
