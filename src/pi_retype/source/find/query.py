"""What a search's pattern says: the names that it looks for, and what it may have meant."""

import re
import warnings
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

_KEYWORDS = (
    "def|class|function|func|fn|fun|struct|enum|union|interface|trait|impl|type|module|define|const|let|var"
    "|defp|defmodule|defmacro|object|val|record|protocol"
)


@dataclass(frozen=True)
class SearchQuery:
    pattern: str
    paths: Sequence[str]
    glob: str | None = None
    ignore_case: bool = False

    @property
    def flags(self) -> re.RegexFlag:
        return re.IGNORECASE if self.ignore_case else re.NOFLAG

    @property
    def for_any_line_end(self) -> str:
        """The pattern, with a `$` that also matches before the CR of a CRLF."""
        token = r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*+\]|(\$)(?=[|)]|\Z)"
        return re.sub(token, lambda match: r"\r?$" if match[1] else match[0], self.pattern)

    @cached_property
    def member(self) -> tuple[str, str] | None:
        """The owner and the name in `Class.method`, a text that the definition itself does not contain."""
        match = re.fullmatch(r"([A-Z]\w*)(?:\\?\.|::|#)([^\W\d]\w*)(?:\\b|\\?\()?", self.pattern)
        return (match[1], match[2]) if match else None

    @cached_property
    def names(self) -> set[str]:
        """The names that the pattern looks for: its words, less keywords such as `def`."""
        if self.member:
            return {self.member[1]}
        plain = re.sub(r"\\[A-Za-z]|\[[^\]]{0,80}\]|\(\?\w*:?", " ", self.pattern[:1000])
        words = set(re.findall(r"[^\W\d]\w*", plain))
        return (words - {*_KEYWORDS.split("|"), "self", "this", "async", "export", "pub", "import"}) or words

    def column_in(self, line: str) -> int:
        """About where a line matches.

        Python can take exponential time over a pattern that ripgrep runs at once, so only the pieces between
        its repetitions are tried, and then its names.
        """
        pieces = re.split(r"(?<!\\)(?:[*+]|\{\d*,\d*\}|(?<=[)?])\{\d+\})\??", self.pattern[:1000])
        for piece in [*sorted(pieces, key=len, reverse=True), *sorted(self.names, key=len, reverse=True)]:
            with suppress(re.error, OverflowError), warnings.catch_warnings(action="ignore"):
                if (match := re.search(piece, line, self.flags)) and match[0]:
                    return match.start()
        return 0

    def as_text(self) -> "SearchQuery":
        """Escapes the pattern, except what a model still means as regex: the `|` in `a(|b(`, and `\\b`."""
        choices = re.split(r"(?<![|\\ ])\|(?![| ])", self.pattern)
        special = r"(\\[bsSwd][*+]?|\\[^\w<>]|\.\*)|[][\\.+*?(){}^$|]"
        escaped = (re.sub(special, lambda m: m[1] or f"\\{m[0]}", choice) for choice in choices)
        return replace(self, pattern="|".join(filter(None, escaped)))

    def second_guesses(self) -> Iterator[tuple[str, "SearchQuery"]]:
        """What a pattern that matches nothing may have meant."""
        if "\\|" in self.pattern:
            yield "With | for \\|", replace(self, pattern=self.pattern.replace("\\|", "|"))
        if re.search(r"(?<!\\)[(\[$*+?]", self.pattern):
            yield "As text", self.as_text()
        if (glob := self.glob) and any(glob.startswith(f"{path.rstrip('/')}/") for path in self.paths):
            yield "With the glob from the working folder", replace(self, paths=["."])
        if not self.ignore_case:
            yield "Ignoring case", replace(self, ignore_case=True)


def defining(names: Set[str]) -> str:
    """A regex, valid in Python and in ripgrep, for the lines that may define one of the names."""
    name = f"(?:{'|'.join(sorted(names))})"
    return (
        rf"\b(?:{_KEYWORDS})[ *]+(?:\([^()]*\) *|[\w.<>?]+[.:])?{name}\b"
        rf"|^(?:\w+ )*{name} *(?::[^=]*)?=[^=]"
        rf"|^\s*(?:[\w<>\[\],*&:]+ )*[*&]?(?:\w+::)*{name}(?:<.*>)?\(.*\{{\s*$"
        rf"|^(?:\w[\w<>*&:]* |\s+(?:public|private|protected|static|async) [^=(]*)[*&]?(?:\w+::)*{name}\("
        rf"|^(?:\w+::)*{name}\("
    )
