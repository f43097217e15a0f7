"""Decides what source may run: the size limit, then the user's rules. Nothing here does I/O."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pi_retype.limits import STAGE_BYTES, format_size

_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[\w+-]*[ \t]*(\r?\n.*\n)[ \t]*\2\s*", re.DOTALL)
_COMMENTS = {"typescript": "// ", "python": "pass  # "}  # a Python block cannot be empty


class Rejected(Exception):
    """The stage must not run. The message tells the model why."""


@dataclass(frozen=True)
class Admitted:
    """The source that may run, and what the model should know about it."""

    code: str
    notes: tuple[str, ...] = ()
    preamble_lines: int = 0
    """Lines before the model's line 1."""


def check_size(code: str, texts: Mapping[str, str]) -> None:
    size = sum(len(text.encode(errors="replace")) for text in (code, *texts, *texts.values()))
    if size > STAGE_BYTES:
        raise Rejected(
            f"code and texts are {format_size(size)}, over the limit of {format_size(STAGE_BYTES)}. "
            "Split the work."
        )


def unwrap(code: str) -> str:
    """Drops a BOM and a Markdown fence, leaving every line its number."""
    code = code.removeprefix("\ufeff")
    fenced = _FENCED.fullmatch(code)
    return fenced[1] + fenced[3] if fenced else code


def apply_rules(
    code: str, texts: Mapping[str, str], rules: Sequence[str], mode: str, language: str
) -> Admitted:
    if mode == "off" or not rules:
        return Admitted(code)
    for name, text in texts.items():
        if rule := _first_match(rules, text):
            raise Rejected(f"texts.{name} contains `{rule}`, which the user's rules forbid.")
    lines = code.split("\n")
    matches = {index: rule for index, line in enumerate(lines) if (rule := _first_match(rules, line))}
    if not matches:
        return Admitted(code)

    from pi_retype.policy.statements import LONE_STATEMENTS

    removable = LONE_STATEMENTS[language](code) if mode == "comment" else set()
    for index, rule in matches.items():
        if index not in removable:
            raise Rejected(f"line {index + 1} contains `{rule}`, which the user's rules forbid.")
        statement = lines[index].lstrip()
        lines[index] = lines[index].removesuffix(statement) + _COMMENTS[language] + statement
    notes = (
        f"Line {index + 1} did not run: the user's rules forbid `{rule}`." for index, rule in matches.items()
    )
    return Admitted("\n".join(lines), tuple(notes))


def _first_match(rules: Sequence[str], text: str) -> str | None:
    plain = _plain(text)
    return next((rule for rule in rules if rule in text or _plain(rule) in plain), None)


def _plain(text: str) -> str:
    """A rule pasted with a no-break space or a decomposed accent must not be silently off."""
    return unicodedata.normalize("NFKC", text)
