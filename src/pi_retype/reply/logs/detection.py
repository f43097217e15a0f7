"""Tells from a shell command whether its output is a log that it has just written."""

import re

_RUNNER = re.compile(
    r"py\.?test|unittest|mocha|jest|vitest|--test|tsc|cargo|rustc|go|gcc|g\+\+|clang(\+\+)?"
    r"|[cg]?make|ninja|just|tox|nox|npm|pnpm|yarn"
    r"|([\w-]*[_.-])?((run)?tests?|build|check|ci)([_-][\w-]*)?(\.(sh|py|[cm]?js))?"
)
_FILTERS = {"cat", "cut", "head", "tail", "tee"}
"""A log that is piped through these is still a log."""
_VIEWERS = _FILTERS | {"awk", "curl", "diff", "gh", "git", "grep", "jq", "rg", "sed"}
"""These print stored text or selected lines. The model asked for each line, so none is left out."""
_WORD = re.compile(r"\|\||[|;\n]|&&|[^\s|;&()<>'\"]+")


def writes_log(command: str) -> bool:
    """Quotes are not parsed: a viewer's name anywhere in `command` errs towards showing everything."""
    words = [word.rpartition("/")[2][:80] for word in _WORD.findall(command)]
    views = any(
        word in _VIEWERS and not (before == "|" and word in _FILTERS)
        for before, word in zip(["", *words], words, strict=False)
    )
    return not views and any(map(_RUNNER.fullmatch, words))
