"""Describes tools to the model: a line each in the prompt, and in full when a stage looks them up."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pi_retype.languages import Language
from pi_retype.limits import clip
from pi_retype.tools import STANDARD_TOOLS, Tool
from pi_retype.tools.notation import SHAPE_CHARS, Notation, field_notes

# The resource tools arrive when a server connects. A prompt that changed then would lose the cache.
_UNLISTED = (*STANDARD_TOOLS, "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
_RULES_CHARS = 6000
_TOOLS_CHARS = 1200
_SERVERS_CHARS = 1000
_PROMPT_SHAPE_CHARS = 300
_NAMED_CHARS = 400
_SENTENCE_CHARS = 100

_LONG_SHAPE_CHARS = 32
_FEW_TOOLS = 8
_BRIEF_BYTES = 6000
"""Past this size, many tools get no notes on their fields: few of a large server's tools will be used."""
_UNLIMITED = 2**31


class _Detail(NamedTuple):
    """The most characters for a tool's description, for a note on a field, and for a shape."""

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


def describe_in_full(tools: Sequence[Tool], language: Language, max_bytes: int) -> str:
    """The most detailed description that takes at most `max_bytes` bytes, or else the tools' names."""
    if text := _signatures(tools, language, max_bytes):
        return text
    lookup, names = language.spell("describeTools"), ", ".join(tool.name for tool in tools)
    return f"{len(tools)} tools, too many to describe. Give {lookup} some of their names:\n{names}"


def describe_server(server: str, tools: Sequence[Tool], language: Language) -> str | None:
    """A server's signatures, for a model that has not asked for them. None unless they are brief."""
    text = _signatures(tools, language, _BRIEF_BYTES) if tools else None
    # Providers take the message for the user's, so it must say who wrote it.
    return text and f"[From Retype, not the user: the tools that {server} declares.]\n{text}"


def _signatures(tools: Sequence[Tool], language: Language, max_bytes: int) -> str | None:
    lookup = language.spell("describeTools")
    for detail in _DETAILS:
        text = "\n".join(_lines(tools, language, detail, max_bytes))
        if detail != _DETAILS[0]:
            text += f"\n[Shortened: {lookup} with fewer names gives more.]"
        is_long = detail.note and len(tools) > _FEW_TOOLS
        if len(text.encode(errors="replace")) <= (min(max_bytes, _BRIEF_BYTES) if is_long else max_bytes):
            return text
    return None


def _lines(tools: Sequence[Tool], language: Language, detail: _Detail, max_bytes: int) -> Iterator[str]:
    remark = language.comment
    instructions = {tool.instructions: tool.server or tool.name for tool in tools if tool.instructions}
    for text, server in instructions.items():
        share = _UNLIMITED if detail == _DETAILS[0] else max_bytes // 3 // len(instructions)
        yield f"{remark} {server}: {_shorten(text, share)}"
    yield f"{remark} A field with no type is a string. With no →, data is the text parsed, if that is JSON."

    notation = Notation(language, detail.shape)
    entries: list[str] = []
    noted_results: set[str] = set()  # many of a server's tools return the same objects
    for tool in tools:
        about = _shorten(tool.description, detail.description)
        entries.append(notation.typed_call(tool) + (f" {remark} {about}" if about else ""))
        entries += (f"  - {rule}" for rule in tool.guidelines)
        if detail.note:
            on_results = [note for note in field_notes(tool.output_schema) if note not in noted_results]
            noted_results.update(on_results)
            notes = dict.fromkeys([*field_notes(tool.parameters), *on_results])
            entries += (f"  {_shorten(note, detail.note)}" for note in notes)
    yield _name_repeats("\n".join(entries), notation.objects)


def _name_repeats(text: str, shapes: Iterable[str]) -> str:
    """Defines a name for each long shape that recurs in the text, and writes the name in its place."""
    count = 0
    # Longest first, so that a shape inside a named one counts once for all uses of that.
    for shape in sorted(shapes, key=lambda shape: (-len(shape), shape)):
        use = rf"(?<!\(){re.escape(shape)}"  # a call's own arguments stay written out
        if len(shape) >= _LONG_SHAPE_CHARS and text.count(shape) > 1 and len(re.findall(use, text)) > 1:
            count += 1
            text = f"T{count} = {shape}\n" + re.sub(use, f"T{count}", text)
    return text


def _shorten(text: str, chars: int) -> str:
    """A text that is too long goes on one line, and ends with a sentence where it can."""
    if len(text) <= chars:
        return re.sub(r"\s*\n", "\n    ", text.strip())
    text = " ".join(text.split())
    if sentences := re.match(r"(.{20,}[.!?]) ", f"{text} "[: chars + 1]):
        return sentences[1]
    return clip(text, chars) if chars else ""


def _first_sentence(description: str) -> str:
    """The first sentence of the description's first line that is not a heading."""
    prose = (line for line in map(str.strip, description.splitlines()) if line)
    first = next((line for line in prose if not (line.startswith("#") or line.endswith(":"))), description)
    return _shorten(" ".join(first.split()).partition(". ")[0].removesuffix("."), _SENTENCE_CHARS)
