"""What changes to the keys of JSON and YAML need besides lines: commas, dashes, a value without its key."""

import re
from collections.abc import Sequence
from itertools import pairwise
from textwrap import dedent

from pi_retype.edits.planning.code import language, masked_lines, with_comma
from pi_retype.edits.planning.indentation import first_indent, indented
from pi_retype.edits.planning.splicing import Splice, line_splice
from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition
from pi_retype.source.outline.parsing import STRING
from pi_retype.tools import ToolError

_KEY = r"""\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'\[{].*?)\s*:"""
_MASKED_KEY = rf"\s*[{STRING}\w$-]+\s*:"


def replace_key(file: SourceFile, key: Definition, lines: list[str]) -> Splice:
    """The text is a key with its value, or only the value. The old comments stay, unless it has its own."""
    code, old = masked_lines(SourceFile(file.path, "\n".join(lines))), masked_lines(file)
    if key.in_list:
        if re.match(_MASKED_KEY, old[key.line - 1]) and not re.match(_MASKED_KEY, "".join(code)):
            lines = _under_key(file, key, lines)
        lines = with_comma(file, lines, old[key.end - 1].rstrip().endswith(","))
    else:
        lines = _block(file, key, lines)
    lines = indented(file, range(key.start - 1, key.end), lines, file.indent(key.line))
    if key.end == key.line and len(lines) == 1 and not _comment(file, lines[0]):
        lines[0] += _comment(file, file.lines[key.line - 1])
    return line_splice(file, key.line if code[0].strip() else key.start, key.end, lines)


def _comment(file: SourceFile, line: str) -> str:
    """The comment at the end of a line, with the spaces before it."""
    return line[len(masked_lines(SourceFile(file.path, line))[0].rstrip()) :].rstrip()


def _block(file: SourceFile, key: Definition, lines: list[str]) -> list[str]:
    """The lines that stand for a key, an item or a document of YAML's block style."""
    lines = dedent("\n".join(lines)).split("\n")
    if is_item(file, key):
        dashed = [f"- {lines[0]}", *(line and f"  {line}" for line in lines[1:])]
        return lines if opens_item(lines) else dashed
    members = file.members(key)
    is_document = members and members[0].line == key.line and not key.depth and key.name.isdigit()
    if is_document:
        return lines
    if opens_item(lines):
        indent = file.indent(members[0].line)[len(file.indent(key.line)) :] if members else "  "
        return [_key_text(file, key), *(line and indent + line for line in lines)]
    added = SourceFile(file.path, "\n".join(lines)).definitions
    if not added or lines[0].startswith(("[", "{")):
        return _under_key(file, key, lines)
    old, outer, inner = (
        {d.name for d in among if d.depth == depth}
        for among, depth in ((members, key.depth + 1), (added, 0), (added, 1))
    )
    is_renamed = old.isdisjoint(outer) and (not old or not old.isdisjoint(inner))
    if key.name not in outer and not is_renamed:
        raise ToolError(
            f'The text may be the value of {key.label}, or another key. Open it with "{key.name}:".'
        )
    return lines


def _key_text(file: SourceFile, key: Definition) -> str:
    """A key as the file spells it, with its colon."""
    spelled = re.match(_KEY if key.in_list else rf"{_KEY}(?!\S)", file.lines[key.line - 1])
    return spelled[0].strip() if spelled else f"{key.name}:"


def _under_key(file: SourceFile, key: Definition, lines: Sequence[str]) -> list[str]:
    first, *rest = dedent("\n".join(lines)).split("\n")
    indent = "  " if language(file) == "yaml" and any(line[:1].strip() for line in rest) else ""
    return [f"{_key_text(file, key)} {first}", *(line and indent + line for line in rest)]


def insert_beside_key(file: SourceFile, key: Definition, lines: list[str], *, after: bool) -> list[Splice]:
    """The splices that add siblings to a key. The last is the new lines."""
    members = [d for d in file.members(key) if d.depth == key.depth + 1]
    is_flush = not first_indent(lines)
    if is_flush and not key.in_list and opens_item(lines) != is_item(file, key):
        if not (after and members and opens_item(lines) and is_item(file, members[-1])):
            what = "a list item" if is_item(file, key) else "a key"
            raise ToolError(f"{key.label} is {what}, and the text is not. Indent the text as it should be.")
        key = members[-1]
    at = key.end if after else key.start - 1
    if is_flush:
        indent = file.indent(key.line) if key.in_list else " " * column(file, key)
        lines = indented(file, range(at, at), lines, indent)
    splices, lines = separated(file, key, lines, after=after)
    gap = [""] * _gap(file, key)
    return [*splices, line_splice(file, at + 1, at, [*gap, *lines] if after else [*lines, *gap])]


def separated(
    file: SourceFile, sibling: Definition, lines: list[str], *, after: bool
) -> tuple[list[Splice], list[str]]:
    """The comma that a member of a list needs once new lines follow it, and those lines with their own."""
    if not sibling.in_list:
        return [], lines
    last = masked_lines(file)[sibling.end - 1].rstrip()
    if after and not last.endswith(","):
        end = file.offsets[sibling.end - 1] + len(last)
        return [Splice(end, end, ",")], with_comma(file, lines, False)
    return [], with_comma(file, lines, True)


def _gap(file: SourceFile, key: Definition) -> int:
    """The fewest blank lines between two of a key's siblings."""
    siblings = [d for d in file.definitions if d.owners == key.owners]
    return min((b.start - 1 - file.text_above(b.start) for _, b in pairwise(siblings)), default=0)


def is_item(file: SourceFile, key: Definition) -> bool:
    return key.name.isdigit() and opens_item(file.lines[key.line - 1 : key.line])


def opens_item(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    return bool(re.match(r"\s*-(?:\s|$)", first))


def column(file: SourceFile, key: Definition) -> int:
    """Where a YAML key or an item's dash stands. The first key of an item follows the dash."""
    line = file.lines[key.line - 1]
    return len(line) - len(line.lstrip() if is_item(file, key) else re.sub(r"^\s*(- +)*", "", line))
