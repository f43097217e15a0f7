"""The languages that have a query file, and which of them a file is in. See docs/languages.md."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

_QUERIES = Path(__file__).parent.parent / "queries"


@dataclass(frozen=True, eq=False)
class Grammar:
    """A query file: its name, the `;; setting: value` lines that open it, and its patterns."""

    name: str
    settings: dict[str, list[str]]
    patterns: str

    def words(self, setting: str) -> list[str]:
        return " ".join(self.settings.get(setting, [])).split()

    def matches(self, setting: str, text: str) -> list[str]:
        """All that a setting's regexes match in a text."""
        patterns = self.settings.get(setting, ())
        return [match[0] for pattern in patterns for match in re.finditer(pattern, text, re.MULTILINE)]

    def has(self, trait: str) -> bool:
        return trait in self.words("traits")


@cache
def _read(name: str) -> Grammar:
    text = (_QUERIES / f"{name}.scm").read_text(encoding="utf-8")
    settings: dict[str, list[str]] = {}
    for setting, value in re.findall(r"(?m)^;; (\w+): (.*)", text):
        settings.setdefault(setting, []).append(value)
    for base in map(_read, settings.get("extends", [])):
        text += base.patterns
        for setting in base.settings.keys() - {"files", "shebang"}:
            settings[setting] = [*settings.get(setting, []), *base.settings[setting]]
    return Grammar(name, settings, text)


@cache
def grammars() -> list[Grammar]:
    """All but the query files that are only there to be extended."""
    every = [_read(file.stem) for file in sorted(_QUERIES.glob("*.scm"))]
    return [grammar for grammar in every if grammar.words("files")]


@cache
def _index(setting: str) -> dict[str, Grammar]:
    return {word.lower(): grammar for grammar in grammars() for word in grammar.words(setting)}


def is_program(path: str, text: str = "") -> bool:
    grammar = grammar_of(path, text)
    return grammar is not None and not grammar.has("data")


def grammar_of(path: str, text: str = "") -> Grammar | None:
    """The language of a file, by its name, its suffix or its `#!` line."""
    file, by_file = PurePosixPath(path.lower()), _index("files")
    shebang = text[:200].partition("\n")[0] if text.startswith("#!") else ""
    by_shebang = (_index("shebang").get(word) for word in reversed(re.findall("[a-z]+", shebang)))
    return by_file.get(file.name) or by_file.get(file.suffix) or next(filter(None, by_shebang), None)
