"""`src.insert`: adds lines beside a symbol or a unique piece of text, spaced and indented as the file is."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.source.file import BOM, CallTool, SourceFile, indent_of, read
from pi_retype.source.mismatch import explain_mismatch, occurrences
from pi_retype.source.outline import Definition, span
from pi_retype.source.outline.syntax import PYTHON, syntax_of
from pi_retype.source.paths import explain_failure
from pi_retype.toolboxes import Result, ToolError

_DIFF_CONTEXT = 3


@dataclass(frozen=True)
class _Spot:
    """The new lines go after line `line`, as siblings of `beside` if they were anchored on a definition."""

    line: int
    beside: Definition | None = None


async def insert(
    call: CallTool, path: str, text: str, *, after: str | None = None, before: str | None = None
) -> Result:
    """Inserts whole lines, by default at the end. Writes nothing unless the place is certain."""
    if after is not None and before is not None:
        raise ToolError("src.insert takes after or before, not both.")
    if not text.strip():
        raise ToolError("src.insert got no text to insert.")
    try:
        file = await read(call, path)
    except ToolError as error:
        raise ToolError(await explain_failure(call, path, error)) from error
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    anchor = before if after is None else after
    spot = _Spot(len(file.lines)) if anchor is None else _locate(file, anchor, lines, after=after is not None)
    if spot.beside:
        lines = _indented(file, lines, spot.beside)
    at, lines = _spaced(file, spot.line, lines)
    content = _spliced(file, at, lines)
    await call("write", {"path": path, "content": content})
    filled = [at + number for number, line in enumerate(lines, 1) if line.strip()]
    where = {"path": file.path, "start": filled[0], "end": filled[-1]}
    return Result(f"Inserted {file.path}:{span(filled[0], filled[-1])}", where, diff=_diff(file, at, lines))


def _locate(file: SourceFile, anchor: str, lines: Sequence[str], *, after: bool) -> _Spot:
    if not anchor.strip():
        raise ToolError('Nothing inserted: the anchor is empty. Give a piece of a line, or "#Symbol".')
    is_symbol = re.match(r"#[^\s#]", anchor)
    named = file.named(anchor[1:]) if is_symbol else []
    if len(named) > 1:
        choices = ", ".join(f"{d.label} {d.span}" for d in named[:10])
        raise ToolError(
            f"Nothing inserted: {anchor} is ambiguous in {file.path}: {choices}. Anchor on a unique line."
        )
    if named:
        return _Spot(_end_of(file, named[0]) if after else named[0].start - 1, named[0])
    piece = anchor.replace("\r\n", "\n").strip("\n")
    starts = list(dict.fromkeys(occurrences(file.text, piece)))
    if len(starts) != 1:
        why = (
            file.missing(anchor[1:])
            if is_symbol and not starts
            else explain_mismatch(file.text, piece, file.path)
        )
        raise ToolError(f"Nothing inserted. {why}")
    first = starts[0]
    last = first + piece.count("\n")
    definition = file.around(last if after else first)
    if definition and definition.kind == "section" and after and last == definition.line:
        underlined = last < definition.end and re.fullmatch(r"([^\w\s])\1{2,}\s*", file.lines[last])
        return _Spot(last + bool(underlined))
    if definition and not after and definition.start <= first <= definition.line:
        # A decorator, an overline or a leading comment stays with its own definition.
        if definition.kind == "section" or _defines(file, lines):
            return _Spot(definition.start - 1, definition)
    elif definition and after and last == definition.line and _is_sibling(file, lines, definition):
        return _Spot(_end_of(file, definition), definition)
    return _Spot(last if after else first - 1)


def _defines(file: SourceFile, lines: Sequence[str]) -> Definition | None:
    """The function, class or section with which the new lines begin."""
    added = SourceFile(file.path, "\n".join(lines).strip("\n"))
    first = next(iter(added.definitions), None)
    return first if first and first.start == 1 and first.kind != "value" else None


def _end_of(file: SourceFile, definition: Definition) -> int:
    """The last line of a definition, with the comments that trail its body."""
    end, depth = definition.end, len(file.indent(definition.line))
    while end < len(file.lines) and file.lines[end].strip() and len(file.indent(end + 1)) > depth:
        end += 1
    return end


def _first_indent(lines: Sequence[str]) -> str:
    return indent_of(next(line for line in lines if line.strip()))


def _is_sibling(file: SourceFile, lines: Sequence[str], definition: Definition) -> bool:
    """Whether the new lines are a definition that would cut this one off from its body."""
    depth = len(_first_indent(lines))
    return bool(_defines(file, lines)) and depth <= len(file.indent(definition.line))


def _indented(file: SourceFile, lines: list[str], sibling: Definition) -> list[str]:
    """Indents flush-left text to the level of its sibling, but not the insides of its strings."""
    indent = file.indent(sibling.line)
    if sibling.kind == "section" or _first_indent(lines):
        return lines
    text = "\n".join(lines)
    data_rows: set[int] = set()
    row = offset = 0
    for string in syntax_of(file.path, file.text).strings_in(text):
        row += text.count("\n", offset, string.start())
        offset = string.start()
        is_docstring = lines[row].lstrip().startswith('"""')
        if not is_docstring:
            data_rows.update(range(row + 1, row + 1 + string[0].count("\n")))
    return [indent + line if line.strip() and n not in data_rows else line for n, line in enumerate(lines)]


