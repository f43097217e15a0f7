"""How the reply shows the tools that a stage looked up: signatures, and what prose there is room for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pi_retype.languages import Language
from pi_retype.tools import Tool
from pi_retype.tools.catalog import server_of
from pi_retype.tools.notation import SHAPE_CHARS, Notation, field_notes
from pi_retype.tools.shapes import words

_NAMED_FROM_CHARS = 32
_BRIEF_BYTES = 6000
"""A longer account leaves out the notes on fields: few of a large server's tools will be used."""
_FEW_TOOLS = 8
_WHOLE = 2**31
_FILLERS = words("a an the of to for in array list whether")


@dataclass(frozen=True)
class _Detail:
    """Characters at most."""

    description: int
    note: int
    shape: int = SHAPE_CHARS


_DETAILS = (
    _Detail(_WHOLE, _WHOLE, 5 * SHAPE_CHARS),
    _Detail(400, 200),
    _Detail(160, 100),
    _Detail(70, 0),
    _Detail(0, 0, SHAPE_CHARS // 3),
)


def write_handbook(tools: Sequence[Tool], language: Language, room: int) -> str:
    """The fullest account that takes at most `room` bytes, or else the tools' names."""
    lookup = language.spell("describeTools")
    for detail in _DETAILS:
        text = "\n".join(_lines(tools, language, detail, room))
        if detail != _DETAILS[0]:
            text += f"\n[Shortened: {lookup} with fewer names gives more.]"
        is_long = detail.note and len(tools) > _FEW_TOOLS
        if len(text.encode(errors="replace")) <= (min(room, _BRIEF_BYTES) if is_long else room):
            return text
    heading = f"{len(tools)} tools, too many to describe. Give {lookup} some of their names:"
    return "\n".join([heading, *_names(tools)])


def _shorten(text: str, chars: int) -> str:
    """A text that is too long goes on one line, and ends with a sentence where it can."""
    if len(text) <= chars:
        return re.sub(r"\s*\n", "\n    ", text.strip())
    text = " ".join(text.split())
    sentences = re.match(r"(.{20,}[.!?]) ", f"{text} "[: chars + 1])
    return sentences[1] if sentences else text[:chars] + "…" * (0 < chars < len(text))


def _lines(tools: Sequence[Tool], language: Language, detail: _Detail, room: int) -> Iterator[str]:
    remark = language.comment
    instructions = {tool.instructions: server_of(tool) or tool.name for tool in tools if tool.instructions}
    for text, server in instructions.items():
        share = _WHOLE if detail == _DETAILS[0] else room // 3 // len(instructions)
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
    for name, note in (*field_notes(tool.parameters), *field_notes(tool.output_schema)):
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
