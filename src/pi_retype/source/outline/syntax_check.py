"""Says where a change broke a file's syntax. If unsure it says nothing, since a false alarm costs a turn."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pi_retype.source.outline.grammars import grammar_of
from pi_retype.source.outline.parse_errors import new_parse_error
from pi_retype.source.outline.parsing import try_parse

_MAX_CHARACTERS = 2_000_000
"""A larger file is not checked."""
_ALLOWS_COMMENTS = (
    r"(?:^|/)(?:\.vscode/|\.devcontainer|\.zed/|(?:[jt]sconfig|deno|turbo|\.eslintrc|appsettings)[^/]*$)"
    r"|\.(?:jsonc|code-workspace|babelrc|swcrc)$"
)
_NEWER_PYTHON = (
    r"""^\s*(?:type \w+\s*[=\[]|(?:async )?(?:def|class) \w+\[|except\*? [\w.]+,|lazy (?:import|from) )"""
    r"""|\b(?i:r?t|tr)["']|\b(?i:r?f|fr)(["'])(?:(?!\1).)*\{[^{}]*(?:\1[^{}]*\1[^{}]*\}|\\|$)"""
)
"""Lines that the project's Python may accept although the one that runs Retype does not."""


class NewError(NamedTuple):
    text: str
    """The error, in the form "line 3: cause"."""
    certain: bool
    """False if the error comes from a tree-sitter grammar, since every grammar rejects some valid code."""


def new_syntax_error(path: str, before: str | None, after: str) -> NewError | None:
    """An error that `after` has and `before` had not. A new file has no `before`."""
    before, after = (before or "").removeprefix("\ufeff"), after.removeprefix("\ufeff")
    grammar = grammar_of(path, after)
    if not grammar or max(len(after), len(before)) > _MAX_CHARACTERS:
        return None
    # The standard library's parsers are exact, but they stop at the first error, which may be an old one.
    if (check := _EXACT.get(grammar.name)) and not re.search(_ALLOWS_COMMENTS, path.lower()):
        with suppress(_Undecided, RecursionError, MemoryError, ValueError):
            if not (error := check(after)) or not check(before):
                return NewError(error, certain=True) if error else None
    is_checked = not grammar.matches("unchecked", after) and not grammar.matches("refuse", before)
    parsed = try_parse(path, after) if is_checked else None
    error = new_parse_error(parsed, before) if parsed else None
    return NewError(error, certain=False) if error else None


class _Undecided(Exception):
    """The text may be valid in a newer version of its language."""


def _python(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        if not error.lineno or re.search(_NEWER_PYTHON, (error.text or "")[:400].rstrip()):
            raise _Undecided from error
        return f"line {error.lineno}: {error.msg}"
    return None


def _json(text: str) -> str | None:
    try:
        json.loads(text if text.strip() else "0")
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg.removesuffix(' at').removesuffix(' starting')}"
    return None


def _toml(text: str) -> str | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        if re.search(r"(?m)=\s*\{\s*$", text):  # TOML 1.1 lets an inline table take several lines
            return None
        line = re.match(r"line (\d+)", place)
        return f"line {line[1] if line else len(text.rstrip().splitlines())}: {cause}"
    return None


_EXACT: dict[str, Callable[[str], str | None]] = {"python": _python, "json": _json, "toml": _toml}
