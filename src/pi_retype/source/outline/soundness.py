"""Says where a change broke a file's syntax. In doubt it says nothing, since a false alarm costs a turn."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from functools import partial

from pi_retype.source.outline.keys import JSON_COMMENT, JSON_STRING, is_json
from pi_retype.source.outline.structure import Structure
from pi_retype.source.outline.syntax import PYTHON, Syntax, syntax_of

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

_Check = Callable[[str], str | None]


def newly_broken(path: str, before: str | None, after: str) -> str | None:
    """The fault in `after`, as "line 3: cause", if the file had none before. A new file has no `before`."""
    if max(len(after), len(before or "")) > _MAX_CHARACTERS:
        return None
    after = after.removeprefix("\ufeff")
    try:
        for check in _checks(path, after):
            if not (fault := check(after)):
                return None
            if before is None or not check(before.removeprefix("\ufeff")):
                return fault
    except (RecursionError, MemoryError, ValueError):  # past a limit of the parser, or not text
        pass
    return None


def _checks(path: str, text: str) -> list[_Check]:
    """The checks for a file, strictest first. The first that the old text passes judges the new one."""
    name = path.lower()
    if is_json(name) and not name.endswith(".json5"):
        return [_commented_json] if re.search(_ALLOWS_COMMENTS, name) else [_json, _commented_json]
    if name.endswith(".toml"):
        return [_toml]
    syntax = syntax_of(path, text)
    if syntax is PYTHON and not name.endswith(".pyx"):
        return [_python, partial(_brackets, syntax)]
    return [partial(_brackets, syntax)] if syntax.exact else []


def _python(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        if not error.lineno or re.search(_NEWER_PYTHON, (error.text or "")[:400].rstrip()):
            return _brackets(PYTHON, text)
        return f"line {error.lineno}: {error.msg}"
    return None


def _json(text: str) -> str | None:
    try:
        json.loads(text if text.strip() else "0")
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg.removesuffix(' at').removesuffix(' starting')}"
    return None


def _commented_json(text: str) -> str | None:
    """Checks JSON that may have comments and trailing commas."""
    for extra in (JSON_COMMENT, r",(?=\s*[]}])"):
        text = re.sub(f"({JSON_STRING})|{extra}", lambda m: m[1] or " " + "\n" * m[0].count("\n"), text)
    return _json(text)


def _toml(text: str) -> str | None:
    import tomllib  # few stages need it, and an import delays Pi's start

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return f"line {line[1] if line else len(text.rstrip().splitlines())}: {cause}"
    return None


def _brackets(syntax: Syntax, text: str) -> str | None:
    return Structure(text, syntax).fault
