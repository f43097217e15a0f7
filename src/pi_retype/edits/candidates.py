"""Finds the files in which `src.replaceAll` may have a match. The stage's regex engine then decides."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pi_retype.source.file import CallTool
from pi_retype.source.paths import in_git_folder
from pi_retype.tools import ToolError, globs
from pi_retype.tools.matching import Matching, is_binary, matching_files
from pi_retype.tools.paths import Files
from pi_retype.tools.ripgrep import has_ripgrep
from pi_retype.worker.regex import Regex

# Regex syntax that ripgrep accepts, but reads differently from JavaScript or Python.
_READ_DIFFERENTLY = re.compile(r"\[(?:\^?\]|(?:\\.|[^\]\\])*(?:\[|&&|--|~~))|\\[<>AZzapPv]|\(\?\w*x")
_MAY_MATCH_A_LINE_END = re.compile(r"\n|\\[nsWDxu]|\[\^|\(\?\w*s")


@dataclass(frozen=True)
class Candidates:
    paths: Sequence[str]
    """The files to try. No two paths name the same file."""
    are_hits: bool
    """False if the search could not narrow the files down."""
    binary: Sequence[str]
    unreadable: Sequence[str]
    notebooks: Collection[str]
    """Those of `paths` that are there only because JSON's escapes can hide a match from the search."""


async def find_candidates(
    call: CallTool, files: Files, pattern: str | Regex, paths: Sequence[str], glob: str | None
) -> Candidates:
    if files.is_local and not has_ripgrep():
        await call("grep", {"pattern": "^", "limit": 1})  # Pi downloads ripgrep at its first search
    found, unreadable, are_hits = set[str](), set[str](), True
    notebooks: set[str] = set()
    named = [files.spelling(path) for path in paths]
    for path in named:
        if files.is_local:
            if os.path.isabs(files.name_of(path)) and files.locate(path) != files.locate("."):
                # Outside the project, hooks decide whether a folder may be searched at all.
                await call("grep", {"pattern": "^", "path": path, "limit": 1})
            matching, is_narrowed = await _on_this_machine(files, pattern, path)
            notebooks |= await _notebooks(files, pattern, path) - matching.paths
        else:
            matching, is_narrowed = await _through_tools(call, pattern, path), isinstance(pattern, str)
        is_wanted = _within(glob or "*", path)
        found.update(
            name for name in matching.paths | notebooks if is_wanted(name) and not in_git_folder(name)
        )
        unreadable |= {name for name in matching.unreadable if not globs.excludes(glob or "", name)}
        are_hits &= is_narrowed
    # A second name of a file, such as a hard link, would have the replacement applied twice.
    distinct = sorted({files.identity(path): path for path in sorted(found, reverse=True)}.values())
    binary = {path for path in distinct if path not in named and is_binary(files, path)}
    texts = [path for path in distinct if path not in binary]
    return Candidates(texts, are_hits, sorted(binary) if are_hits else [], sorted(unreadable), notebooks)


async def _on_this_machine(files: Files, pattern: str | Regex, path: str) -> tuple[Matching, bool]:
    """The files that may match, and whether the pattern picked all of them."""
    if isinstance(pattern, str):
        return await matching_files(files, path, [f"--regexp={_longest_line(pattern)}"]), True
    source, flags = pattern.source, pattern.flags
    if not _READ_DIFFERENTLY.search(source) and not {*flags} & {"x", "v"}:
        options = ["--engine=auto", "--multiline", "--crlf", f"--regexp={source}"]
        options += [option for flag, option in (("i", "-i"), ("s", "--multiline-dotall")) if flag in flags]
        try:
            found = await matching_files(files, path, options)
            if re.search(r"\\[bBWDS]|\[\^|\(\?<?!", source):  # to JavaScript, `é` is no part of a word
                found.paths |= (await matching_files(files, path, [*options, "--no-unicode"])).paths
            if "s" in flags or _MAY_MATCH_A_LINE_END.search(source):  # the stage's pattern sees CRLF as LF
                crlf = await matching_files(files, path, [r"--regexp=\r$"])
                found.paths |= {name for name in crlf.paths if not is_binary(files, name)}
                return found, not crlf.paths
            return found, True
        except ToolError as error:
            if error.kind != "pattern":
                raise
    return await matching_files(files, path, ["--regexp="]), False


async def _notebooks(files: Files, pattern: str | Regex, path: str) -> set[str]:
    if isinstance(pattern, str) and re.fullmatch(r"[\w. ]+", pattern, re.ASCII):
        return set()  # JSON escapes none of these characters
    word = max(re.split(r"\W", pattern, flags=re.ASCII), key=len) if isinstance(pattern, str) else ""
    found = await matching_files(files, path, ["--type=jupyter", f"--regexp={word[:200]}"])
    return {name for name in found.paths if name.endswith(".ipynb")}


async def _through_tools(call: CallTool, pattern: str | Regex, path: str) -> Matching:
    if isinstance(pattern, str):
        result = await call("grep", {"pattern": _longest_line(pattern), "path": path, "glob": "!.git"})
        paths = {hit["path"] for hit in result.data}
    else:
        try:
            result = await call("find", {"pattern": "*", "path": path})
        except ToolError:
            return Matching({path})  # the path is a file, or `read` will say what is wrong
        paths = {name for name in result.data if not name.endswith("/")} if result.data else {path}
    if result.truncated:
        raise ToolError("Nothing replaced: the search for files was cut. Narrow it with path.")
    return Matching(paths)


def _longest_line(text: str) -> str:
    """A regular expression for a part of the text that no line ending divides."""
    return re.sub(r"[][\\.+*?(){}^$|]", r"\\\g<0>", max(re.split("[\r\n\0]", text), key=len)[:200])


def _within(glob: str, folder: str) -> Callable[[str], bool]:
    """A glob may start at the working folder or at the one searched."""
    is_selected, combine = globs.selector(glob), all if glob.startswith("!") else any
    return lambda path: combine(
        map(is_selected, {path.removeprefix("./"), posixpath.relpath(path, folder)} - {"."})
    )
