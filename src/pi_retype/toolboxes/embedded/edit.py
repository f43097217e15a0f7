"""`edit`: replaces unique pieces of a file, all or none, and leaves every other byte as it was."""

import contextlib
import difflib
import itertools
import json
import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, WithJsonSchema

from pi_retype.toolboxes import Arguments, Result, ToolError
from pi_retype.toolboxes.embedded.files import load
from pi_retype.toolboxes.embedded.setting import Setting
from pi_retype.toolboxes.saving import save

_LINE_END = re.compile(r"\r\n|\r|\n")
_ANY_LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
# Models type the first character of a group where a file has one of the others.
_LOOKALIKES = ("'‘’‚‛", '"“”„‟', "-‐‑‒–—―−", " \u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u205f\u3000")
_ANY_LOOKALIKE = {character: f"[{group}]" for group in _LOOKALIKES for character in group}
_CONTEXT_LINES = 4

_EDIT_SCHEMA = {
    "type": "object",
    "properties": {"oldText": {"type": "string"}, "newText": {"type": "string"}},
    "required": ["oldText", "newText"],
}


@dataclass(frozen=True)
class Edit:
    oldText: Annotated[str, Field(min_length=1)]
    newText: str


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


async def edit(
    setting: Setting,
    path: str,
    edits: Annotated[
        list[Edit], Field(min_length=1), WithJsonSchema({"type": "array", "items": _EDIT_SCHEMA})
    ],
) -> Result:
    """Replace pieces of a file. Each oldText must occur once in the present file, and none may overlap."""
    file = setting.locate(path)
    try:
        before = load(file).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{path} is not UTF-8, so an edit would damage it. Use bash.") from None
    spans = sorted(
        (*_locate(before, one.oldText, f"{f'edits[{index}]' if edits[1:] else 'the text'} in {path}"), index)
        for index, one in enumerate(edits)
    )
    for (_, end, first), (start, _, second) in itertools.pairwise(spans):
        if start < end:
            raise ToolError(f"edits[{first}] and edits[{second}] overlap in {path}. Make them one edit.")
    pieces, position = [], 0
    for start, end, index in spans:
        pieces += [before[position:start], _LINE_END.sub(_line_end_at(before, start), edits[index].newText)]
        position = end
    after = "".join(pieces) + before[position:]
    if after == before:
        raise ToolError(f"No changes made to {path}: the new text equals the old.")
    diff = _diff(_LINE_END.split(before), _LINE_END.split(after))
    save(file, after)
    return Result(f"Successfully replaced {len(edits)} block(s) in {path}.", diff=diff)


def _locate(content: str, old: str, subject: str) -> tuple[int, int]:
    """Line endings never matter. Trailing blanks and typography matter only while there is an exact match."""
    lines = _LINE_END.split(old)
    matches = list(re.finditer(_ANY_LINE_END.join(map(re.escape, lines)), content))
    if not matches and old.strip():
        loose = ("".join(_ANY_LOOKALIKE.get(c) or re.escape(c) for c in line.rstrip()) for line in lines)
        matches = list(re.finditer(rf"[ \t]*{_ANY_LINE_END}".join(loose), content))
    if not matches:
        raise ToolError(f"Could not find {subject}.", kind="mismatch")
    if len(matches) > 1:
        raise ToolError(
            f"Found {len(matches)} occurrences of {subject}. Add context to make it unique.", kind="mismatch"
        )
    return matches[0].span()


def _line_end_at(content: str, position: int) -> str:
    found = _LINE_END.search(content, position) or _LINE_END.search(content)
    return found[0] if found else "\n"


def _diff(old: list[str], new: list[str]) -> str:
    # difflib is slow on long files, so it sees only the part from the first change to the last.
    skipped = max(0, _shared_lines(old, new) - _CONTEXT_LINES)
    old, new = old[skipped:], new[skipped:]
    tail = max(0, _shared_lines(old[::-1], new[::-1]) - _CONTEXT_LINES)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    width = len(str(skipped + max(len(old), len(new))))

    def numbered(sign: str, lines: list[str], start: int, end: int) -> list[str]:
        if end == len(lines) and not lines[-1]:  # what follows the last line ending is no line
            end -= 1
        return [f"{sign}{skipped + index + 1:>{width}} {lines[index]}" for index in range(start, end)]

    hunks = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES):
        rows = []
        for kind, old_start, old_end, new_start, new_end in group:
            rows += numbered(" " if kind == "equal" else "-", old, old_start, old_end)
            if kind != "equal":
                rows += numbered("+", new, new_start, new_end)
        hunks.append("\n".join(rows))
    return f"\n {'':>{width}} ...\n".join(hunks)


def _shared_lines(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
