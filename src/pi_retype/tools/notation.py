"""Writes JSON Schemas compactly, in the stage's language: `{path, lines?: [number]}`.

A field with no type is a string. Schemas come from anyone, so what is malformed is written as `any`.
"""

import contextlib
import json
import keyword
from collections.abc import Iterator, Mapping
from typing import Any

from pi_retype.languages import Language
from pi_retype.tools import Tool

SHAPE_CHARS = 1200
"""A longer shape shows its innermost objects as `{…}`."""

_DEEPEST = 6
_ENUM_VALUES = 24
_PYTHON_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
    "object": "dict",
}
_CONSTRAINTS = ("format", "pattern", "minimum", "maximum", "maxItems", "default")
# Some generators give every integer the limits of JavaScript's.
_NO_CONSTRAINT: tuple[Any, ...] = (None, [], 2**53 - 1, 1 - 2**53)

_Enclosing = tuple[object, ...]
"""Identifies the schemas around the one being written, so that a recursive one ends."""


class Notation:
    def __init__(self, language: Language, max_chars: int = SHAPE_CHARS) -> None:
        self.objects: set[str] = set()
        """The text of each object that was written."""
        self._language = language
        self._types = _PYTHON_TYPES if language.has_keywords else {}
        self._max_chars = max_chars

    def call(self, tool: Tool) -> str:
        """Such as `tools.read({path, offset?: number})`."""
        name = f"tools.{tool.name}" if _is_plain(tool.name) else f'tools["{tool.name}"]'
        root = tool.parameters
        schema = _resolved(root, root)
        if _options(schema) or not all(map(_is_plain, _properties(schema))):
            return f"{name}({self.shape(root)})"
        return self._language.signature(name, (), self._fields(schema, root, self._depth(root), ()))

    def typed_call(self, tool: Tool) -> str:
        """The call, and after an arrow the shape of the result's `data`, where that is declared."""
        shape = self.shape(tool.output_schema)
        return self.call(tool) + ("" if shape in ("any", "None", "null") else f" → data: {shape}")

    def shape(self, schema: Any) -> str:
        return self._write(schema, schema, self._depth(schema), ())

    def _depth(self, schema: Any) -> int:
        """Deepens step by step, because references can make a shape far too long to write."""
        depth = 1
        while depth < _DEEPEST and len(self._write(schema, schema, depth + 1, ())) <= self._max_chars:
            depth += 1
        return depth

    def _write(self, written: Any, root: Any, depth: int, around: _Enclosing) -> str:
        schema = _resolved(written, root)
        identity = schema.get("$ref", id(written))
        if identity in around or len(around) > 4 * _DEEPEST:
            return "recursive"
        around = (*around, identity)
        if isinstance(choices := [schema["const"]] if "const" in schema else schema.get("enum"), list):
            listed = "|".join(map(self._literal, choices[:_ENUM_VALUES]))
            return f"{listed}|…" if len(choices) > _ENUM_VALUES else listed
        if options := _options(schema):
            return "|".join(dict.fromkeys(self._write(option, root, depth, around) for option in options))
        implied = "object" if "properties" in schema else "array" if "items" in schema else "any"
        kinds = _listed(schema.get("type", implied))
        return "|".join(self._write_as(str(kind), schema, root, depth, around) for kind in kinds)

    def _write_as(
        self, kind: str, schema: Mapping[str, Any], root: Any, depth: int, around: _Enclosing
    ) -> str:
        if kind == "array":
            items = _listed(schema.get("prefixItems") or schema.get("items"))
            return f"[{', '.join(self._write(item, root, depth, around) for item in items)}]"
        if kind == "object" and _properties(schema):
            fields = self._fields(schema, root, depth, around) if depth else [("…", "")]
            text = "{" + ", ".join(f"{name}: {shape}" if shape else name for name, shape in fields) + "}"
            self.objects.add(text)
            return text
        if kind == "object" and isinstance(values := schema.get("additionalProperties"), Mapping) and values:
            return f"{{[key]: {self._write(values, root, depth, around)}}}"
        return self._types.get(kind, kind)

    def _fields(
        self, schema: Mapping[str, Any], root: Any, depth: int, around: _Enclosing
    ) -> list[tuple[str, str]]:
        fields = []
        for name, inner in _properties(schema).items():
            shape = self._write(inner, root, depth - 1, around)
            label = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
            mark = "" if name in _listed(schema.get("required")) else "?"
            fields.append((label + mark, "" if shape in ("string", "str") else shape))
        return fields

    def _literal(self, value: Any) -> str:
        is_python = self._language.has_keywords and not isinstance(value, str)
        return repr(value) if is_python else json.dumps(value, ensure_ascii=False)


def signature(tool: Tool, language: Language) -> str:
    return Notation(language).call(tool)


def field_notes(root: Any) -> Iterator[str]:
    """What a shape leaves out: for each field, its description, format, limits and default."""
    pending, seen = [("", root)], set()
    for name, written in pending:
        if id(written) in seen:
            continue
        seen.add(id(written))
        schema = _resolved(written, root)
        facts = [" ".join(str(schema.get("description") or "").split())] + [
            f"{key} {json.dumps(schema[key], ensure_ascii=False)}"
            for key in _CONSTRAINTS
            if schema.get(key) not in _NO_CONSTRAINT and not (key == "pattern" and "format" in schema)
        ]
        if name and any(facts):
            yield f"{name}: {'; '.join(filter(None, facts))}"
        pending += _properties(schema).items()
        pending += [(name, inner) for inner in (*_options(schema), schema.get("items")) if inner]


def _is_plain(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _resolved(schema: Any, root: Any, hops: int = 8) -> Mapping[str, Any]:
    """The schema with what its `$ref` and its `allOf` bring in. Only references into `root` are followed."""
    if not isinstance(schema, Mapping) or not hops:
        return {}
    parts = [*_listed(schema.get("allOf", []))]
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        with contextlib.suppress(LookupError, TypeError, ValueError):  # the `$ref` leads nowhere
            target = root
            for step in reference.split("/")[1:]:
                target = target[int(step) if isinstance(target, list) else step.replace("~1", "/")]
            parts.append(target)
    if not parts:
        return schema
    merged: dict[str, Any] = {}
    for part in (*(_resolved(part, root, hops - 1) for part in parts), schema):
        required = [*_listed(merged.get("required")), *_listed(part.get("required"))]
        properties = {**_properties(merged), **_properties(part)}
        merged |= {**part, **({"properties": properties, "required": required} if properties else {})}
    return merged


def _properties(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    return properties if isinstance(properties := schema.get("properties"), Mapping) else {}


def _options(schema: Mapping[str, Any]) -> list[Any]:
    """Beside `properties`, a choice usually says only which of them are required."""
    options = schema.get("anyOf") or schema.get("oneOf")
    return options if isinstance(options, list) and not _properties(schema) else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
