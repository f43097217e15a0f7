"""What the outline knows of each language: its comments, strings, statements and defining words."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

from pi_retype.source.outline.c_literals import scan_c
from pi_retype.source.outline.literals import (
    SLASHES,
    STRING,
    UNCLOSED,
    Scanner,
    quoted,
    scanner,
    triple_quoted,
)
from pi_retype.source.outline.ruby_literals import scan_ruby
from pi_retype.source.outline.script_literals import scan_component, scan_script

__all__ = ["OTHER", "PYTHON", "STRING", "C", "Syntax", "syntax_of"]


@dataclass(frozen=True, eq=False)
class Syntax:
    """A language family. Its patterns are compiled on first use, since imports delay Pi's start."""

    scan: Scanner
    keywords: str
    """The words that open a definition, joined by `|`."""
    braces: bool = True
    """Whether a block ends at its closing brace, rather than at `end` or where its indentation does."""
    semicolons: bool = False
    """Whether a statement goes on until its semicolon, rather than to the end of its row."""
    bare_functions: bool = False
    """Whether `name(…) {` defines a function with no keyword."""
    type_first: bool = False
    """Whether a declaration starts with its type, so that `struct a b;` defines no `a`."""
    exact: bool = False
    """Whether all comments and strings are known, so that a bracket without a partner is a fault."""
    brackets: str = r"[][(){}]"

    def mask(self, text: str) -> str:
        """The text at the same length and with the same rows: comments as spaces, strings as `STRING`."""
        pieces, kept = [], 0
        for start, end, mask in self.scan(text + "\n"):
            pieces += [text[kept:start], re.sub(r"[^\n]", mask.replace(UNCLOSED, STRING), text[start:end])]
            kept = end
        return "".join([*pieces, text[kept:]])

    def strings_in(self, text: str) -> list[re.Match[str]]:
        spans = [(start, end) for start, end, mask in self.scan(text + "\n") if mask in (STRING, UNCLOSED)]
        return [match for span in spans if (match := re.compile(r"(?s).+").match(text, *span))]


_DOUBLE, _SINGLE, _TRIPLE = quoted('"'), quoted("'"), triple_quoted('"')
_LONG_DOUBLE, _LONG_SINGLE = quoted('"', multiline=True), quoted("'", multiline=True)
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8})'"
_PROSE_SAFE_SINGLE = r"'(?<!\w')(?:[^'\\\n]|\\.){0,400}+'"  # an apostrophe in markup opens no string
_HASH, _SPACED_HASH = r"#.*", r"#(?<!\S#).*"
_NESTING_SLASHES = r"//.*|/\*(?:/\*[\s\S]*?(?:\*/|\Z)|[\s\S])*?(?:\*/|\Z)"
_HEREDOC = r"""<<[<~-]? ?['"]?(?P<tag>[A-Z_]{2,40})\b[\s\S]*?(?:\n[ \t]*(?P=tag)\b|\Z)"""
_SHELL_HEREDOC = r"""<<(?<!<<<)[~-]? ?['"\\]?(?P<tag>[^\W\d]\w*)[\s\S]*?(?:\n[ \t]*(?P=tag)(?=\r?\n)|\Z)"""
_SCRIPT_WORDS = "function|class|interface|trait|enum|type|namespace|module"

