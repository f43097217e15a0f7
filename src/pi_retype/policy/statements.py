"""Finds the lines that can become comments without changing what the rest of a stage means.

Such a line holds one simple statement and no other code. Lines are numbered from 0.
"""

import ast
import re
from collections import Counter

from pi_retype import packages
from pi_retype.policy.syntax import nodes_of

_OTHER_LINE_ENDS = re.compile("\r(?!\n)|[\u2028\u2029]")
_BLOCKS = {"program", "statement_block", "switch_case", "switch_default"}
_SIMPLE = re.compile(
    "(expression|return|throw|import|break|continue)_statement|(lexical|variable)_declaration"
)
_AFTER_STATEMENT = re.compile(rb"\s*(/\*((?!\*/).)*\*/\s*)*(//.*)?")


async def removable(code: str, language: str, lines: set[int]) -> set[int]:
    """Those of `lines` that can become comments. Without a grammar, none can."""
    if _OTHER_LINE_ENDS.search(code):  # they would end a comment early
        return set()
    if language == "python":
        return lines & _python_statements(code)
    await packages.ready()
    try:
        return _removable_typescript(code, lines)
    except packages.Unavailable:
        return set()


def _removable_typescript(code: str, wanted: set[int]) -> set[int]:
    lines = code.encode(errors="replace").split(b"\n")
    before = _typescript_statements(lines)
    lone = {
        row
        for kind, (row, start), (last_row, end) in before
        if row == last_row
        and row in wanted
        and _SIMPLE.fullmatch(kind)
        and not lines[row][:start].strip()
        and _AFTER_STATEMENT.fullmatch(lines[row][end:])
    }
    # Where semicolons are left out, the lines around a removed one can join into a single statement.
    after = _typescript_statements([b"" if row in lone else line for row, line in enumerate(lines)])
    return lone if after == {each for each in before if each[1][0] not in lone} else set()


def _typescript_statements(lines: list[bytes]) -> set[tuple[str, tuple[int, int], tuple[int, int]]]:
    """The type, start and end of what stands directly in a block. Empty if there is a syntax error."""
    nodes = nodes_of(b"\n".join(lines), "typescript")
    if nodes[0].has_error:
        return set()
    statements = (child for node in nodes if node.type in _BLOCKS for child in node.named_children)
    return {(node.type, node.start_point, node.end_point) for node in statements if node.type != "comment"}


def _python_statements(code: str) -> set[int]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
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
