"""Writes JSON Schemas compactly, in a stage's language: `{path, lines?: [number]}`.

A field with no type is a string. Schemas come from anyone, so what is malformed is written as `any`.
"""

import json
import keyword
from collections.abc import Iterator, Mapping
from typing import Any

from pi_retype.languages import Language
from pi_retype.tools import Tool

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
_FACTS = {
    "format": "format",
    "pattern": "pattern",
    "minimum": "min",
    "maximum": "max",
    "maxItems": "max items",
    "default": "default",
}

SHAPE_CHARS = 1200
"""A longer shape shows its innermost objects as `{…}`."""


class Notation:
    def __init__(self, language: Language, room: int = SHAPE_CHARS) -> None:
        self.objects: dict[str, str] = {}
        """Each object that was written, with its title if it has one."""
        self._language = language
        self._types = _PYTHON_TYPES if language.has_keywords else {}
        self._string = self._types.get("string", "string")
        self._room = room

    def call(self, tool: Tool) -> str:
        """Such as `tools.read({path, offset?: number})`."""
        is_plain = tool.name.isidentifier() and not keyword.iskeyword(tool.name)
        name = f"tools.{tool.name}" if is_plain else f'tools["{tool.name}"]'
        schema = _resolved(tool.parameters, tool.parameters)
        names = _properties(schema)
        if not names and not _options(schema):
            return f"{name}()"
        depth = self._depth(tool.parameters)
        if names and all(key.isidentifier() and not keyword.iskeyword(key) for key in names):
            return self._language.signature(name, (), self._fields(schema, tool.parameters, depth, ()))
        return f"{name}({self.shape(tool.parameters)})"

    def typed_call(self, tool: Tool) -> str:
        """The call, and after an arrow the shape of the result's `data`, where that is declared."""
        shape = self.shape(tool.output_schema)
        return self.call(tool) + ("" if shape in ("any", "None", "null") else f" → data: {shape}")

    def shape(self, schema: Any) -> str:
        return self._write(schema, schema, self._depth(schema), ())

    def _depth(self, schema: Any) -> int:
        """Deepens step by step, because references can make the whole far too long to write."""
        depth = 1
        while depth < _DEEPEST and len(self._write(schema, schema, depth + 1, ())) <= self._room:
            depth += 1
        return depth

    def _write(self, written: Any, root: Any, depth: int, around: tuple[object, ...]) -> str:
        """`around` identifies the schemas that enclose this one, so that a recursive one ends."""
        schema = _resolved(written, root)
        title = str(schema.get("title", ""))
        identity = schema.get("$ref", id(written))
        if identity in around or len(around) > 4 * _DEEPEST:
            return "recursive"
        around = (*around, identity)
        if isinstance(choices := [schema["const"]] if "const" in schema else schema.get("enum"), list):
            return "|".join(
                [*map(self._literal, choices[:_ENUM_VALUES]), *["…"] * (len(choices) > _ENUM_VALUES)]
            )
        if options := _options(schema):
            return "|".join(dict.fromkeys(self._write(option, root, depth, around) for option in options))
        implied = "object" if "properties" in schema else "array" if "items" in schema else "any"
        kinds = schema.get("type", implied)

        def of_kind(kind: str) -> str:
            values = schema.get("additionalProperties")
            if kind == "array":
                items = schema.get("prefixItems") or schema.get("items")
                inner = (self._write(item, root, depth, around) for item in _listed(items))
                return f"[{', '.join(inner)}]"
            if kind == "object" and _properties(schema):
                if not depth:
                    return "{…}"
                fields = self._fields(schema, root, depth, around)
                text = "{" + ", ".join(f"{name}: {shape}" if shape else name for name, shape in fields) + "}"
                self.objects[text] = self.objects.get(text) or title
                return text
            if kind == "object" and isinstance(values, Mapping) and values:
                return f"{{[key]: {self._write(values, root, depth, around)}}}"
            return self._types.get(kind, kind)

        return "|".join(of_kind(str(kind)) for kind in _listed(kinds))

    def _fields(
        self, schema: Mapping[str, Any], root: Any, depth: int, around: tuple[object, ...]
    ) -> list[tuple[str, str]]:
        fields = []
        for name, inner in _properties(schema).items():
            shape = self._write(inner, root, depth - 1, around)
            label = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
            mark = "" if name in _listed(schema.get("required")) else "?"
            fields.append((label + mark, "" if shape == self._string else shape))
        return fields

    def _literal(self, value: Any) -> str:
        is_python = self._language.has_keywords and not isinstance(value, str)
        return repr(value) if is_python else json.dumps(value, ensure_ascii=False)


def signature(tool: Tool, language: Language) -> str:
    return Notation(language).call(tool)


def field_notes(root: Any) -> Iterator[tuple[str, str]]:
    """What a shape leaves out: each field's name, with its description, format, limits and default."""
    pending, seen = [("", root)], set()
    for name, written in pending:
        if id(written) in seen:
            continue
        seen.add(id(written))
        schema = _resolved(written, root)
        # Some generators give every integer the limits of JavaScript's.
        facts = [
            f"{word} {json.dumps(schema[key], ensure_ascii=False)}"
            for key, word in _FACTS.items()
            if schema.get(key) not in (None, [], 2**53 - 1, 1 - 2**53)
            and not (key == "pattern" and "format" in schema)
        ]
        is_about_field = "$ref" not in written or "description" in written if schema else False
        about = " ".join(str(schema.get("description") or "").split()) if is_about_field else ""
        if name:
            yield name, f"{about} ({', '.join(facts)})" if about and facts else about or ", ".join(facts)
        pending += _properties(schema).items()
        pending += [(name, inner) for inner in (*_options(schema), schema.get("items")) if inner]


def _resolved(schema: Any, root: Any, hops: int = 8) -> Mapping[str, Any]:
    """The schema with what its `$ref` and its `allOf` bring in. Only references into `root` are followed."""
    if not isinstance(schema, Mapping) or not hops:
        return {}
    parts = [*_listed(schema["allOf"])] if "allOf" in schema else []
    if isinstance(reference := schema.get("$ref"), str) and reference.startswith("#"):
        target, steps = root, reference.split("/")[1:]
        for step in steps:
            keyed = {str(n): item for n, item in enumerate(target)} if isinstance(target, list) else target
            target = (
                keyed.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(keyed, Mapping) else None
            )
        parts += [{"title": "".join(steps[-1:])}, target]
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
