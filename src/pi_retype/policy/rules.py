"""Applies the user's rules: text that a stage must not contain."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pi_retype.languages import Language
from pi_retype.policy.statements import disabled, removable


class Rejected(Exception):
    """The stage must not run. The message tells the model why."""


@dataclass(frozen=True)
class Admitted:
    """The stage that may run, and what the model should know about it."""

    code: str
    texts: Mapping[str, str]
    notes: tuple[str, ...] = ()
    preamble_lines: int = 0
    """How many lines were added before the first line that the model wrote."""


async def apply_rules(
    code: str, texts: Mapping[str, str], rules: Sequence[str], mode: str, language: Language
) -> Admitted:
    if mode == "off" or not rules:
        return Admitted(code, texts)
    for name, text in texts.items():
        if rule := _first_match(rules, text):
            raise Rejected(f"texts.{name} contains `{rule}`, which the user's rules forbid.")
    lines = code.split("\n")
    matches = {index: rule for index, line in enumerate(lines) if (rule := _first_match(rules, line))}
    if not matches:
        return Admitted(code, texts)

    lone = await removable(lines, language, set(matches)) if mode == "comment" else set()
    for index, rule in matches.items():
        if index not in lone:
            raise Rejected(f"line {index + 1} contains `{rule}`, which the user's rules forbid.")
    notes = (
        f"Line {index + 1} did not run: the user's rules forbid `{rule}`." for index, rule in matches.items()
    )
    return Admitted("\n".join(disabled(lines, language, lone)), texts, tuple(notes))


def _first_match(rules: Sequence[str], text: str) -> str | None:
    plain = _plain(text)
    return next((rule for rule in rules if rule in text or _plain(rule) in plain), None)


def _plain(text: str) -> str:
    """A rule pasted with a no-break space or a decomposed accent must not be silently off."""
    return unicodedata.normalize("NFKC", text)
