"""A change to a file, told in a few words: the definitions that it touched, and its text if that is short."""

from dataclasses import dataclass, replace
from typing import Literal

from pi_retype.runs.change import Change
from pi_retype.source.outline import outline

_QUOTE_CHARS = 240
_OUTLINE_CHARS = 500_000


@dataclass(frozen=True)
class Touched:
    """A definition or a section."""

    label: str
    mark: Literal["+", "-", ""]
    """Added, removed or changed."""
    header: str = ""
    """The line that names a function, which tells how to call it."""


@dataclass(frozen=True)
class EditSummary:
    path: str
    verb: Literal["created", "deleted", ""] = ""
    touched: tuple[Touched, ...] = ()
    line: int = 0
    quote: str = ""
    """The new text at `line`, whole or not at all, so that it can anchor the next edit."""


def edit_of(change: Change, seen: str, in_detail: bool = True) -> EditSummary:
    """Summarises a change. It quotes only text that occurs in `seen`, the run's stage and reply."""
    if change.after is None:
        return EditSummary(change.path, "deleted")
    verb: Literal["created", ""] = "created" if change.before is None else ""
    if change.private or not in_detail:
        return EditSummary(change.path, verb)
    before, after = (
        text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (change.before or "", change.after)
    )
    touched = tuple(
        each if each.header in seen else replace(each, header="")
        for each in _touched(change.path, before, after)
    )
    line, quote = _new_text(before, after)
    is_seen = all(row.strip() in seen for row in quote.split("\n"))
    return EditSummary(change.path, verb, touched, line, quote if is_seen else "")


def _touched(path: str, before: str, after: str) -> tuple[Touched, ...]:
    if max(len(before), len(after)) > _OUTLINE_CHARS:
        return ()
    old, new = _definitions(path, before), _definitions(path, after)
    touched = []
    for key, definition in (old | new).items():
        is_part_of_another = (key[:-1] in old) != (key[:-1] in new)
        if key not in new and not is_part_of_another:
            touched.append(Touched(definition.label, "-"))
        elif key not in old and not is_part_of_another:
            touched.append(Touched(definition.label, "+", definition.header))
        elif key in old and key in new and old[key].own_lines != definition.own_lines:
            header = definition.header if definition.header != old[key].header else ""
            touched.append(Touched(definition.label, "", header))
    return tuple(touched)


@dataclass(frozen=True)
class _Definition:
    label: str
    header: str
    own_lines: list[str]
    """The definition's lines, except blank ones and those of the definitions inside it."""


def _definitions(path: str, text: str) -> dict[tuple[str, ...], _Definition]:
    lines = text.split("\n")
    definitions: dict[tuple[str, ...], _Definition] = {}
    innermost: dict[int, _Definition] = {}
    for found in outline(path, text):
        header = lines[found.line - 1].strip(" \t{:") if found.kind == "function" else ""
        # A header that goes on in the next line would show only some of the parameters.
        is_whole = 0 < header.count("(") == header.count(")") and len(header) <= 100
        definition = _Definition(found.label, header if is_whole else "", [])
        definition = definitions.setdefault((*found.owners, found.name), definition)
        innermost.update(dict.fromkeys(range(found.start - 1, found.end), definition))
    for row, definition in sorted(innermost.items()):
        if lines[row].strip():
            definition.own_lines.append(lines[row])
    return definitions


def _new_text(before: str, after: str) -> tuple[int, str]:
    """The lines from the first that differs to the last, and where they start."""
    old, new = before.split("\n"), after.split("\n")
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    start = next((row for row, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(old))
    start = next((row for row in range(start, len(new)) if new[row].strip()), len(new))
    text = "\n".join(new[start:]).rstrip()
    return (start + 1, text) if 0 < len(text) <= _QUOTE_CHARS else (0, "")
