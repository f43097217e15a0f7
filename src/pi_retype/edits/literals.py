"""Finds text that every match of a regular expression must hold, so that `grep` can narrow the files down.

The expression is in the stage's language, which ripgrep reads differently. In doubt, nothing is required.
"""

import re
from collections.abc import Iterator

_ESCAPE = r"\\(?:[pPNu]\{[^}]*\}|[kg]<[^>]*>|x\w\w|u\w{4}|U\w{8}|c\w|\d+|.)"
_CLASS = r"\[\^?+(?:\\.|[^\\\][])+\]"
_OPENING = r"\((?:\?(?:P?<\w+>|:|<?[=!]))?"
_REPEAT = r"(?:[*+?]|\{\d*,?\d*\})[?+]?"
_TOKEN = re.compile(f"({_ESCAPE}|{_CLASS}|{_OPENING}|.)({_REPEAT})?", re.DOTALL)
_UNCLEAR = re.compile(r"\(\?(?!P?<\w+>|:|<?[=!])")  # flags, comments and conditions


def required_texts(source: str, flags: str) -> list[str]:
    """Each match holds one of these. The list is empty if nothing is known."""
    tokens = _TOKEN.findall(source)
    if "x" in flags or "v" in flags or _UNCLEAR.search(source) or any(atom == "[" for atom, _ in tokens):
        return []
    return _of_choices(iter(tokens))[0]


def _of_choices(tokens: Iterator[tuple[str, str]]) -> tuple[list[str], str]:
    """Reads to the end of a group. Also gives what repeats that group."""
    choices: list[list[list[str]]] = [[[""]]]
    closing = ""
    for atom, repeat in tokens:
        candidates = choices[-1]
        if atom == ")":
            closing = repeat
            break
        if atom == "|":
            choices.append([[""]])
        elif atom[0] == "(":
            texts, repeat = _of_choices(tokens)
            is_required = not repeat and atom[-1] not in "=!"
            candidates += [texts, [""]] if is_required and texts else [[""]]
        elif re.fullmatch(r"[^\\.^$\r\n]|\\[^\w\r\n]", atom) and atom <= "\uffff" and not repeat:
            candidates[-1][0] += atom[-1]
        else:
            candidates.append([""])
    best = [max(candidates, key=lambda texts: min(map(len, texts))) for candidates in choices]
    texts = [text for texts in best for text in texts]
    return (texts if all(texts) else []), closing
