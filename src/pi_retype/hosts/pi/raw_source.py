"""Reads a stage that was sent as plain text, with its texts and its timeout inside the source.

Text blocks stand before or after the code. No valid stage starts or ends with one, so any model may use them.
"""

import re
from collections.abc import Mapping
from typing import Any

_OPEN, _CLOSE = "<<<", ">>>"
_NAME = r"[\w.$/-]+"
_TIMEOUT = re.compile(r"\s*(?://|#) *timeout_ms *[:=] *(\d[\d_]{0,17})[ \t\r]*$", re.MULTILINE)


def guide(language: str) -> str:
    """What the prompt adds for a model that gets the tool as plain text."""
    comment = "#" if language == "python" else "//"
    return (
        f"Send plain source, not JSON. A slow stage goes on as a job: for test runs, start with the line "
        f"{comment} timeout_ms: 120000\nEach text is a block after the code, and keeps its last newline:\n"
        f"{_OPEN}name\nany lines\n{_CLOSE}name"
    )


def unpack(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the same stage has as JSON."""
    source, given_texts = arguments.get("code"), arguments.get("texts", {})
    if not isinstance(source, str) or not isinstance(given_texts, dict):
        return dict(arguments)
    lines = re.findall(r".*\n|.+", source)
    texts = dict(given_texts)
    lines = _take_blocks(lines, texts, from_end=False)
    code = "".join(_take_blocks(lines, texts, from_end=True))
    timeout = {"timeout_ms": int(found[1].replace("_", ""))} if (found := _TIMEOUT.match(code)) else {}
    return {**timeout, **arguments, "code": code, "texts": texts}


def stray_block(code: str) -> str:
    """A hint for a stage that failed, if a block's marker is still in its code."""
    if not (marker := re.search(rf"^(?:{_OPEN}|{_CLOSE})({_NAME})[ \t\r]*$", code, re.MULTILINE)):
        return ""
    name = marker[1]
    return (
        f"\n{marker[0].strip()} was read as code. A text stands after all the code, between the lines "
        f"{_OPEN}{name} and {_CLOSE}{name}, and its name is used once."
    )


def _take_blocks(lines: list[str], texts: dict[str, str], *, from_end: bool) -> list[str]:
    """Moves the blocks at one end of `lines` into `texts`, and returns the other lines."""
    step, outer, inner = (-1, _CLOSE, _OPEN) if from_end else (1, _OPEN, _CLOSE)
    ordered = lines[::step]
    bare = [line.rstrip() for line in ordered]
    taken = 0
    while True:
        start = next((at for at in range(taken, len(bare)) if bare[at]), None)
        if start is None or not (marker := re.fullmatch(f"{outer}({_NAME})", bare[start])):
            break
        name = marker[1]
        end = next((at for at in range(start, len(bare)) if bare[at] == inner + name), None)
        if end is None or name in texts:
            break
        texts[name] = "".join(ordered[start + 1 : end][::step])
        taken = end + 1
    return ordered[taken:][::step]
