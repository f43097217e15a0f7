"""Finds the lines that can become comments without changing what the rest of a stage means.

Such a line holds one simple statement and no other code. Lines are numbered from 0.
"""

import re
from typing import NamedTuple

from pi_retype import packages
from pi_retype.languages import Language
from pi_retype.source.outline.parsing import try_parse

_OTHER_LINE_ENDS = re.compile("\r(?!\n)|[\u2028\u2029]")
_BLOCKS = {"program", "statement_block", "switch_case", "switch_default", "module", "block"}
_SIMPLE = re.compile(
    "(expression|return|throw|raise|assert|delete|import|import_from|break|continue)_statement"
    "|(lexical|variable)_declaration"
)
_AFTER_STATEMENT = re.compile(rb";?\s*(/\*((?!\*/).)*\*/\s*)*((//|#).*)?")


class _Statement(NamedTuple):
    kind: str
    first: int
    last: int
    is_alone: bool
    """Whether the statement takes one line, and shares it with no other code."""


async def removable(lines: list[str], language: Language, wanted: set[int]) -> set[int]:
    """Those of the `wanted` lines that can become comments. Without a grammar, none can."""
    if _OTHER_LINE_ENDS.search("\n".join(lines)):  # such a line ending would end a comment early
        return set()
    await packages.ready()
    before = _statements(lines, language)
    simple = (node for node in before if node.first in wanted and _SIMPLE.fullmatch(node.kind))
    lone = {node.first for node in simple if node.is_alone}
    # Where semicolons are left out, the lines around a removed one can join into a single statement.
    after = _statements(disabled(lines, language, lone), language)
    return lone if all(node.first in lone for node in before ^ after) else set()


def disabled(lines: list[str], language: Language, rows: set[int]) -> list[str]:
    return [
        re.sub(r"(?=\S)", language.disabled_line, line, count=1) if row in rows else line
        for row, line in enumerate(lines)
    ]


def _statements(lines: list[str], language: Language) -> set[_Statement]:
    """What stands directly in a block. Empty if there is a syntax error."""
    parsed = try_parse(f"stage{language.suffixes[0]}", "\n".join(lines))
    if not parsed or parsed.root.has_error:
        return set()
    found = set()
    for node in (child for block in parsed.walk() if block.type in _BLOCKS for child in block.named_children):
        first, last = parsed.row_at(node.start_byte), parsed.row_at(node.end_byte)
        is_first = not parsed.source[parsed.offsets[first] : node.start_byte].strip()
        is_last = _AFTER_STATEMENT.fullmatch(parsed.source, node.end_byte, parsed.offsets[last + 1] - 1)
        if node.type != "comment":
            found.add(_Statement(node.type, first, last, first == last and is_first and bool(is_last)))
    return found
