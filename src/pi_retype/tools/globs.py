"""Globs as ripgrep and fd read them, for results that Retype filters itself."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import PurePosixPath

_TOKEN = re.compile(r"\\.|(?:(?<=[/{,])|^)\*\*/|/\*\*(?=[,}]|$)|\[!?\]?[^\]]*\]|.", re.DOTALL)
_MEANINGS = {"**/": "(?:.*/)?", "/**": "/.+", "*": "[^/]*", "?": "[^/]"}


def escape(name: str) -> str:
    return re.sub(r"[][\\*?{},!#\s]", r"\\\g<0>", name)


def selector(glob: str) -> Callable[[str], bool]:
    """Whether a search with this glob takes in a file. An empty glob takes in all."""
    if glob.startswith("!"):
        return lambda path: not excludes(glob, path)
    return matcher(glob or "*")


def excludes(glob: str, path: str) -> bool:
    """Whether the glob starts with `!`, and matches the path or a folder above it."""
    names = (path, *map(str, PurePosixPath(path).parents[:-1]))
    return glob.startswith("!") and any(map(matcher(glob[1:]), names))


@lru_cache(maxsize=16)
def matcher(glob: str, *, ignore_case: bool = False) -> Callable[[str], bool]:
    """Whether the glob matches a path. One without a slash matches the name, at any depth."""
    glob = re.sub(r"^(\./)+", "", glob).rstrip("/")
    pieces, depth = ["" if "/" in glob else "(?:.*/)?"], 0
    for token in _TOKEN.findall(glob.lstrip("/")):
        if token == "{" or (depth and token in ("}", ",")):
            depth += {"{": 1, "}": -1, ",": 0}[token]
            pieces.append({"{": "(?:", "}": ")", ",": "|"}[token])
        elif token[0] == "[" and token[1:]:
            pieces.append("[" + re.sub(r"[\\[&~|]", r"\\\g<0>", re.sub("^!", "^", token[1:])))
        else:
            pieces.append(_MEANINGS.get(token) or re.escape(token[-1]))
    regex = re.compile("".join(pieces), (re.DOTALL | re.IGNORECASE) if ignore_case else re.DOTALL)
    return lambda path: bool(regex.fullmatch(path.rstrip("/")))
