"""The stage languages. All that differs between them, outside their workers, is a field here."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    name: str
    title: str
    suffixes: tuple[str, ...]
    """The suffixes of files that hold a stage. Records use the first."""
    prompt_file: str
    comment: str
    disabled_line: str
    """Goes before a statement that must not run."""
    foreign_line: str
    """A regex for the start of a line that is written in the other language."""
    has_exact_integers: bool
    has_keywords: bool
    """Whether calls take `snake_case=` keywords, rather than an object with `camelCase` keys."""

    def spell(self, name: str) -> str:
        return snake_case(name) if self.has_keywords else name

    def length(self, text: str) -> int:
        """A string's length as the language counts it. JavaScript counts UTF-16 units."""
        return len(text) if self.name == "python" else len(text.encode("utf-16-le")) // 2

    def slice(self, expression: str, start: int, end: int | None = None) -> str:
        if self.name == "python":
            return f"{expression}[{start}:{end or ''}]"
        return f"{expression}.slice({start}{f',{end}' if end else ''})"

    def entries(self, expression: str) -> str:
        """An expression for the list of an object's keys with their values."""
        return f"[*dict.items({expression})]" if self.name == "python" else f"Object.entries({expression})"

    def signature(self, name: str, positional: Iterable[str], named: Iterable[tuple[str, str]]) -> str:
        """How a call is written. A named argument comes with its type, which is "" for a string."""
        if self.has_keywords:
            rest = [f"{key}={shape}" for key, shape in named]
        else:
            fields = ", ".join(f"{key}: {shape}" if shape else key for key, shape in named)
            rest = [f"{{{fields}}}"] if fields else []
        return f"{name}({', '.join([*positional, *rest])})"


TYPESCRIPT = Language(
    name="typescript",
    title="TypeScript",
    suffixes=(".ts", ".mts", ".js", ".mjs"),
    prompt_file="retype.md",
    comment="//",
    disabled_line="// ",
    foreign_line=r"(async )?def |from [\w.]+ import |import [\w., ]+$|for \w+ in |# ",
    has_exact_integers=False,
    has_keywords=False,
)
PYTHON = Language(
    name="python",
    title="Python",
    suffixes=(".py",),
    prompt_file="retype.python.md",
    comment="#",
    disabled_line="pass  # ",  # a block cannot be empty
    foreign_line=r"(const|let|var|(async )?function) |for \((const|let) |//",
    has_exact_integers=True,
    has_keywords=True,
)
LANGUAGES = {language.name: language for language in (TYPESCRIPT, PYTHON)}


@functools.cache
def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