def _spaced(file: SourceFile, at: int, lines: list[str]) -> tuple[int, list[str]]:
    """Where the lines go and the blank lines around them, so that definitions keep their usual distance."""
    added, indent = _defines(file, lines), _first_indent(lines)
    above = file.text_above(at + 1)
    below = next((n for n in range(at + 1, len(file.lines) + 1) if file.lines[n - 1].strip()), 0)
    blocks = [
        d for d in file.definitions if d.kind in ("function", "class") and file.indent(d.line) == indent
    ]
    # Any text keeps its distance from a block that it touches, unless it decorates or describes that block.
    gap_above = bool(added) or any(d.end == at for d in blocks)
    leads_in = lines[0].lstrip().startswith(("@", "#", "//", "/*"))
    gap_below = bool(added) or (not leads_in and any(d.start == at + 1 for d in blocks))
    if not gap_above and not gap_below:
        return at, lines
    filled = [index for index, line in enumerate(lines) if line.strip()]
    lines = lines[filled[0] : filled[-1] + 1]
    gap = _usual_gap(file, indent)
    is_first = not above or (_opens_block(file, above) and len(file.indent(above)) < len(indent))
    is_last = not below or len(file.indent(below)) < len(indent)
    if gap_above:
        at = above
        lines = [""] * (0 if is_first else gap) + lines
    return at, lines + [""] * (gap - (below - at - 1) if gap_below and not is_last else 0)


def _opens_block(file: SourceFile, line: int) -> bool:
    return file.lines[line - 1].rstrip().endswith(("{", ":", " do"))


def _usual_gap(file: SourceFile, indent: str) -> int:
    """The commonest number of blank lines before a definition at this indentation."""
    gaps: Counter[int] = Counter()
    for definition in file.definitions[1:]:
        if definition.kind != "value" and file.indent(definition.line) == indent:
            above = file.text_above(definition.start)
            if not _opens_block(file, above):
                gaps[definition.start - 1 - above] += 1
    default = 2 if syntax_of(file.path, file.text) is PYTHON and not indent else 1
    return gaps.most_common(1)[0][0] if gaps else default


def _spliced(file: SourceFile, at: int, lines: Sequence[str]) -> str:
    """The file's text with the new lines. Every old byte stays, and so does the lack of a last newline."""
    newline = "\r\n" if 2 * file.text.count("\r\n") > file.text.count("\n") else "\n"
    if at and at == len(file.lines) and not file.text.endswith("\n"):
        return file.text + newline + newline.join(lines)
    offset = file.text.startswith(BOM) + file.size(1, at)
    return file.text[:offset] + "".join(line + newline for line in lines) + file.text[offset:]


def _diff(file: SourceFile, at: int, lines: Sequence[str]) -> str:
    above = range(max(at - _DIFF_CONTEXT, 0), at)
    below = range(at, min(at + _DIFF_CONTEXT, len(file.lines)))
    rows = [
        *(f" {index + 1} {file.lines[index]}" for index in above),
        *(f"+{number} {line}" for number, line in enumerate(lines, at + 1)),
        *(f" {index + 1} {file.lines[index]}" for index in below),
    ]
    return "\n".join(row.removesuffix("\r") for row in rows)
