"""Tells a file's code from its strings and comments, so that a change leaves the strings alone."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition
from pi_retype.source.outline.keys import JSON_COMMENT, JSON_STRING, is_json
from pi_retype.source.outline.syntax import OTHER, PYTHON, STRING, syntax_of

_JSON_LITERAL = rf"(?P<comment>{JSON_COMMENT})|{JSON_STRING}|'[^'\n]*'"
_YAML_LITERAL = rf"(?P<comment>(?<!\S)#.*)|(?<![^\s\[{{,])(?:{JSON_STRING}|'(?:[^'\n]|'')*+')"


def is_yaml(file: SourceFile) -> bool:
    return file.path.lower().endswith((".yml", ".yaml"))


def is_python(file: SourceFile) -> bool:
    return syntax_of(file.path, file.text) is PYTHON


def is_program(file: SourceFile) -> bool:
    """Whether the file is in a programming language that the outline knows."""
    return syntax_of(file.path, file.text) is not OTHER and not is_yaml(file)


@lru_cache(maxsize=4)
def masked_lines(file: SourceFile) -> list[str]:
    """The file's lines with their comments blanked and their strings filled in."""
    text = "\n".join(file.lines)
    if literal := _JSON_LITERAL if is_json(file.path) else _YAML_LITERAL if is_yaml(file) else None:
        return re.sub(literal, lambda m: re.sub(".", " " if m["comment"] else STRING, m[0]), text).split("\n")
    return syntax_of(file.path, file.text).mask(text).split("\n")


def first_definition(file: SourceFile, lines: Sequence[str]) -> Definition | None:
    """The function, class or section with which new lines for a file begin."""
    first = next(iter(SourceFile(file.path, "\n".join(lines).strip("\n")).definitions), None)
    return first if first and first.start == 1 and first.kind not in ("value", "key") else None


def is_in_list(file: SourceFile, definition: Definition) -> bool:
    """Whether commas part a definition from its siblings, as in an object literal."""
    if not is_program(file) or not syntax_of(file.path, file.text).braces:
        return False
    code = masked_lines(file)
    above = next((line.rstrip() for line in reversed(code[: definition.start - 1]) if line.strip()), "")
    last = code[definition.end - 1].rstrip()
    is_member = re.match(r"\s*(?:(?:async|get|set) )?\*?[\w$]+\s*[(:<]", code[definition.line - 1])
    follows_mark = re.search(r"(?:,|(?:[=(,:\[]|return|default)\s*\{)$", above[-20:])
    return last.endswith(",") or bool(is_member and follows_mark and not last.endswith(";"))


def with_comma(file: SourceFile, lines: Sequence[str], wanted: bool) -> list[str]:
    """New lines for a file, with or without a comma after their last code."""
    code, result = masked_lines(SourceFile(file.path, "\n".join(lines))), list(lines)
    for row in [row for row, line in enumerate(code) if line.strip()][-1:]:
        end = len(code[row].rstrip())
        result[row] = lines[row][:end].removesuffix(",") + "," * wanted + lines[row][end:]
    return result


def bracket_depth(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def rows_in_strings(file: SourceFile, lines: Sequence[str], *, docstrings: bool = True) -> set[int]:
    """The rows, from 0, that begin inside a string, if these were the file's lines."""
    if not is_program(file):
        return set()
    syntax, text = syntax_of(file.path, file.text), "\n".join(lines)
    code = syntax.mask(text) if syntax is PYTHON and not docstrings else ""
    rows: set[int] = set()
    row = offset = depth = 0
    for string in syntax.strings_in(text):
        if "\n" not in string[0]:
            continue
        row += text.count("\n", offset, string.start())
        depth += bracket_depth(code[offset : string.start()])
        offset = string.start()
        if not (code and depth <= 0 and _stands_alone(code, offset, string.end())):
            rows.update(range(row + 1, row + 1 + string[0].count("\n")))
    return rows


def _stands_alone(code: str, start: int, end: int) -> bool:
    """Whether a Python string outside brackets is a whole statement, and so documentation."""
    line = code.rfind("\n", 0, start) + 1
    is_continued = code[max(line - 3, 0) : line].rstrip().endswith("\\")
    is_last = re.compile(r"[ \t\r]*$", re.MULTILINE).match(code, end)
    return bool(is_last) and not is_continued and code[line:start].strip() in ("", "r", "R", "u", "U")
