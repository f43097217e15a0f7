"""The little that the outline knows of each language family: its comments, strings and defining words.

Every pattern here either succeeds once it has started or has a bounded length, so masking is linear in time.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

STRING = "\x01"
"""Stands for each character of a string in masked code."""


@dataclass(frozen=True)
class Syntax:
    """A language family. The patterns are compiled on first use, since imports delay Pi's start."""

    comments: str
    strings: str
    keywords: str
    """The words that open a definition, joined by `|`."""
    braces: bool = True
    """Whether a block ends at its closing brace, rather than where its indentation does."""
    bare_functions: bool = False
    """Whether `name(…) {` defines a function with no keyword."""
    type_first: bool = False
    """Whether a declaration starts with its type, so that `struct a b;` defines no `a`."""
    exact: bool = False
    """Whether all comments and strings are known, so that a bracket without a partner is a fault."""

    def mask(self, text: str) -> str:
        """The text at the same length, with comments as spaces and strings as `STRING`."""
        return self._lexer.sub(_blank, text)

    def strings_in(self, text: str) -> list[re.Match[str]]:
        return [match for match in self._lexer.finditer(text) if not match["comment"]]

    @cached_property
    def _lexer(self) -> re.Pattern[str]:
        return re.compile(rf"(?P<comment>{self.comments})|{self.strings}", re.MULTILINE)


def _blank(match: re.Match[str]) -> str:
    filler = " " if match["comment"] else STRING
    return "\n".join(filler * len(line) for line in match[0].split("\n"))


def _quoted(quote: str, *, multiline: bool = False) -> str:
    stop = "" if multiline else r"\n"
    return rf"{quote}(?:[^{quote}\\{stop}]+|\\\r?[\s\S])*{quote}?"


def _triple(quote: str) -> str:
    return rf"{quote * 3}(?:[^{quote}\\]+|\\[\s\S]|{quote}(?!{quote * 2}))*(?:{quote * 3})?"


def _interpolated(quote: str, sigil: str, depth: int = 3) -> str:
    """A string whose `${…}` parts can hold more strings."""
    nested = f"|{_interpolated(quote, sigil, depth - 1)}" if depth else ""
    code = rf"""(?:[^{{}}'"{quote}]+{nested}|{_DOUBLE}|'[^'\n]{{0,80}}'|'|\{{[^{{}}]*\}}?)*"""
    return rf"{quote}(?:[^{quote}\\{sigil}]+|\\[\s\S]|[{sigil}]\{{{code}\}}?|[{sigil}])*{quote}?"


_DOUBLE, _SINGLE = _quoted('"'), _quoted("'")
_TRIPLE = _triple('"')
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_PROSE_SAFE_SINGLE = rf"(?<!\w){_SINGLE}"  # an apostrophe in markup opens no string
_HASH = r"#.*"
_SLASHES = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_REGEX = (
    r"/(?:(?<=[(,=:\[!&|?;{~]/)|(?<=[\s(,=:\[!&|?;{>~] /)|(?<=\t/)|(?<=return /))"
    r"(?![*> ])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,100}\]){1,400}/"
)
_HEREDOC = r"""<<[~-]?['"]?(?P<tag>[A-Z_]{2,40})\b[\s\S]*?(?:^[ \t]*(?P=tag)\b|\Z)"""
_DIRECTIVE = r"^[ \t]*#(?![ \t]*define\b)(?:\\\r?\n|/\*[\s\S]*?(?:\*/|\Z)|.)*"

PYTHON = Syntax(_HASH, "|".join([_TRIPLE, _triple("'"), _DOUBLE, _SINGLE]), "def|class|type", braces=False)
RUBY = Syntax(
    rf"{_HASH}|^=begin[\s\S]*?(?:^=end|\Z)",
    "|".join([r"\$['\"`]", _HEREDOC, _interpolated('"', "#"), _PROSE_SAFE_SINGLE, _REGEX]),
    "def|defp|defmodule|class|module",
    braces=False,
)
SCRIPT = Syntax(
    _SLASHES,
    "|".join([_DOUBLE, _PROSE_SAFE_SINGLE, _interpolated("`", "$"), _REGEX]),
    "function|class|interface|trait|enum|type|namespace|module",
    bare_functions=True,
)
GO = Syntax(_SLASHES, rf"{_DOUBLE}|{_CHARACTER}|`[^`]*`?", "func|type", exact=True)
RUST = Syntax(
    _SLASHES,
    "|".join([r'\b[bc]?r(?P<fence>#*)"[\s\S]*?(?:"(?P=fence)|\Z)', _quoted('"', multiline=True), _CHARACTER]),
    "fn|struct|enum|union|trait|impl|mod|type|macro_rules!",
    exact=True,
)
JAVA = Syntax(
    _SLASHES,
    f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}",
    "class|interface|@interface|enum|record|struct|namespace",
    bare_functions=True,
    type_first=True,
)
C = Syntax(
    f"{_SLASHES}|{_DIRECTIVE}",
    rf'R"(?P<fence>\w{{0,16}})\([\s\S]*?(?:\)(?P=fence)"|\Z)|{_DOUBLE}|{_CHARACTER}',
    "enum class|enum struct|class|struct|union|enum|namespace",
    bare_functions=True,
    type_first=True,
)
KOTLIN = Syntax(
    _SLASHES,
    f"{_TRIPLE}|{_DOUBLE}|{_CHARACTER}",
    "fun|func|fn|def|enum class|class|struct|enum|interface|protocol|extension|object|trait",
)
SHELL = Syntax(
    r"(?<!\S)#.*", f"{_HEREDOC}|{_DOUBLE}|{_PROSE_SAFE_SINGLE}", "function|sub", bare_functions=True
)
OTHER = Syntax(
    r"(?<!\S)(?:#|//|-- ).*", f"{_DOUBLE}|{_PROSE_SAFE_SINGLE}", "function|def|class", braces=False
)

_SUFFIXES = {
    PYTHON: "py pyi pyx pyw bzl",
    RUBY: "rb rake gemspec ex exs cr",
    SCRIPT: "ts tsx mts cts js jsx mjs cjs vue svelte php dart",
    GO: "go",
    RUST: "rs",
    JAVA: "java cs groovy",
    C: "c h cc cpp cxx hh hpp hxx inl cu m mm",
    KOTLIN: "kt kts swift scala zig",
    SHELL: "sh bash zsh pl pm",
}
_BY_SUFFIX = {f".{suffix}": syntax for syntax, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_INTERPRETER = {"python": PYTHON, "ruby": RUBY, "node": SCRIPT, "sh": SHELL}


def syntax_of(path: str, text: str = "") -> Syntax:
    """The family of a file, by its suffix or else its `#!` line."""
    interpreter = text[:100].partition("\n")[0] if text.startswith("#!") else ""
    named = next((syntax for name, syntax in _BY_INTERPRETER.items() if name in interpreter), OTHER)
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower(), named)
