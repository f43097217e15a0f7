"""`src.replace`: puts new text in place of a definition, a section, a key or a range, indented to fit."""

from collections.abc import Sequence

from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.indentation import indented, least_indent
from pi_retype.edits.planning.keys import replace_key
from pi_retype.edits.planning.splicing import (
    Splice,
    added_definitions,
    lines_of,
    opens_section_beside,
    spliced,
    with_comma,
    without_blank_ends,
)
from pi_retype.edits.planning.targets import LastSeen, Target, find_targets, line_or_definition
from pi_retype.source.file import CallTool, SourceFile
from pi_retype.source.outline import Definition, span
from pi_retype.tools import ToolError

_QUOTED_CHARACTERS = 300
_LEAD_MARKS = frozenset("@#/[-")
"""What a decorator, an attribute or a comment starts with."""


async def plan_replace(call: CallTool, place: str, text: str, last_seen: LastSeen = lambda _: None) -> Plan:
    """The text stands for all that `src.show` gives of the place, with its decorators and comments."""
    if not text.strip():
        raise ToolError("src.replace got no text. To delete a place, use src.remove.")
    (target,) = await find_targets(call, [place], "Nothing replaced.", last_seen)
    file, definition, lines, lost = target.file, target.definition, lines_of(text), ""
    try:
        if not definition:
            splices = [_range(target, lines)]
        elif definition.kind == "key":
            splices = [replace_key(file, definition, without_blank_ends(lines))]
        elif definition.kind == "section":
            splices = [_section(file, definition, without_blank_ends(lines))]
        else:
            splices, lost = _definition(target, definition, without_blank_ends(lines))
    except ToolError as error:
        raise ToolError(f"Nothing replaced. {error}") from None
    *earlier, new = splices
    start = new.start - sum(removed.end + 1 - removed.start for removed in earlier)
    end = start + len(new.lines) - 1
    old, now = span(splices[0].start, target.end), span(start, end)
    summary = f"Replaced {file.path}:{old}" + (f", now {now}" if now != old else "")
    notes = (f"Replacing {place} also took what stood above it: {lost[:_QUOTED_CHARACTERS]}",) if lost else ()
    return Plan((spliced(file, *splices),), summary, {"path": file.path, "start": start, "end": end}, notes)


def _range(target: Target, lines: list[str]) -> Splice:
    """Flush-left text moves to the level of the old lines. Indented text stays as written."""
    file, new = target.file, Splice(target.start, target.end, lines)
    around = file.around(target.start) if target.is_one_number else None
    if around and around.end > around.start and _namesakes(file, around, lines):
        raise line_or_definition(target, around)
    if least_indent(file, new):
        return new
    old = new._replace(lines=[line.removesuffix("\r") for line in file.lines[new.start - 1 : new.end]])
    return indented(file, new, least_indent(file, old), base="")


def _definition(target: Target, definition: Definition, lines: list[str]) -> tuple[list[Splice], str]:
    """The splices, and the old decorators or comments if the text has none."""
    file = target.file
    if definition.in_list and file.code[definition.end - 1].endswith(","):
        lines = with_comma(file, lines, True)
    new = indented(file, Splice(target.start, target.end, lines), file.indent(definition.line))
    namesakes = _namesakes(file, definition, new.lines)
    # The old overloads stay, unless the text brings its own.
    old_overloads = [d for d in target.overloads if len(namesakes) > 1 and d.start < target.start]
    splices = [*(Splice(d.start, file.text_below(d.end) - 1) for d in old_overloads), new]
    old_lead = [line.strip() for line in file.lines[definition.start - 1 : definition.line - 1]]
    new_lead = lines[: namesakes[0].line - new.start] if namesakes else lines
    kept = {line.strip()[:1] for line in new_lead}
    directives = {line for line in old_lead if line.startswith("//go:")} - {line.strip() for line in lines}
    return splices, " ".join(
        line for line in old_lead if line[:1] in _LEAD_MARKS - kept or line in directives
    )


def _section(file: SourceFile, section: Definition, lines: Sequence[str]) -> Splice:
    """A text that opens with no heading, or with that of a subsection, is the section's new body."""
    added = SourceFile(file.path, "\n".join(lines)).definitions
    has_own_heading = added and added[0].start == 1 and added[0].name == section.name
    if has_own_heading or opens_section_beside(file, section, ["", *lines]):
        return Splice(section.start, section.end, lines)
    heading_end = file.heading_end(section)
    body = file.text_below(heading_end)
    if 0 < body <= section.end:
        return Splice(body, section.end, lines)
    return Splice(heading_end + 1, heading_end, lines)


def _namesakes(file: SourceFile, definition: Definition, lines: Sequence[str]) -> list[Definition]:
    """The new text's definitions of the old name."""
    added = added_definitions(file, Splice(definition.start, definition.end, lines))
    return [d for d in added if d.name == definition.name]