PYTHON = Syntax(
    scanner("#", _HASH, _TRIPLE, triple_quoted("'"), _DOUBLE, _SINGLE),
    "def|class|type",
    braces=False,
    exact=True,
)
RUBY = Syntax(scan_ruby, "def|class|module", braces=False, exact=True)
TYPESCRIPT = Syntax(scan_script, _SCRIPT_WORDS, bare_functions=True, exact=True)
JAVASCRIPT = replace(TYPESCRIPT, scan=partial(scan_script, jsx=True))
GO = Syntax(scanner("/", SLASHES, _DOUBLE, _CHARACTER, "`[^`]*`?"), "func|type", exact=True)
RUST = Syntax(
    scanner("/", _NESTING_SLASHES, r'r(#*)"[\s\S]*?(?:"\1|\Z)', _LONG_DOUBLE, _CHARACTER),
    "fn|struct|enum|union|trait|impl|mod|type|macro_rules!",
    semicolons=True,
    exact=True,
)
JAVA = Syntax(
    scanner("/", SLASHES, _TRIPLE, _DOUBLE, _CHARACTER),
    "class|interface|@interface|enum|record|struct|namespace",
    semicolons=True,
    bare_functions=True,
    type_first=True,
    exact=True,
)
C = replace(JAVA, scan=scan_c, keywords="enum class|enum struct|class|struct|union|enum|namespace")

# The outline knows these less well, and is not graded on them.
C_SHARP = replace(
    JAVA,
    scan=scanner("/#", SLASHES, _HASH, r'@\$?"(?:[^"]|"")*+"?', _TRIPLE, _DOUBLE, _CHARACTER),
    exact=False,
)
GROOVY = replace(
    JAVA,
    scan=scanner("/", SLASHES, _TRIPLE, triple_quoted("'"), _DOUBLE, _SINGLE),
    semicolons=False,
    exact=False,
)
DART = replace(TYPESCRIPT, scan=GROOVY.scan, exact=False)
PHP = replace(DART, scan=scanner("/#", SLASHES, r"#(?!\[).*", _HEREDOC, _LONG_DOUBLE, _LONG_SINGLE))
COMPONENT = replace(DART, scan=scan_component)
KOTLIN = Syntax(
    scanner("/", _NESTING_SLASHES, _TRIPLE, _DOUBLE, _CHARACTER),
    "fun|func|fn|def|enum class|class|struct|enum|interface|protocol|extension|object|trait",
)
ELIXIR = Syntax(
    scanner("#", _HASH, _HEREDOC, _TRIPLE, _LONG_DOUBLE, _PROSE_SAFE_SINGLE),
    "def|defp|defmodule|class|module",
    braces=False,
)
SHELL = Syntax(
    scanner("#", _SPACED_HASH, r"\\.", _SHELL_HEREDOC, _LONG_DOUBLE, "'[^']*'?"),
    "function|sub",
    bare_functions=True,
    brackets=r"[{}]|\((?=\))|\)(?<=\(\))",  # each branch of a `case` has a lone parenthesis
)
OTHER = Syntax(
    scanner("#/-", r"(?<!\S)(?:#|//|-- ).*", _DOUBLE, _PROSE_SAFE_SINGLE), "function|def|class", braces=False
)


_SUFFIXES = {
    PYTHON: "py pyi pyx pyw bzl",
    RUBY: "rb rake gemspec",
    TYPESCRIPT: "ts mts cts",
    JAVASCRIPT: "tsx js jsx mjs cjs",
    GO: "go",
    RUST: "rs",
    JAVA: "java",
    C: "c h cc cpp cxx hh hpp hxx inl cu m mm",
    C_SHARP: "cs",
    GROOVY: "groovy",
    DART: "dart",
    PHP: "php",
    COMPONENT: "vue svelte",
    KOTLIN: "kt kts swift scala zig",
    ELIXIR: "ex exs cr",
    SHELL: "sh bash zsh pl pm",
}
_BY_SUFFIX = {f".{suffix}": syntax for syntax, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_INTERPRETER = {"python": PYTHON, "ruby": RUBY, "node": JAVASCRIPT, "sh": SHELL}


def syntax_of(path: str, text: str = "") -> Syntax:
    """The family of a file, by its suffix or else its `#!` line."""
    interpreter = text[:100].partition("\n")[0] if text.startswith("#!") else ""
    named = next((syntax for name, syntax in _BY_INTERPRETER.items() if name in interpreter), OTHER)
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower(), named)
