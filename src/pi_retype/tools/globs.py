"""Globs as ripgrep and fd read them, for results that Retype filters itself."""

import re
from collections.abc import Callable, Iterable

_TOKEN = re.compile(r"\\.|(?:(?<=[/{,])|^)\*\*/|/\*\*(?=[,}]|$)|\[!?\]?[^\]]*\]|.", re.DOTALL)
_MEANINGS = {"**/": "(?:.*/)?", "/**": "/.+", "*": "[^/]*", "?": "[^/]"}


def escape(name: str) -> str:
    return re.sub(r"[][\\*?{},!#\s]", r"\\\g<0>", name)


def any_of(globs: Iterable[str]) -> str:
    """One glob that starts at the folder searched and minds case. The last choice, which is no path, sees to
    both: Pi anchors a glob that has a slash, and ignores case in one that has no capital."""
    return "{" + ",".join(globs) + ",X//}"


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
    regex = re.compile("".join(pieces), re.DOTALL | re.IGNORECASE * ignore_case)
    return lambda path: bool(regex.fullmatch(path.rstrip("/")))
