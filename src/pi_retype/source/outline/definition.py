"""One entry of an outline, and the comments that belong to no entry."""

import re
from dataclasses import dataclass
from typing import Literal

DefinitionKind = Literal["class", "namespace", "function", "value", "section", "key"]

MAX_NESTING = 20
"""What is nested deeper is left out of an outline."""
_FILE_DIRECTIVE = (
    r"#!(?!\[)|\s*(?:#|//[/!]?|/\*[*!]?|\*)\s*(?:-\*-|(?:en)?coding[:=]|vim?:|SPDX-|Copyright\b|\(c\) "
    r"|frozen_string_literal:|typed:|(?:mypy|pyright|ruff|flake8|isort):|yaml-language-server:|cloud-config\b"
    r"|shellcheck shell|@(?:ts-nocheck|ts-check|flow|jsx\w*|format|license|file\w*|\w+-environment)\b"
    r"|@generated|Code generated |type: ignore\s*$|pylint: ?skip-file|:schema "
    r"|(?<=# )///|(?<=/\* )(?:eslint|globals?) "
    r"|<reference |go:build |(?:fmt:|clang-format) ?o(?:n|ff)\b"
    r"|\+build |eslint-(?:disable|enable|env)(?!-)|biome-ignore-all )|\s*(?://|/\*)!"
)


@dataclass(frozen=True)
class Definition:
    """Lines count from 1. `start` takes in decorators and leading comments; `line` holds the name."""

    name: str
    kind: DefinitionKind
    start: int
    line: int
    end: int
    owners: tuple[str, ...] = ()
    depth: int = 0
    """How many definitions enclose this one. A Go method has an owner, but no depth."""
    certain: bool = True
    """Whether the lines hold the whole definition and no other code. If not, no edit uses them."""
    in_list: bool = False
    """Whether commas part the definition from its siblings, as in an object literal."""
    is_signature: bool = False
    """Whether the definition only declares an overload of a function whose body is elsewhere."""

    @property
    def label(self) -> str:
        """The name to show, which `#` in a place accepts."""
        if self.kind == "key":
            return ".".join([*self.owners, self.name])
        titled = self.kind == "section" or " " in self.name
        return self.name if titled else ".".join([*(o for o in self.owners if " " not in o), self.name])

    @property
    def span(self) -> str:
        return span(self.start, self.end)


def span(start: int, end: int) -> str:
    return f"{start}-{end}" if end > start else str(start)


def is_file_directive(line: str) -> bool:
    """Whether a comment governs more than the code below it, as a shebang, a licence or `# fmt: off` does."""
    return bool(re.match(_FILE_DIRECTIVE, line))
