"""`src.insert`: adds lines beside a symbol or a unique piece of text, spaced and indented as the file is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.code import (
    end_with_comments,
    language,
    masked_lines,
    opens_with_definition,
    rows_in_strings,
)
from pi_retype.edits.planning.indentation import first_indent, indented
from pi_retype.edits.planning.keys import column, insert_beside_key, is_item, opens_item, separated
from pi_retype.edits.planning.spacing import spaced
from pi_retype.edits.planning.splicing import Splice, line_splice, lines_of, spliced, without_blank_ends
from pi_retype.edits.planning.targets import check_certain, check_exact, sole
from pi_retype.source.file import CallTool, SourceFile, read
from pi_retype.source.mismatch import explain_mismatch, starting_lines
from pi_retype.source.outline import Definition, span
from pi_retype.source.paths import explain_failure
from pi_retype.tools import ToolError

_DECLARATION = r"\s*(?:export |pub )?(?:const|let|var|static) "
_OPENS_BODY = r"[\w)\]>]\s*\{$"


@dataclass(frozen=True)
class _Beside:
    """The new lines are siblings of a definition. Other places are the number of the line above."""

    definition: Definition
    after: bool


async def plan_insert(
    call: CallTool, path: str, text: str, *, after: str | None = None, before: str | None = None
) -> Plan:
    """Inserts whole lines, by default at the end. Gives no plan unless the place is certain."""
    if after is not None and before is not None:
        raise ToolError("src.insert takes after or before, not both.")
    if not text.strip():
        raise ToolError("src.insert got no text to insert.")
    try:
        file = await read(call, path)
    except ToolError as error:
        raise ToolError(await explain_failure(call, path, error), kind=error.kind) from error
    try:
        check_exact(file)
        splices = _splices(file, lines_of(text), before if after is None else after, after=before is None)
    except ToolError as error:
        raise ToolError(f"Nothing inserted. {error}") from None
    new = splices[-1]
    filled = [n for n, line in enumerate(new.text.split("\n"), file.line_at(new.start)) if line.strip()]
    where = {"path": file.path, "start": filled[0], "end": filled[-1]}
    return Plan((spliced(file, splices),), f"Inserted {file.path}:{span(filled[0], filled[-1])}", where)


def _splices(file: SourceFile, lines: list[str], anchor: str | None, *, after: bool) -> list[Splice]:
    spot = len(file.lines) if anchor is None else _locate(file, anchor, lines, after=after)
    commas: list[Splice] = []
    if isinstance(spot, int):
        at, lines = spot, _within_block(file, spot, lines, after=after)
    elif (sibling := spot.definition).kind == "key":
        return insert_beside_key(file, sibling, without_blank_ends(lines), after=spot.after)
    else:
        check_certain(file, sibling)
        at = end_with_comments(file, sibling) if spot.after else sibling.start - 1
        if sibling.kind != "section" and not first_indent(lines):
            lines = indented(file, range(at, at), lines, file.indent(sibling.line))
        commas, lines = separated(file, sibling, lines, after=spot.after)
    at, lines = spaced(file, at, lines)
    return [*commas, line_splice(file, at + 1, at, lines)]


def _locate(file: SourceFile, anchor: str, lines: Sequence[str], *, after: bool) -> int | _Beside:
    if not anchor.strip():
        raise ToolError('The anchor is empty. Give a piece of a line, or "#Symbol".')
    is_symbol = re.match(r"#[^\s#]", anchor)
    if is_symbol and (named := file.named(anchor[1:])):
        sole(file, anchor[1:], named)
        return _Beside(named[-1] if after else named[0], after)  # outside all of a function's overloads
    piece = anchor.replace("\r\n", "\n").strip("\n")
    starts = list(dict.fromkeys(starting_lines(file.text, piece)))
    if is_symbol and not starts:
        raise ToolError(file.missing(anchor[1:]))
    if len(starts) != 1:
        raise ToolError(explain_mismatch(file.text, piece, file.path))
    line = starts[0] + piece.count("\n") if after else starts[0]
    if language(file) == "yaml" and (beside := _beside_key(file, line, lines, after=after)):
        return beside
    definition = file.around(line)
    added = definition and opens_with_definition(file, definition.start - 1, lines)
    if definition and after and line <= definition.line:
        if definition.kind == "section" and line == definition.line:
            return file.heading_end(definition)
        # Directly after the header or a decorator, a sibling would cut the definition in two.
        code = masked_lines(file)[line - 1].strip()
        declares = re.match(_DECLARATION, "\n".join(lines)) and not re.search(_OPENS_BODY, code[-20:])
        if code and (added or declares) and len(first_indent(lines)) <= len(file.indent(definition.line)):
            return _Beside(definition, after)
    # A decorator, an overline or a leading comment stays with its own definition.
    is_lead_in = definition and not after and definition.start <= line <= definition.line
    if definition and is_lead_in and (added or definition.kind == "section"):
        return _Beside(definition, after)
    return line if after else line - 1


def _beside_key(file: SourceFile, line: int, lines: Sequence[str], *, after: bool) -> _Beside | None:
    """The YAML key or item, at or around a line, whose sibling the new lines are."""
    holders = [d for d in file.definitions if d.start <= line <= d.end]
    if not any(d.certain for d in holders) or not SourceFile(file.path, "\n".join(lines)).definitions:
        return None
    indent, adds_item, inner = len(first_indent(lines)), opens_item(lines), holders[-1]
    members = file.members(inner)
    child = members[0] if after and members and inner.line == line < members[0].line else None
    if not indent and not adds_item:
        if child and not is_item(file, child):
            raise ToolError(f'Indent the text to put it in {inner.label}, or insert after "#{inner.label}".')
        below = _code_below(file, line if after else line - 1)
        if not below or not file.indent(below) or (not members and line > inner.line):
            return None  # a key of the top level, or a line of a string
    for key, follows in [*([(child, False)] if child else []), *((d, after) for d in reversed(holders))]:
        if is_item(file, key) == adds_item and indent in (0, column(file, key)):
            if not follows:
                check_certain(file, key)
            return _Beside(key, follows)
    return None


def _within_block(file: SourceFile, at: int, lines: list[str], *, after: bool) -> list[str]:
    """Where indentation has meaning, flush-left text in the middle of a block joins that block."""
    if first_indent(lines) or language(file) not in ("python", "yaml"):
        return lines
    below, above = _code_below(file, at), file.text_above(at + 1)
    if not below or not above or not file.indent(below):
        return lines
    ends_block = after and len(file.indent(above)) > len(file.indent(below))
    if ends_block and not opens_with_definition(file, at, lines) and at not in rows_in_strings(file):
        raise ToolError(f"Line {above} ends a block. Indent the text to say which block it belongs to.")
    return indented(file, range(at, at), lines, file.indent(below))


def _code_below(file: SourceFile, line: int) -> int:
    code = masked_lines(file)
    return next((n for n in range(line + 1, len(file.lines) + 1) if code[n - 1].strip()), 0)
