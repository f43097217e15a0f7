"""Plans `src.replaceAll`: every match in every file, or no plan at all."""

import asyncio
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from pi_retype.edits.editor import Content, Editor
from pi_retype.edits.literals import required_texts
from pi_retype.edits.planning import Plan
from pi_retype.limits import REPLACED_BYTES, REPLACED_FILES, format_size
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change, lines_with_ends
from pi_retype.source.paths import in_git_folder
from pi_retype.stage_api.context import Context, Regex
from pi_retype.tools import Result, ToolError, globs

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
    paths, are_hits = await _candidates(context, editor, wanted)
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


async def _candidates(context: Context, editor: Editor, wanted: Replacement) -> tuple[list[str], bool]:
    """The files that may have a match, and whether a search has picked them."""
    pattern, call = wanted.pattern, context.caller.call_inner
    if isinstance(pattern, Regex):
        texts, ignore_case = required_texts(pattern.source, pattern.flags), "i" in pattern.flags
    else:
        texts, ignore_case = [*filter(None, [max(re.split("[\r\n]", pattern), key=len)])], False
    search = "|".join(re.sub(r"[][\\.+*?(){}^$|]", r"\\\g<0>", text[:200]) for text in texts)
    found: set[str] = set()
    for folder in wanted.paths:
        # The search does not get the glob, which would make it take in files that git ignores.
        if search:
            arguments = {"pattern": search, "path": folder, "glob": "!.git", "ignoreCase": ignore_case}
            result = await call("grep", arguments)
            paths = {hit["path"] for hit in result.data}
        elif (content := await editor.read(folder)).text is not None and not content.error:
            result, paths = Result(""), {folder}
        else:
            result = await call("find", {"pattern": "*", "path": folder})
            paths = {
                path
                for path in result.data
                if path[-1] != "/" and not (context.conversation.cwd / path).is_symlink()
            }
        if result.truncated:
            raise ToolError("Nothing replaced: the search for files was not whole. Narrow it with path.")
        found.update(filter(_within(wanted.glob or "*", folder), paths))
    return sorted({context.name_of(path) for path in found if not in_git_folder(path)}), bool(search)


def _within(glob: str, folder: str) -> Callable[[str], bool]:
    """A glob may start at the working folder or at the one searched. One with `!` excludes folders too."""
    matches = globs.matcher(glob.removeprefix("!"))

    def is_within(path: str) -> bool:
        names = [PurePosixPath(path), PurePosixPath(posixpath.relpath(path, folder))]
        if glob.startswith("!"):
            return not any(matches(str(each)) for name in names for each in (name, *name.parents[:-1]))
        return any(matches(str(name)) for name in names if name.name)

    return is_within


def _is_binary(content: Content) -> bool:
    return "\0" in (content.text or "")


def _fault(content: Content, *, has_match: bool, is_hit: bool) -> str:
    """A match can hide in what was misread, so a hit of the search counts too."""
    if content.error:
        return content.error.split("\n")[0][:120]
    if content.text is None:
        return "read does not find it by that name"
    if not content.exact and (has_match or is_hit):
        return "it is not UTF-8, or a hook rewrote what was read"
    return ""


async def _replace_in(context: Context, wanted: Replacement, texts: Sequence[str]) -> list[tuple[int, str]]:
    """The pattern sees neither a BOM nor, unless it asks for them, the carriage returns that end lines."""
    pattern = wanted.pattern
    wants_returns = "\r" in pattern if isinstance(pattern, str) else re.search(r"\\r|\r", pattern.source)
    bare = [text.removeprefix(_BOM) for text in texts]
    plain = bare if wants_returns else [text.replace("\r\n", "\n") for text in bare]
    if isinstance(pattern, str):
        replaced = [(text.count(pattern), text.replace(pattern, wanted.text)) for text in plain]
    else:
        batches = [plain] if sum(map(len, plain)) <= _BATCH_CHARS else [[text] for text in plain]
        replaced = [
            each for batch in batches for each in await context.substitute(pattern, wanted.text, batch)
        ]
    return [
        (count, _BOM * (text != old) + (_with_line_ends(new, old) if count and seen != old else new))
        for text, old, seen, (count, new) in zip(texts, bare, plain, replaced, strict=True)
    ]


def _with_line_ends(new: str, old: str) -> str:
    """Each line ends as the one did that it stands for."""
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
