"""Plans `src.replaceAll`: every match in every file, or no plan at all."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from pi_retype.edits.candidates import Candidates
from pi_retype.edits.editor import Content, Editor
from pi_retype.edits.planning import Plan
from pi_retype.limits import REPLACED_BYTES, REPLACED_FILES, format_size
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change, lines_with_ends
from pi_retype.source.notebook import cells_of, with_sources
from pi_retype.tools import ToolError, skipped_note
from pi_retype.tools.editing import BOM
from pi_retype.worker.regex import Regex, Substitute

_BATCH_FILES = 64
_BATCH_CHARS = 4_000_000
_NARROW = "Narrow it with path or glob."


@dataclass(frozen=True)
class Replacement:
    pattern: str | Regex
    text: str


async def plan_replace_all(
    substitute: Substitute, editor: Editor, wanted: Replacement, found: Candidates
) -> Plan:
    paths = found.paths
    if len(paths) > REPLACED_FILES:
        raise ToolError(
            f"Nothing replaced: {len(paths):,} files may match, over {REPLACED_FILES:,}. {_NARROW}"
        )
    changes, counts, unfit, size = [], {}, [], 0
    unread, misread = [*found.unreadable], []
    for start in range(0, len(paths), _BATCH_FILES):
        batch = paths[start : start + _BATCH_FILES]
        contents = await asyncio.gather(*map(editor.read, batch))
        replaced = await _replace_in_files(substitute, wanted, batch, [each.text or "" for each in contents])
        for path, content, (count, after) in zip(batch, contents, replaced, strict=True):
            is_guess = path in found.notebooks
            if content.error and is_guess:
                unread.append(path)
            elif problem := _problem(content, may_match=count > 0 or (found.are_hits and not is_guess)):
                unfit.append(f"{path} ({problem})")
            elif count:
                counts[path] = count
                size += len(after)
                if after != content.text:
                    changes.append(Change(path, content.text, after))
            elif not content.exact:
                misread.append(path)
        if size > REPLACED_BYTES:
            raise ToolError(f"Nothing replaced: the files are over {format_size(REPLACED_BYTES)}. {_NARROW}")
    if unfit:
        named = name_files(unfit, most=10)
        raise ToolError(f"Nothing replaced: cannot change {named}. Leave them out with path or glob.")
    skipped = (
        *skipped_note("binary unless path names them", found.binary),
        *skipped_note("cannot be opened", unread),
        *skipped_note("not read exactly, so a match may be hidden", misread),
    )
    if not counts:
        is_text = isinstance(wanted.pattern, str) and re.search(r"\\\w|\.[*+]|\w\|\w", wanted.pattern)
        hint = " A string is literal: pass a regular expression object for a pattern." if is_text else ""
        raise ToolError("\n".join([f"Nothing replaced: no match.{hint}", *skipped]))
    named = name_files([f"{path} {count}" for path, count in counts.items()], most=20)
    text = f"{sum(counts.values())} in {len(counts)} {'file' if len(counts) == 1 else 'files'}: {named}"
    return Plan(tuple(changes), text, [{"path": path, "count": n} for path, n in counts.items()], skipped)


def _problem(content: Content, *, may_match: bool) -> str:
    """Why a file cannot be changed, or "". An inexact read matters only if the file may have a match."""
    if content.error:
        return content.error.split("\n")[0][:120]
    if content.text is None:
        return "read does not find it by that name"
    if not content.exact and may_match:
        return "it is not UTF-8, or a hook rewrote what was read"
    return ""


async def _replace_in_files(
    substitute: Substitute, wanted: Replacement, paths: Sequence[str], texts: Sequence[str]
) -> list[tuple[int, str]]:
    """In a notebook only the cells' source changes: a name can occur by chance in a plot's base64."""
    notebooks = list(map(cells_of, paths, texts))
    parts = [[cell.source for cell in cells] or [text] for cells, text in zip(notebooks, texts, strict=True)]
    replaced = iter(await _replace_in(substitute, wanted, [part for some in parts for part in some]))
    results = []
    for text, cells in zip(texts, notebooks, strict=True):
        counts, new = zip(*islice(replaced, len(cells) or 1), strict=True)
        results.append((sum(counts), with_sources(text, cells, new) if cells else new[0]))
    return results


async def _replace_in(
    substitute: Substitute, wanted: Replacement, texts: Sequence[str]
) -> list[tuple[int, str]]:
    """The pattern sees neither a BOM nor, unless it asks for them, the carriage returns that end lines."""
    pattern = wanted.pattern
    wants_returns = "\r" in pattern if isinstance(pattern, str) else re.search(r"\\r|\r", pattern.source)
    bare = [text.removeprefix(BOM) for text in texts]
    plain = bare if wants_returns else [text.replace("\r\n", "\n") for text in bare]
    if isinstance(pattern, str):
        replaced = [(text.count(pattern), text.replace(pattern, wanted.text)) for text in plain]
    else:
        batches = [plain] if sum(map(len, plain)) <= _BATCH_CHARS else [[text] for text in plain]
        replaced = [each for batch in batches for each in await substitute(pattern, wanted.text, batch)]
    return [
        (count, (BOM if text != old else "") + (_with_line_ends(new, old) if seen != old else new))
        if count
        else (0, text)
        for text, old, seen, (count, new) in zip(texts, bare, plain, replaced, strict=True)
    ]


def _with_line_ends(new: str, old: str) -> str:
    """Gives each new line the ending of the old line that it replaces."""
    if old.count("\r\n") == old.count("\n"):
        return re.sub(r"\r?\n", "\r\n", new)
    had_return = [line.endswith("\r\n") for line in lines_with_ends(old)]
    before, lines = lines_with_ends(old.replace("\r\n", "\n")), lines_with_ends(new)
    if len(before) == len(lines):
        origins: Sequence[int] = range(len(lines))
    else:
        blocks = SequenceMatcher(None, before, lines).get_opcodes()
        origins = [
            min(a + n, max(a_end - 1, 0)) for _, a, a_end, b, b_end in blocks for n in range(b_end - b)
        ]
    ended = zip(lines, origins, strict=True)
    return "".join(line.replace("\n", "\r\n") if had_return[origin] else line for line, origin in ended)
