"""Describes tools to the model: a line each in the prompt, and in full when a stage looks them up.

JSON Schemas are written compactly, in the stage's language: `{path, lines?: [number]}`.
A field with no type is a string. Schemas come from anyone, so what is malformed is written as `any`.
"""

import json
import keyword
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pi_retype.languages import Language
from pi_retype.limits import clip
from pi_retype.tools import STANDARD_TOOLS, Tool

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

# The resource tools arrive when a server connects. A prompt that changed then would lose the cache.
_UNLISTED = (*STANDARD_TOOLS, "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
_RULES_CHARS = 6000
_TOOLS_CHARS = 1200
_SERVERS_CHARS = 1000
_PROMPT_SHAPE_CHARS = 300
_NAMED_CHARS = 400
_SENTENCE_CHARS = 100

_NAMED_FROM_CHARS = 32
_BRIEF_BYTES = 6000
"""A longer account leaves out the notes on fields: few of a large server's tools will be used."""
_FEW_TOOLS = 8
_UNLIMITED = 2**31
_FILLERS = {"a", "an", "the", "of", "to", "for", "in", "array", "list", "whether"}


class _Detail(NamedTuple):
    """Characters at most."""

    description: int
    note: int
    shape: int = SHAPE_CHARS


_DETAILS = (
    _Detail(_UNLIMITED, _UNLIMITED, 5 * SHAPE_CHARS),
    _Detail(400, 200),
    _Detail(160, 100),
    _Detail(70, 0),
    _Detail(0, 0, SHAPE_CHARS // 3),
)


class Notation:
    def __init__(self, language: Language, max_chars: int = SHAPE_CHARS) -> None:
        self.objects: dict[str, str] = {}
        """Each object that was written, with its title if it has one."""
        self._language = language
        self._types = _PYTHON_TYPES if language.has_keywords else {}
        self._string = self._types.get("string", "string")
        self._max_chars = max_chars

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
        """Deepens step by step, because references can make a shape far too long to write."""
        depth = 1
        while depth < _DEEPEST and len(self._write(schema, schema, depth + 1, ())) <= self._max_chars:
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
            listed = "|".join(map(self._literal, choices[:_ENUM_VALUES]))
            return f"{listed}|…" if len(choices) > _ENUM_VALUES else listed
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


def describe_other_tools(tools: Sequence[Tool], servers: Mapping[str, str], language: Language) -> list[str]:
    """A line for each server and for a few tools, with their usage rules, and the rest by name."""
    own = [tool for tool in tools if tool.name not in _UNLISTED and not tool.server]
    groups = {**dict.fromkeys((tool.server for tool in tools if tool.server), ""), **servers}
    notation = Notation(language, _PROMPT_SHAPE_CHARS)
    lines: list[str] = []
    names: list[str] = []

    def line(head: str, about: str) -> str:
        return f"{head} {language.comment} {summary}" if (summary := _first_sentence(about)) else head

    def entry(tool: Tool) -> tuple[str, str]:
        rules = (f"- {rule}" for rule in tool.guidelines)
        return tool.name, "\n".join([line(notation.typed_call(tool), tool.description), *rules])

    patterns = {f"{name}__*" if name.startswith("mcp__") else name: groups[name] for name in sorted(groups)}
    for entries, chars_left in (
        (map(entry, (tool for tool in own if tool.guidelines)), _RULES_CHARS),
        (map(entry, (tool for tool in own if not tool.guidelines)), _TOOLS_CHARS),
        (((name, line(f"tools.{name}", about)) for name, about in patterns.items()), _SERVERS_CHARS),
    ):
        for name, text in entries:
            if len(text) <= chars_left:
                chars_left -= len(text)
                lines.append(text)
            else:
                names.append(name)
    if names:
        listed = ", ".join(sorted(names, key=lambda name: name not in patterns))
        listed = listed if len(listed) <= _NAMED_CHARS else listed[:_NAMED_CHARS].rpartition(", ")[0] + ", …"
        lines.append(f"More tools: {listed}")
    if lines:
        example = next((f'"{name}"' for name in patterns if name.endswith("*")), "name")
        lookups = f"{language.spell('describeTools')}([{example}, …]), {language.spell('searchTools')}(query)"
        lines.append(f"{lookups} {language.comment} return these for signatures; a call gives {{text, data}}")
    return lines


def write_handbook(tools: Sequence[Tool], language: Language, max_bytes: int) -> str:
    """The fullest account that takes at most `max_bytes` bytes, or else the tools' names."""
    lookup = language.spell("describeTools")
    for detail in _DETAILS:
        text = "\n".join(_lines(tools, language, detail, max_bytes))
        if detail != _DETAILS[0]:
            text += f"\n[Shortened: {lookup} with fewer names gives more.]"
        is_long = detail.note and len(tools) > _FEW_TOOLS
        if len(text.encode(errors="replace")) <= (min(max_bytes, _BRIEF_BYTES) if is_long else max_bytes):
            return text
    heading = f"{len(tools)} tools, too many to describe. Give {lookup} some of their names:"
    return "\n".join([heading, *_names(tools)])


def _lines(tools: Sequence[Tool], language: Language, detail: _Detail, max_bytes: int) -> Iterator[str]:
    remark = language.comment
    instructions = {tool.instructions: tool.server or tool.name for tool in tools if tool.instructions}
    for text, server in instructions.items():
        share = _UNLIMITED if detail == _DETAILS[0] else max_bytes // 3 // len(instructions)
        yield f"{remark} {server}: {_shorten(text, share)}"
    yield f"{remark} A field with no type is a string. With no →, data is the text parsed, if that is JSON."

    notation = Notation(language, detail.shape)
    calls, definitions = _name_repeats([notation.typed_call(tool) for tool in tools], notation.objects)
    yield from definitions
    notes = [_notes(tool) if detail.note else {} for tool in tools]
    shared = _shared(notes)
    for name, note in shared.items():
        yield f"{remark} Every {name}: {_shorten(note, detail.note)}"
    for tool, call, own in zip(tools, calls, notes, strict=True):
        about = _shorten(tool.description, detail.description)
        yield f"{call} {remark} {about}" if about else call
        yield from (f"  - {rule}" for rule in tool.guidelines)
        for name, note in own.items():
            if note and name not in shared:
                yield f"  {name}: {_shorten(note, detail.note)}"


def _notes(tool: Tool) -> dict[str, str]:
    """By field. A note that only repeats words of the tool's and the field's names is left empty."""
    notes: dict[str, dict[str, None]] = defaultdict(dict)
    for name, note in (*_field_notes(tool.parameters), *_field_notes(tool.output_schema)):
        notes[name] |= {note: None} if words(note) - words(f"{tool.name} {name}") - _FILLERS else {}
    return {name: "; ".join(distinct) for name, distinct in notes.items()}


def _shared(notes: Sequence[dict[str, str]]) -> dict[str, str]:
    """The notes of the fields that several tools have, and all describe alike."""
    by_field = defaultdict(list)
    for each in notes:
        for name, note in each.items():
            by_field[name].append(note)
    return {name: first for name, (first, *others) in by_field.items() if first and set(others) == {first}}


def _name_repeats(calls: list[str], objects: dict[str, str]) -> tuple[list[str], list[str]]:
    """The calls with a name for each long shape that recurs, and the lines that define those names."""
    definitions: dict[str, str] = {}
    # Longest first, so that a shape inside a named one counts once for all uses of that.
    for shape in sorted(objects, key=len, reverse=True):
        inside = re.compile(rf"(?<!\(){re.escape(shape)}") if len(shape) >= _NAMED_FROM_CHARS else None
        if inside and len(inside.findall("\n".join([*calls, *definitions.values()]))) > 1:
            title = objects[shape]
            name = (
                title
                if re.fullmatch(r"[A-Z]\w+", title) and title not in definitions
                else f"T{len(definitions) + 1}"
            )
            calls = [inside.sub(name, call) for call in calls]
            definitions = {known: inside.sub(name, text) for known, text in definitions.items()} | {
                name: shape
            }
    return calls, [f"{name} = {shape}" for name, shape in definitions.items()]


def _names(tools: Sequence[Tool]) -> Iterator[str]:
    groups = defaultdict(list)
    for tool in tools:
        server, joint, name = tool.name.rpartition("__")
        groups[server + joint].append(name)
    return (
        f"{prefix}{{{', '.join(names)}}}" if prefix else ", ".join(names) for prefix, names in groups.items()
    )


def _shorten(text: str, chars: int) -> str:
    """A text that is too long goes on one line, and ends with a sentence where it can."""
    if len(text) <= chars:
        return re.sub(r"\s*\n", "\n    ", text.strip())
    text = " ".join(text.split())
    if sentences := re.match(r"(.{20,}[.!?]) ", f"{text} "[: chars + 1]):
        return sentences[1]
    return clip(text, chars) if chars else ""


def _first_sentence(description: str) -> str:
    """Of the first line that is no heading."""
    prose = (line for line in map(str.strip, description.splitlines()) if line)
    first = next((line for line in prose if not (line.startswith("#") or line.endswith(":"))), description)
    return _shorten(" ".join(first.split()).partition(". ")[0].removesuffix("."), _SENTENCE_CHARS)


def words(text: str) -> set[str]:
    """In lower case and singular, with `camelCase` and `snake_case` names split."""
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[^\W_a-z]+", text)}


def _field_notes(root: Any) -> Iterator[tuple[str, str]]:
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
