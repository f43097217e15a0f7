"""Makes data of the text of Pi's `grep`, `find` and `ls`, with paths that `read` takes."""

import os
import re
from pathlib import Path
from typing import Any

from pi_retype.toolboxes import Arguments, Result
from pi_retype.toolboxes.paths import locate, path_below
from pi_retype.toolboxes.pi.answer import Answer

_EMPTY = ("", "No matches found", "No files found matching pattern", "(empty directory)")
_HIT = re.compile(r"(.+?):(\d+): (.*)", re.DOTALL)
_HIT_OR_CONTEXT = re.compile(r"(.+?)(?::(\d+): |-\d+- )(.*)", re.DOTALL)


def listing_result(name: str, arguments: Arguments, answer: Answer, cwd: Path) -> Result:
    body, gap, notice = answer.text.rpartition("\n\n[")
    lines = [] if answer.text in _EMPTY else (body if gap else answer.text).split("\n")
    folder = str(arguments.get("path") or "")
    if name == "grep":
        data: list[Any] = _hits(lines, folder, bool(arguments.get("context")), cwd)
    else:
        data = [path_below(folder, line) for line in lines if line]
    return Result(answer.text, data, truncated=bool(gap) and "limit reached" in notice)


def _hits(lines: list[str], path: str, has_context: bool, cwd: Path) -> list[dict[str, Any]]:
    matches = map((_HIT_OR_CONTEXT if has_context else _HIT).fullmatch, lines)
    hits = [match for match in matches if match and match[2]]
    # Pi names a file that it searched by its base name alone.
    is_file = {hit[1] for hit in hits} == {os.path.basename(path)} and not os.path.isdir(locate(cwd, path))
    folder = os.path.dirname(path) if is_file else path
    return [{"path": path_below(folder, hit[1]), "line": int(hit[2]), "text": hit[3]} for hit in hits]
