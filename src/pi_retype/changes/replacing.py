"""Plans `src.replaceAll`: every match in every file, or no plan at all."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.api.context import Context, Regex
from pi_retype.changes.editor import Content, Editor
from pi_retype.changes.literals import required_texts
from pi_retype.limits import REPLACED_BYTES, REPLACED_FILES, format_size
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.source.changes import Plan
from pi_retype.source.paths import in_git_folder
from pi_retype.toolboxes import ToolError

_BOM = "\ufeff"
_BATCH_FILES = 64
_BATCH_CHARS = 4_000_000
_NARROW = "Narrow it with path or glob."


@dataclass(frozen=True)
class Replacement:
    pattern: str | Regex
    text: str
    paths: Sequence[str]
    glob: str | None


async def plan_replace_all(context: Context, editor: Editor, wanted: Replacement) -> Plan:
    paths, are_hits = await _candidates(context, wanted)
    if len(paths) > REPLACED_FILES:
        raise ToolError(
            f"Nothing replaced: {len(paths):,} files may match, over {REPLACED_FILES:,}. {_NARROW}"
        )
    changes, data, unfit, size = [], [], [], 0
    for start in range(0, len(paths), _BATCH_FILES):
        batch = paths[start : start + _BATCH_FILES]
        contents = await asyncio.gather(*map(editor.read, batch))
        replaced = await _replace_in(context, wanted, [content.text or "" for content in contents])
        for path, content, (count, after) in zip(batch, contents, replaced, strict=True):
            if fault := _fault(content, has_match=count > 0, is_hit=are_hits):
                unfit.append(f"{path} ({fault})")
            elif count and not _is_binary(content):
                data.append({"path": path, "count": count})
                changes += [Change(path, content.text, after)] * (after != content.text)
                size += len(after)
        if size > REPLACED_BYTES:
            raise ToolError(f"Nothing replaced: the files are over {format_size(REPLACED_BYTES)}. {_NARROW}")
    if unfit:
        named = name_files(unfit, most=10)
        raise ToolError(f"Nothing replaced: cannot change {named}. Leave them out with path or glob.")
    if not data:
        is_text = isinstance(wanted.pattern, str) and re.search(r"\\\w|\.[*+]|\w\|\w", wanted.pattern)
        hint = " A string is literal: pass a regular expression object for a pattern." if is_text else ""
        raise ToolError(f"Nothing replaced: no match.{hint}")
    total = sum(int(str(each["count"])) for each in data)
    counts = name_files([f"{each['path']} {each['count']}" for each in data], most=20)
    return Plan(tuple(changes), f"{total} in {len(data)} file{'s' * (len(data) > 1)}: {counts}", data)


async def _candidates(context: Context, wanted: Replacement) -> tuple[list[str], bool]:
    """The files that may have a match, and whether a search has picked them."""
    pattern, call = wanted.pattern, context.caller.call_inner
    if isinstance(pattern, Regex):
        texts, ignore_case = required_texts(pattern.source, pattern.flags), "i" in pattern.flags
    else:
        texts, ignore_case = [*filter(None, [max(re.split("[\r\n]", pattern), key=len)])], False
    search = "|".join(re.sub(r"[][\\.+*?(){}^$|]", r"\\\g<0>", text[:200]) for text in texts)
    found: list[str] = []
    for path in wanted.paths:
        arguments = {"pattern": search or "^", "path": path, "glob": wanted.glob or "!.git"}
        result = await call("grep", {**arguments, "ignoreCase": ignore_case})
        if result.truncated:
            raise ToolError(f"Nothing replaced: the search for files with a match was not whole. {_NARROW}")
        found += dict.fromkeys(hit["path"] for hit in result.data)
    named = (context.name_of(path) for path in found if not in_git_folder(path))
    return sorted(set(named)), bool(search)


def _is_binary(content: Content) -> bool:
    return "\0" in (content.text or "")


def _fault(content: Content, *, has_match: bool, is_hit: bool) -> str:
    """A match can hide in what was misread, so a hit of the search counts too."""
    if content.fault:
        return content.fault.split("\n")[0][:120]
    if not content.exact and (has_match or is_hit):
        return "it is not UTF-8, or a hook rewrote what was read"
    return ""


async def _replace_in(context: Context, wanted: Replacement, texts: Sequence[str]) -> list[tuple[int, str]]:
    """The pattern sees neither a BOM nor, unless it asks for them, the carriage returns of a CRLF file."""
    pattern = wanted.pattern
    wants_returns = (
        "\r" in pattern if isinstance(pattern, str) else bool(re.search(r"\\r|\r", pattern.source))
    )
    are_crlf = [not wants_returns and text.count("\r\n") == text.count("\n") > 0 for text in texts]
    plain = [
        text.removeprefix(_BOM).replace("\r\n", "\n") if is_crlf else text.removeprefix(_BOM)
        for text, is_crlf in zip(texts, are_crlf, strict=True)
    ]
    if isinstance(pattern, str):
        replaced = [(text.count(pattern), text.replace(pattern, wanted.text)) for text in plain]
    else:
        batches = [plain] if sum(map(len, plain)) <= _BATCH_CHARS else [[text] for text in plain]
        replaced = [
            each for batch in batches for each in await context.substitute(pattern, wanted.text, batch)
        ]
    return [
        (count, _BOM * old.startswith(_BOM) + (re.sub(r"\r?\n", "\r\n", new) if is_crlf else new))
        for old, is_crlf, (count, new) in zip(texts, are_crlf, replaced, strict=True)
    ]
