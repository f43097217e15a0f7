"""Finds the lines that can become comments without changing what the rest of a stage means.

Such a line is plainly one whole statement. In doubt, a line is not one.
Lines are numbered from 0.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

_HEADS = {"if", "for", "while", "with", "switch", "catch"}
_BEFORE_BLOCK = {"", ")", "head)", "=>", "else", "try", "catch", "finally", "do"}
_OPERATOR_WORDS = {"in", "of", "instanceof", "as", "satisfies", "extends"}
_UNFINISHED_WORDS = _OPERATOR_WORDS | {"else", "do", "await", "yield", "new", "typeof", "void", "delete"}
_UNFINISHED_WORDS |= {"throw", "case", "const", "let", "var", "async", "function", "class", "import", "from"}
_CONTINUING_WORDS = _OPERATOR_WORDS | {"else", "catch", "finally", "from"}
_TOKEN = re.compile(
    r"""(?P<space>\s+) | (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z)) | (?P<word>[\w$]+)
      | (?P<literal>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+') | (?P<mark>=>|\+\+|--|.)""",
    re.VERBOSE | re.DOTALL,
)
_REGEX = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_TEMPLATE_PIECE = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{|\\?\Z)", re.DOTALL)
_OTHER_LINE_ENDS = re.compile("\r(?!\n)|[\u2028\u2029]")


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str
    first_line: int
    last_line: int
    inside: str
    """The innermost bracket around it: "block", "head", "template", or the bracket itself."""
    depth: int

    @property
    def ends_value(self) -> bool:
        if self.kind == "word":
            return self.text not in _UNFINISHED_WORDS
        return self.kind == "literal" or self.text in (")", "]", "}", "++", "--")

    @property
    def starts_statement(self) -> bool:
        return self.kind == "word" and self.text not in _CONTINUING_WORDS


def _tokens(code: str) -> Iterator[_Token]:
    open_brackets = ["block"]
    position = line = 0
    recent = ["", ""]
    after_value = False
    while match := _TOKEN.match(code, position):
        kind, text, end, opens = match.lastgroup or "", match[0], match.end(), None
        if text in (")", "]", "}") and len(open_brackets) > 1:
            text = {"head": "head)", "template": "`"}.get(open_brackets.pop(), text)
        if text == "`" and (piece := _TEMPLATE_PIECE.match(code, end)):
            end = piece.end()
            kind, opens = ("mark", "template") if piece[1] == "${" else ("literal", None)
        elif text == "/" and not after_value and (regex := _REGEX.match(code, position)):
            kind, end = "literal", regex.end()
        elif text == "(":
            opens = "head" if recent[-1] in _HEADS or recent == ["for", "await"] else text
        elif text in ("[", "{"):
            opens = "block" if text == "{" and recent[-1] in _BEFORE_BLOCK else text
        last_line = line + code.count("\n", position, end)
        if kind != "space":
            token = _Token(kind, text, line, last_line, open_brackets[-1], len(open_brackets))
            yield token
            if kind != "comment":
                recent = [recent[-1], "name" if kind == "word" and recent[-1] == "." else text]
                after_value = token.ends_value and text != "return"
        if opens:
            open_brackets.append(opens)
        position, line = end, last_line


def lone_typescript_statements(code: str) -> set[int]:
    if _OTHER_LINE_ENDS.search(code):  # they would end a comment early
        return set()
    everything = list(_tokens(code))
    tokens = [token for token in everything if token.kind != "comment"]
    lines = [list(line) for _, line in groupby(tokens, lambda token: token.first_line)]
    lone = set()
    for index, line in enumerate(lines):
        before = lines[index - 1][-1] if index else None
        after = lines[index + 1][0] if index + 1 < len(lines) else None
        if _is_one_statement(line) and _stands_apart(before, line, after):
            lone.add(line[0].first_line)
    spanning = (token for token in everything if token.last_line > token.first_line)
    return lone - {n for token in spanning for n in range(token.first_line, token.last_line + 1)}


def _is_one_statement(line: list[_Token]) -> bool:
    first, last = line[0], line[-1]
    outermost = [token.text for token in line[:-1] if token.depth == first.depth]
    return (
        first.starts_statement
        and first.text not in {*_HEADS, "do", "try", "case", "default", "function", "class", "async"}
        and first.inside == "block"
        and min(token.depth for token in line) == first.depth == last.depth
        and ";" not in outermost
        and (last.text == ";" or last.ends_value)
    )


def _stands_apart(before: _Token | None, line: list[_Token], after: _Token | None) -> bool:
    closed_before = before is None or before.text in (";", "{")
    if not (closed_before or (before and before.ends_value)):
        return False
    # Without a semicolon on each side, what follows could join this line or the one before.
    separated = closed_before and line[-1].text == ";"
    return after is None or after.starts_statement or after.text == "}" or separated


def lone_python_statements(code: str) -> set[int]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    if _OTHER_LINE_ENDS.search(code):
        return set()
    lines = code.split("\n")
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    starts = Counter(node.lineno for node in statements)
    ends = Counter(node.end_lineno for node in statements if not hasattr(node, "body"))
    return {
        node.lineno - 1
        for node in statements
        if node.lineno == node.end_lineno
        and starts[node.lineno] == ends[node.lineno] == 1
        and not lines[node.lineno - 1].encode()[: node.col_offset].strip()
        and not lines[node.lineno - 2].rstrip().endswith("\\")
    }


LONE_STATEMENTS = {"typescript": lone_typescript_statements, "python": lone_python_statements}
