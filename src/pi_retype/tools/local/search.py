"""`grep`, `find` and `ls`. Their text has paths below the folder searched, their data paths for `read`."""

import base64
import json
import os
import re
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field
from wcmatch import glob as globs

from pi_retype.limits import HITS, VALUE_BYTES
from pi_retype.tools import Result, skipped_note
from pi_retype.tools.local.context import CallContext
from pi_retype.tools.paths import path_below
from pi_retype.tools.ripgrep import ignore_options, ripgrep

_LINE_CHARACTERS = 500  # in the text; the data has whole lines
_SKIP_GIT = "--glob=!.git/"

Folder = Annotated[str | None, Field(description="Default: the working directory")]


@dataclass(frozen=True)
class _Line:
    path: str
    number: int
    text: str
    matches: bool

    def __str__(self) -> str:
        mark = ":" if self.matches else "-"
        more = "... [truncated]" if len(self.text) > _LINE_CHARACTERS else ""
        return f"{self.path}{mark}{self.number}{mark} {self.text[:_LINE_CHARACTERS]}{more}"


async def grep(
    call: CallContext,
    pattern: Annotated[str, Field(description="A regular expression")],
    path: Annotated[str | None, Field(description="A folder or a file")] = None,
    glob: Annotated[str | None, Field(description="Only such files: *.ts, src/**/*.py")] = None,
    ignoreCase: bool | None = None,
    literal: Annotated[bool | None, Field(description="The pattern is plain text")] = None,
    context: Annotated[float | None, Field(description="Lines around each match")] = None,
    limit: Annotated[float | None, Field(description="Most matches")] = None,
) -> Result:
    """Search the lines of files. Obeys .gitignore."""
    target = call.locate(path)
    target.stat()
    most, around = _most(limit), max(0, int(context or 0))
    options = ["--json", f"--context={around}", f"--regexp={pattern}"]
    options += [
        flag for flag, is_on in (("--ignore-case", ignoreCase), ("--fixed-strings", literal)) if is_on
    ]
    options += ["--glob=" + re.sub(r"^(!?)(\./)+", r"\1", glob)] if glob else []
    folder, subject = (target, ".") if target.is_dir() else (target.parent, f"./{target.name}")

    lines: list[_Line] = []
    hits: list[_Line] = []
    unreadable: list[str] = []
    more, budget = False, VALUE_BYTES // 2
    async with aclosing(ripgrep([*options, _SKIP_GIT, subject], folder, b"\n", unreadable)) as records:
        async for record in records:
            event = json.loads(record)
            if event["type"] not in ("match", "context"):
                continue
            full = len(hits) == most or (budget < 0 and bool(hits))
            line = _parse_line(event["data"], matches=event["type"] == "match" and not full)
            more = more or (full and event["type"] == "match")
            if not full or (line.path == hits[-1].path and line.number <= hits[-1].number + around):
                lines.append(line)
                budget -= len(line.text)
                if line.matches:
                    hits.append(line)
            elif more:
                break

    prefix = path if subject == "." else os.path.dirname(path or "")
    lines.sort(key=lambda line: (line.path, line.number))
    paths = {name: path_below(prefix, name) for name in {hit.path for hit in hits}}
    data = [{"path": paths[hit.path], "line": hit.number, "text": hit.text} for hit in lines if hit.matches]
    text = "\n".join(map(str, lines)) or "No matches found"
    warnings = skipped_note("cannot be opened", [path_below(prefix, name) for name in unreadable])
    return Result(text, data, truncated=more, warnings=warnings)


def _parse_line(data: dict[str, Any], *, matches: bool) -> _Line:
    path, text = (
        field["text"] if "text" in field else base64.b64decode(field["bytes"]).decode(errors="replace")
        for field in (data["path"], data["lines"])
    )
    text = text.removesuffix("\n").removesuffix("\r")
    return _Line(path.removeprefix("./"), data["line_number"], text, matches)


async def find(
    call: CallContext,
    pattern: Annotated[str, Field(description="A glob: *.ts at any depth, src/**/*.py from path")],
    path: Folder = None,
    limit: Annotated[float | None, Field(description="Most paths")] = None,
) -> Result:
    """Find files and folders by name. Obeys .gitignore."""
    folder = call.locate(path)
    most = _most(limit)
    # ripgrep only lists: its own globs would override the ignore files, and never match a folder.
    flags = globs.GLOBSTAR | globs.BRACE | globs.DOTGLOB | (0 if "/" in pattern else globs.MATCHBASE)
    relative = re.sub(r"^(\./)+", "", pattern.removeprefix(f"{folder}/")) or "*"
    matcher = globs.compile(relative, flags=flags | (globs.IGNORECASE if pattern == pattern.lower() else 0))
    options = ["--files", "--null", _SKIP_GIT, *ignore_options(folder)]
    found: list[str] = []
    folders = {""}
    async with aclosing(ripgrep(options, folder, b"\0", [])) as records:
        async for record in records:
            name = record.decode(errors="replace")
            if matcher.match(name):
                found.append(name)
            while (name := os.path.dirname(name)) not in folders:
                folders.add(name)
                if matcher.match(name):
                    found.append(f"{name}/")
            if len(found) > most:
                break
    return _listing(sorted(found), most, path, "No files found matching pattern")


async def ls(
    call: CallContext,
    path: Folder = None,
    limit: Annotated[float | None, Field(description="Most entries")] = None,
) -> Result:
    """List a folder, with its hidden entries. The names of folders end in a slash."""
    entries = sorted(
        call.locate(path).iterdir(), key=lambda entry: (entry.name.lower(), entry.name.swapcase())
    )
    most = _most(limit)
    names = [f"{entry.name}/" if os.path.isdir(entry) else entry.name for entry in entries[: most + 1]]
    return _listing(names, most, path, "(empty directory)")


def _listing(names: list[str], most: int, folder: str | None, when_empty: str) -> Result:
    kept, more = names[:most], len(names) > most
    text = "\n".join(kept) or when_empty
    return Result(text, [path_below(folder, name) for name in kept], truncated=more)


def _most(limit: float | None) -> int:
    return HITS if limit is None else min(max(1, int(limit)), HITS)
