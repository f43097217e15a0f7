"""What an `edit` makes of a text: it replaces unique pieces, all or none, and leaves every other byte."""

import contextlib
import itertools
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pi_retype.tools import Arguments, Result, ToolError

BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")
_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
# Models type the first character of a group where a file has one of the others.
_LOOKALIKES = (
    "'‘’‚‛",
    '"“”„‟',
    "-‐‑‒–—―−",
    " \u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
)
_ANY_LOOKALIKE = {character: f"[{group}]" for group in _LOOKALIKES for character in group}
_PLAIN = {ord(character): group[0] for group in _LOOKALIKES for character in group}


@dataclass(frozen=True, kw_only=True)
class CutRead(Result):
    """A read in which marks stand for lines that are too long for the tool."""

    uncut: str
    """The exact text. No hook has seen those lines, so it is for edits, never for a stage or the model."""


@dataclass(frozen=True)
class Piece:
    old: str
    new: str
    everywhere: bool = False


def whole_number(value: Any) -> int | None:
    """An argument as an integer, or None. Like Pi, this accepts a number that is written as text."""
    try:
        return None if value is None else int(float(value))
    except (TypeError, ValueError, OverflowError):
        return None


def with_edit_list(arguments: Arguments) -> Arguments:
    """Accepts what Pi accepts in place of the list: its JSON text, one edit, or a top-level pair."""
    edits = arguments.get("edits", [])
    if isinstance(edits, str):
        with contextlib.suppress(ValueError):
            edits = json.loads(edits)
    if isinstance(edits, dict):
        edits = [edits]
    if isinstance(edits, list) and "oldText" in arguments:
        edits = [*edits, arguments]
    return {**arguments, "edits": edits}


def pieces_of(arguments: Arguments) -> list[Piece]:
    """An edit's replacements. Empty if the arguments are malformed, which the tool itself will report."""
    edits, pieces = with_edit_list(arguments)["edits"], []
    for edit in edits if isinstance(edits, list) else ():
        match edit:
            case {"oldText": str(old), "newText": str(new)} if old:
                options = {**arguments, **edit}
                pieces.append(Piece(old, new, bool(options.get("replaceAll") or options.get("replace_all"))))
            case _:
                return []
    return pieces


def edited(before: str, pieces: Sequence[Piece], path: str) -> tuple[str, int]:
    """The new text, and the number of replacements."""
    spans = _spans(before, pieces, path)
    parts, position = [], 0
    for start, end, index in spans:
        new = _LINE_END.split(pieces[index].new)
        parts += [before[position:start], _line_end_at(before, start).join(new) if new[1:] else new[0]]
        position = end
    if (after := "".join(parts) + before[position:]) == before:
        raise ToolError(f"No changes made to {path}: the new text equals the old.")
    return after, len(spans)


def with_exact_matches(arguments: Arguments, content: str) -> Arguments:
    """An edit's arguments, with each old text spelled as in the file.

    After one loose match, Pi's `edit` normalises all the lines that it touches: `10⁶ mm²` becomes `106 mm2`.
    """
    pieces, plain = pieces_of(arguments), normalized(content)
    if all(normalized(piece.old) in plain for piece in pieces):
        return arguments
    try:
        spans = _spans(plain, pieces, arguments["path"])
    except ToolError:
        loose = loosely(plain)
        if all(loosely(piece.old) in loose for piece in pieces):
            raise
        return arguments  # the tool will refuse it, unless a hook corrects the call
    spans.sort(key=lambda span: span[2])
    edits = [{"oldText": plain[start:end], "newText": pieces[index].new} for start, end, index in spans]
    others = {key: value for key, value in arguments.items() if key not in ("oldText", "newText")}
    return {**others, "edits": edits}


def is_utf8(content: bytes | None) -> bool:
    return not content or content.decode(errors="replace").encode() == content


def normalized(text: str) -> str:
    """The text with line feeds for all line endings, as an edit matches it."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_ends(text: str) -> set[str]:
    return set(_LINE_END.findall(text))


def has_even_line_ends(text: str) -> bool:
    return line_ends(text) in (set(), {"\n"}, {"\r\n"})


def loosely(text: str) -> str:
    """The text without the differences that an edit overlooks, and that Pi's may therefore erase."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return "\n".join(line.rstrip() for line in _LINE_END.split(text))


def _spans(before: str, pieces: Sequence[Piece], path: str) -> list[tuple[int, int, int]]:
    """The start and end of each match, in order, with the index of its piece."""
    spans = sorted(
        (*span, index)
        for index, piece in enumerate(pieces)
        for span in _locate(before, piece, f"{f'edits[{index}]' if pieces[1:] else 'the text'} in {path}")
    )
    for (_, end, first), (start, _, second) in itertools.pairwise(spans):
        if start < end:
            raise ToolError(f"edits[{first}] and edits[{second}] overlap in {path}. Make them one edit.")
    return spans


def _locate(content: str, piece: Piece, subject: str) -> list[tuple[int, int]]:
    """Line endings never matter. Trailing blanks and typography matter only while there is an exact match."""
    lines = _LINE_END.split(piece.old)
    if "\r" in content:
        spans = [match.span() for match in re.finditer(_ANY_LINE_END.join(map(re.escape, lines)), content)]
    else:  # compiling a long piece would take far longer than the search
        old = "\n".join(lines)
        ends = itertools.accumulate(len(part) + len(old) for part in content.split(old)[:-1])
        spans = [(end - len(old), end) for end in ends]
    if not spans and piece.old.strip() and not piece.everywhere:
        loose = ("".join(_ANY_LOOKALIKE.get(c) or re.escape(c) for c in line.rstrip()) for line in lines)
        spans = [match.span() for match in re.finditer(rf"[ \t]*{_ANY_LINE_END}".join(loose), content)]
    if not spans:
        raise ToolError(f"Could not find {subject}.", kind="mismatch")
    if len(spans) > 1 and not piece.everywhere:
        raise ToolError(
            f"Found {len(spans)} occurrences of {subject}. Add context to make it unique.", kind="mismatch"
        )
    return spans


def _line_end_at(content: str, position: int) -> str:
    """The line ending for new text: as in Pi, the first one after `position`, or else the file's last."""
    feed = content.find("\n", position)
    feed = content.rfind("\n") if feed < 0 else feed
    if feed < 0:
        return "\r" if "\r" in content else "\n"
    return "\r\n" if content.endswith("\r", 0, feed) else "\n"
