"""`grep`, `find` and `ls`. Their text has paths below the folder searched, their data paths for `read`."""

import base64
import json
import os
import re
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field
from wcmatch import glob as globs

from pi_retype.limits import VALUE_BYTES
from pi_retype.tools import Result, skipped_note
from pi_retype.tools.paths import Files, path_below
from pi_retype.tools.ripgrep import CUT_LINE, GrepLine, grep_options, hit_limit, ignore_options, ripgrep

_LINE_CHARS = 500  # in the text; the data has whole lines
_SKIP_GIT = "--glob=!.git/"

Folder = Annotated[str | None, Field(description="Default: the working directory")]


async def grep(
    files: Files,
    pattern: Annotated[str, Field(description="A regular expression")],
    path: Annotated[str | None, Field(description="A folder or a file")] = None,
    glob: Annotated[str | None, Field(description="Only such files: *.ts, src/**/*.py")] = None,
    ignoreCase: bool | None = None,
    literal: Annotated[bool | None, Field(description="The pattern is plain text")] = None,
    context: Annotated[float | None, Field(description="Lines around each match")] = None,
    limit: Annotated[float | None, Field(description="Most matches")] = None,
) -> Result:
    """Search the lines of files. Obeys .gitignore."""
    target = files.existing(path)
    target.stat()
    options = grep_options({"pattern": pattern, "glob": glob, "ignoreCase": ignoreCase, "literal": literal})
    options += ["--json", f"--context={max(0, int(context or 0))}", _SKIP_GIT]
    folder, subject = (target, ".") if target.is_dir() else (target.parent, f"./{target.name}")

    lines: list[GrepLine] = []
    unreadable: list[str] = []
    hits_left, chars_left, has_more = hit_limit(limit), VALUE_BYTES // 2, False
    async with aclosing(ripgrep([*options, subject], folder, b"\n", unreadable)) as records:
        async for record in records:
            if line := _parse_line(json.loads(record)):
                if has_more := line.is_hit and (not hits_left or chars_left < 0):
                    break
                lines.append(line)
                hits_left -= line.is_hit
                chars_left -= len(line.text)

    lines.sort()
    prefix = path if subject == "." else os.path.dirname(path or "")
    paths = {name: path_below(prefix, name) for name in {line.path for line in lines}}
    data = [{"path": paths[hit.path], "line": hit.number, "text": hit.text} for hit in lines if hit.is_hit]
    text = "\n".join(str(_shortened(line)) for line in lines) or "No matches found"
    warnings = skipped_note("cannot be opened", [path_below(prefix, name) for name in unreadable])
    return Result(text, data, truncated=has_more, warnings=warnings)


def _parse_line(event: dict[str, Any]) -> GrepLine | None:
    if event["type"] not in ("match", "context"):
        return None
    path, text = (
        field["text"] if "text" in field else base64.b64decode(field["bytes"]).decode(errors="replace")
        for field in (event["data"]["path"], event["data"]["lines"])
    )
    text = text.removesuffix("\n").removesuffix("\r")
    return GrepLine(path.removeprefix("./"), event["data"]["line_number"], text, event["type"] == "match")


def _shortened(line: GrepLine) -> GrepLine:
    return replace(line, text=line.text[:_LINE_CHARS] + CUT_LINE) if len(line.text) > _LINE_CHARS else line


async def find(
    files: Files,
    pattern: Annotated[str, Field(description="A glob: *.ts at any depth, src/**/*.py from path")],
    path: Folder = None,
    limit: Annotated[float | None, Field(description="Most paths")] = None,
) -> Result:
    """Find files and folders by name. Obeys .gitignore."""
    folder, most = files.existing(path), hit_limit(limit)
    # Match the glob here, not in ripgrep, whose globs override the ignore files and never match a folder.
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
    files: Files,
    path: Folder = None,
    limit: Annotated[float | None, Field(description="Most entries")] = None,
) -> Result:
    """List a folder, with its hidden entries. The names of folders end in a slash."""
    entries = sorted(files.existing(path).iterdir(), key=lambda e: (e.name.lower(), e.name.swapcase()))
    names = [f"{entry.name}/" if os.path.isdir(entry) else entry.name for entry in entries]
    return _listing(names, hit_limit(limit), path, "(empty directory)")


def _listing(names: list[str], most: int, folder: str | None, when_empty: str) -> Result:
    data = [path_below(folder, name) for name in names[:most]]
    return Result("\n".join(names[:most]) or when_empty, data, truncated=len(names) > most)
