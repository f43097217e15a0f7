"""What changes to the keys of JSON and YAML need besides lines: commas, dashes, a value without its key."""

import re
from collections.abc import Sequence
from textwrap import dedent

from pi_retype.edits.planning.indentation import indented
from pi_retype.edits.planning.splicing import Splice, with_comma
from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition
from pi_retype.source.outline.parsing import STRING
from pi_retype.tools import ToolError

_KEY = r"""\s*(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s"'\[{].*?)\s*:"""
_MASKED_KEY = rf"\s*[{STRING}\w$-]+\s*:"


def replace_key(file: SourceFile, key: Definition, lines: list[str]) -> Splice:
    """`lines` are a key with its value, or only the value. Old comments stay, unless `lines` have some."""
    text = SourceFile(file.path, dedent("\n".join(lines)))
    if key.in_list:
        if re.match(_MASKED_KEY, file.code[key.line - 1]) and not re.match(_MASKED_KEY, "".join(text.code)):
            lines = _under_key(file, key, text.lines)
        lines = with_comma(file, lines, file.code[key.end - 1].endswith(","))
    else:
        lines = _block(file, key, text)
    if key.end == key.line and len(lines) == 1 and not _comment(text, 1):
        lines = [lines[0] + _comment(file, key.line)]
    new = Splice(key.line if text.code[0] else key.start, key.end, lines)
    return indented(file, new, file.indent(key.line))


def _comment(file: SourceFile, line: int) -> str:
    """The comment at the end of a line, with the spaces before it."""
    return file.lines[line - 1][len(file.code[line - 1]) :].rstrip()


def _block(file: SourceFile, key: Definition, text: SourceFile) -> list[str]:
    """The lines that stand for a key, an item or a document of YAML's block style."""
    lines, members = text.lines, file.members(key)
    if is_item(file, key):
        return lines if opens_item(lines) else [f"- {lines[0]}", *_deeper(lines[1:])]
    is_document = members and members[0].line == key.line and not key.depth and key.name.isdigit()
    if is_document:
        return lines
    if opens_item(lines):
        return _under_key(file, key, ["", *lines])
    if any(d.label == key.name for d in text.definitions):
        return lines
    if not text.definitions and lines[0][:1] not in "|>'\"[{&*!#":
        # Without an indicator, YAML would join the lines of a script with spaces.
        old = re.search(r"\s([|>][+-]?)\s*(?:#.*)?$", file.lines[key.line - 1].rstrip())
        if (old and lines[1:]) or any(re.match(r"[^\s#]", line) for line in lines[1:]):
            return _under_key(file, key, [old[1] if old else "|", *lines])
    if not text.definitions or lines[0].startswith(("[", "{")):
        return _under_key(file, key, lines)
    raise ToolError(
        f'The text may be the value of {key.label}, or another key. Open it with "{key.name}:". '
        "To rename a key, use tools.edit."
    )


def _under_key(file: SourceFile, key: Definition, value: Sequence[str]) -> list[str]:
    """A value after its key, as the file spells that."""
    spelled = re.match(_KEY if key.in_list else rf"{_KEY}(?!\S)", file.lines[key.line - 1])
    first, *rest = value
    is_flush_yaml = file.language == "yaml" and any(line[:1].strip() for line in rest)
    header = f"{spelled[0].strip() if spelled else f'{key.name}:'} {first}".rstrip()
    return [header, *(_deeper(rest) if is_flush_yaml else rest)]


def _deeper(lines: Sequence[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]


def is_item(file: SourceFile, key: Definition) -> bool:
    return key.name.isdigit() and opens_item(file.lines[key.line - 1 : key.line])


def opens_item(lines: Sequence[str]) -> bool:
    first = next((line for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    return bool(re.match(r"\s*-(?:\s|$)", first))


def sibling_indent(file: SourceFile, definition: Definition) -> str:
    """The indentation of a definition's siblings. In YAML, the first key of an item stands after a dash."""
    lead = re.findall(r"^\s*(?:- +)*", file.lines[definition.line - 1])[0].replace("-", " ")
    return file.indent(definition.line) if is_item(file, definition) else str(lead)
