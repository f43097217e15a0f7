"""`src.insert`: adds lines beside a symbol or a unique piece of text, spaced and indented as the file is."""

import re

from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.indentation import first_indent, indented
from pi_retype.edits.planning.keys import is_item, opens_item, sibling_indent
from pi_retype.edits.planning.spacing import spaced
from pi_retype.edits.planning.splicing import (
    Splice,
    added_definitions,
    filled_rows,
    lines_of,
    opens_section_beside,
    spliced,
    with_comma,
    with_ending,
)
from pi_retype.edits.planning.targets import check_certain, check_exact, sole
from pi_retype.source.file import CallTool, SourceFile, read
from pi_retype.source.mismatch import explain_mismatch, starting_lines
from pi_retype.source.outline import Definition, span
from pi_retype.source.paths import explain_failure
from pi_retype.tools import ToolError

_DECLARATION = r"\s*(?:export |pub )?(?:const|let|var|static) "
_OPENS_BODY = r"[\w)\]>]\s*\{$"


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
        *commas, new = _splices(file, lines_of(text), before if after is None else after, before is None)
    except ToolError as error:
        raise ToolError(f"Nothing inserted. {error}") from None
    rows = filled_rows(new.lines)
    start, end = new.start + rows[0], new.start + rows[-1]
    where = {"path": file.path, "start": start, "end": end}
    return Plan((spliced(file, *commas, new),), f"Inserted {file.path}:{span(start, end)}", where)


def _splices(file: SourceFile, lines: list[str], anchor: str | None, after: bool) -> list[Splice]:
    """The splice that adds the new lines, preceded by one that gives the line above a comma, if needed."""
    if anchor is None:
        return _at(file, len(file.lines), lines, after)
    if not anchor.strip():
        raise ToolError('The anchor is empty. Give a piece of a line, or "#Symbol".')
    is_symbol = re.match(r"#[^\s#]", anchor)
    if is_symbol and (named := file.named(anchor[1:])):
        sole(file, anchor[1:], named)
        return _beside(file, named[-1] if after else named[0], lines, after)  # outside all of its overloads
    piece = anchor.replace("\r\n", "\n").strip("\n")
    starts = list(dict.fromkeys(starting_lines(file.text, piece)))
    if is_symbol and not starts:
        raise ToolError(file.missing(anchor[1:]))
    if len(starts) != 1:
        raise ToolError(explain_mismatch(file.text, piece, file.path))
    line = starts[0] + piece.count("\n") if after else starts[0]
    if file.language == "yaml" and (splices := _among_keys(file, line, lines, after)):
        return splices
    for key in file.definitions:  # a new member of JSON needs a comma
        is_anchor = key.kind == "key" and key.in_list and key.certain and key.line == key.end == line
        if is_anchor and re.match(r"\s*[^\s,}\]]", "".join(SourceFile(file.path, "\n".join(lines)).code)):
            return _beside(file, key, lines, after)
    if (definition := file.around(line)) and line <= definition.line:
        if definition.kind == "section" and after and line == definition.line:
            # A heading alone takes over the old one's body, as for a release. A whole section must not.
            has_body = sum(any(map(str.isalnum, each)) for each in lines) > 1
            if has_body and opens_section_beside(file, definition, lines):
                return _beside(file, definition, lines, after)
            return _at(file, file.heading_end(definition), lines, after)
        if _would_split(file, definition, line, lines, after):
            check_certain(file, definition)
            return _beside(file, definition, lines, after)
    return _at(file, line if after else line - 1, lines, after)


def _would_split(file: SourceFile, definition: Definition, line: int, lines: list[str], after: bool) -> bool:
    """Whether new lines at an anchor in a definition's header would part it from its decorators or body."""
    is_definition = _opens_definition(file, Splice(definition.start, definition.start - 1, lines))
    if not after:
        return is_definition or definition.kind == "section"
    code = file.code[line - 1]
    is_variable = re.match(_DECLARATION, "\n".join(lines)) and not re.search(_OPENS_BODY, code[-20:])
    is_sibling = len(first_indent(lines)) <= len(file.indent(definition.line))
    return bool(code and is_sibling and (is_definition or is_variable))


def _among_keys(file: SourceFile, line: int, lines: list[str], after: bool) -> list[Splice]:
    """Puts new YAML beside the key or item around `line` that is its sibling. Empty if there is none."""
    holders = [d for d in file.definitions if d.start <= line <= d.end]
    if not any(d.certain for d in holders) or not SourceFile(file.path, "\n".join(lines)).definitions:
        return []
    indent, adds_item, inner = first_indent(lines), opens_item(lines), holders[-1]
    members = file.members(inner)
    child = members[0] if after and members and inner.line == line < members[0].line else None
    if not indent and not adds_item:
        if child and not is_item(file, child):
            raise ToolError(f'Indent the text to put it in {inner.label}, or insert after "#{inner.label}".')
        if after and file.indent(line) and not _indent_below(file, line) and "---" not in lines:
            top = next((d for d in holders if not d.name.isdigit()), inner).label
            raise ToolError(f'Line {line} ends a block. Indent the text, or insert after "#{top}".')
        if not _indent_below(file, line if after else line - 1) or (not members and line > inner.line):
            return []  # a key of the top level, or a line of a string
    for key, follows in [*([(child, False)] if child else []), *((d, after) for d in reversed(holders))]:
        if is_item(file, key) == adds_item and indent in ("", sibling_indent(file, key)):
            if not follows:
                check_certain(file, key)
            return _beside(file, key, lines, follows)
    return []


def _beside(file: SourceFile, sibling: Definition, lines: list[str], after: bool) -> list[Splice]:
    at = file.end_with_comments(sibling) if after else sibling.start - 1
    new = Splice(at + 1, at, lines)
    if sibling.kind != "section" and not first_indent(lines):
        if sibling.kind == "key" and not sibling.in_list and opens_item(lines) != is_item(file, sibling):
            what = "a list item" if is_item(file, sibling) else "a key"
            raise ToolError(f"{sibling.label} is {what}, and the text is not. Indent it as it should be.")
        new = indented(file, new, sibling_indent(file, sibling))
    commas = []
    if sibling.in_list:
        if after and not file.code[sibling.end - 1].endswith(","):
            commas.append(with_ending(file, sibling.end, ","))
        new = new._replace(lines=with_comma(file, new.lines, not commas))
    return [*commas, spaced(file, new, *commas)]


def _at(file: SourceFile, line: int, lines: list[str], after: bool) -> list[Splice]:
    """Puts lines below a line. Where indentation has meaning, flush-left text joins the block there."""
    new, above = Splice(line + 1, line, lines), file.text_above(line + 1)
    may_join = above and file.language in ("python", "yaml") and not first_indent(lines)
    if may_join and (indent := _indent_below(file, line)):
        ends_block = after and len(file.indent(above)) > len(indent)
        if ends_block and not _opens_definition(file, new) and new.start not in file.lines_in_strings():
            raise ToolError(f"Line {above} ends a block. Indent the text to say which block it belongs to.")
        new = indented(file, new, indent)
    return [spaced(file, new)]


def _indent_below(file: SourceFile, line: int) -> str:
    """The indentation of the next line that has code."""
    return next((file.indent(n) for n in range(line + 1, len(file.lines) + 1) if file.code[n - 1]), "")


def _opens_definition(file: SourceFile, new: Splice) -> bool:
    """Whether new lines begin with a function, a class or a section."""
    first = new.start + filled_rows(new.lines).start
    return any(d.start <= first and d.kind not in ("value", "key") for d in added_definitions(file, new))
