"""Checks data against the part of JSON Schema that describes a model's answer.

A schema with any other keyword is refused: ignoring one would pass off a wrong answer as checked.
"""

import json
import operator
from collections.abc import Callable, Iterator
from typing import Any

from pi_retype.limits import clip


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_TYPES: dict[str, Callable[[Any], bool]] = {
    "object": lambda value: isinstance(value, dict),
    "array": lambda value: isinstance(value, list),
    "string": lambda value: isinstance(value, str),
    "number": _is_number,
    "integer": lambda value: _is_number(value) and value % 1 == 0,
    "boolean": lambda value: isinstance(value, bool),
    "null": lambda value: value is None,
}
_BOUNDS: dict[str, tuple[str, Callable[[Any, Any], bool]]] = {
    "minimum": ("number", operator.ge),
    "maximum": ("number", operator.le),
    "exclusiveMinimum": ("number", operator.gt),
    "exclusiveMaximum": ("number", operator.lt),
    "minLength": ("string", operator.ge),
    "maxLength": ("string", operator.le),
    "minItems": ("array", operator.ge),
    "maxItems": ("array", operator.le),
}
_ONE_SCHEMA = ("items", "additionalProperties")
_COMBINATIONS = ("anyOf", "oneOf", "allOf")
_ANNOTATIONS = ("title", "description", "default", "examples", "$schema", "$comment")
_KEYWORDS: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: all(isinstance(name, str) and name in _TYPES for name in _listed(value)),
    "properties": _TYPES["object"],
    "required": lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    "enum": lambda value: isinstance(value, list) and bool(value),
    "uniqueItems": _TYPES["boolean"],
    **dict.fromkeys(_COMBINATIONS, _TYPES["array"]),
    **dict.fromkeys(_BOUNDS, _is_number),
    **dict.fromkeys(("const", *_ONE_SCHEMA, *_ANNOTATIONS), lambda _: True),
}


def schema_errors(schema: Any, at: str = "schema") -> Iterator[str]:
    """What keeps the schema from being checked."""
    if not isinstance(schema, dict):
        if not isinstance(schema, bool):
            yield f'{at} must be a schema, such as {{"type": "string"}}'
        return
    for keyword, value in schema.items():
        if keyword not in _KEYWORDS:
            known = ", ".join(name for name in _KEYWORDS if name not in _ANNOTATIONS)
            yield f"{at}.{keyword} cannot be checked. Write a JSON Schema with: {known}"
        elif not _KEYWORDS[keyword](value):
            yield f"{at}.{keyword} cannot be {_shown(value)}"
        elif keyword in _ONE_SCHEMA:
            yield from schema_errors(value, f"{at}.{keyword}")
        elif keyword == "properties" or keyword in _COMBINATIONS:
            for name, inner in value.items() if keyword == "properties" else enumerate(value):
                yield from schema_errors(inner, f"{at}.{keyword}.{name}")


def data_errors(data: Any, schema: Any, at: str = "data") -> Iterator[str]:
    """Where the data does not fit a schema that has no errors."""
    if isinstance(schema, bool):
        if not schema:
            yield f"{at} is not allowed"
        return
    for keyword, wanted in schema.items():
        if not _holds(keyword, wanted, data):
            yield f"{at} is {_shown(data)}, which breaks {keyword}: {_shown(wanted)}"
    if isinstance(data, dict):
        yield from (f"{at}.{name} is missing" for name in schema.get("required", ()) if name not in data)
        for name, value in data.items():
            inner = schema.get("properties", {}).get(name, schema.get("additionalProperties", True))
            yield from data_errors(value, inner, f"{at}.{name}")
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from data_errors(value, schema.get("items", True), f"{at}[{index}]")


def _holds(keyword: str, wanted: Any, data: Any) -> bool:
    if keyword == "type":
        return any(_TYPES[name](data) for name in _listed(wanted))
    if keyword in ("enum", "const"):
        return _identity(data) in map(_identity, wanted if keyword == "enum" else [wanted])
    if keyword in _BOUNDS:
        kind, compare = _BOUNDS[keyword]
        return not _TYPES[kind](data) or compare(data if kind == "number" else len(data), wanted)
    if keyword in _COMBINATIONS:
        fitting = sum(not any(data_errors(data, option)) for option in wanted)
        return {"anyOf": fitting > 0, "oneOf": fitting == 1, "allOf": fitting == len(wanted)}[keyword]
    if keyword == "uniqueItems" and wanted and isinstance(data, list):
        return len(set(map(_identity, data))) == len(data)
    return True


def _identity(data: Any) -> Any:
    """Equal for equal JSON values. In Python, `True` equals `1`."""
    if isinstance(data, dict):
        return frozenset((name, _identity(value)) for name, value in data.items())
    if isinstance(data, list):
        return "array", *map(_identity, data)
    return ("boolean", data) if isinstance(data, bool) else data


def _shown(data: Any) -> str:
    return clip(json.dumps(data, ensure_ascii=False), 200)
