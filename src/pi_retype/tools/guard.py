"""Keeps a stage from writing back text that was cut or misread.

Nothing follows a string through a stage, so there are two checks. No file gets the mark that a cut leaves in
a text. And a file is not replaced as a whole if the stage's last read of it was partial or inexact.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from pi_retype.tools import READ_ONLY_TOOLS, Arguments, Result, ToolError
from pi_retype.tools.editing import BOM, is_utf8, whole_number
from pi_retype.tools.paths import Files

_UNDECODED = "\ufffd"
_MARK = re.compile(
    r'\[cut by Retype: [^\n\]]*\]|\[(?:cut |\d+ more cut|\d+ lines left out)[^\n:]*: \(await recall\("\w+"\)'
)
_LISTING_MARK = re.compile(r"^(?:== |\[not shown: )(.+?)(?::\d|, \d+ lines| is empty)", re.MULTILINE)
_FILE_ARGUMENT = re.compile("path|file|uri|dest", re.IGNORECASE)
_WORDS = (r".+", r"[^'\"]+", r"[^\s'\";|&<>()=]+")  # a whole argument, a quoted word, a bare word
_REMEMBERED = 256
_ARGUMENT_CHARS = 2000
_CHANGE_A_PART = "Change only the part that you mean to, with edit or a command."
_PARTIAL = (
    "its last read was partial, so the rest would be lost. Use edit. To cut or replace it on purpose, "
    "first read it without offset and limit, or remove it"
)
_INEXACT = (
    "its last read was not exact (not UTF-8 text, or rewritten by a hook). Use edit, or remove it first"
)


class Guard:
    """Remembers what one conversation's stages have read. The calls that Retype makes are not counted."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._bad_reads: dict[str, tuple[str, bool]] = {}
        """By file: why it must not be replaced, and whether it was on this machine then."""
        self._bad_outputs: dict[str, str] = {}
        """By file name: why it must not be replaced, after a command or tool that named it gave cut text."""
        self._commands: deque[str] = deque(maxlen=_REMEMBERED)
        self._not_content: deque[int] = deque(maxlen=_REMEMBERED)

    def remember(self, tool: str, arguments: Arguments, result: Result) -> None:
        if tool == "read":
            self._remember_read(arguments, result)
            return
        if tool in (*READ_ONLY_TOOLS, "edit", "write"):
            return
        said = "\n".join(text[:_ARGUMENT_CHARS] for _, text in _texts_in(arguments))
        if tool == "bash" and result.text and not result.text.startswith(BOM):
            self._commands.append(said)
        if result.truncated or not result.exact:
            what = "was cut" if result.truncated else "a hook may have redacted"
            reason = f"{tool} last gave it as text that {what}. Use edit, or get it with read first"
            words = (word for pattern in _WORDS for word in re.findall(pattern, said))
            self._bad_outputs |= dict.fromkeys(map(os.path.basename, words), reason)

    def mark_as_not_content(self, text: str) -> None:
        """For a text given in place of a file's content, such as an image's caption."""
        if text:
            self._not_content.append(hash(text))

    def check(self, tool: str, arguments: Arguments) -> None:
        """Any tool that is given a file's name may write to that file, and so may any command."""
        paths = (v for key, v in arguments.items() if isinstance(v, str) and _FILE_ARGUMENT.search(key))
        path = next(paths, "")
        if tool in READ_ONLY_TOOLS or not (path or tool == "bash"):
            return
        target = self._files.spelling(path) if tool == "edit" else path
        if tool == "edit" and not is_utf8(self._files.content(target)):
            raise ToolError(f"{path} is not UTF-8, so an edit would damage it. Use a command.")
        for key, text in _texts_in(arguments):
            if key != "oldText" and text is not path:
                self.check_text(text, target)
            if key in ("content", "contents") and path and (reason := self._reason_to_keep(path, text)):
                raise ToolError(f"Not written: {path} is as it was, because {reason}.")

    def check_text(self, text: str, path: str) -> None:
        """Raises if `text` must not go into the file, even as a part of it."""
        marks = _MARK.findall(text)
        if not marks and _UNDECODED not in text:
            return
        content = self._files.content(path) or b""
        if mark := next((mark for mark in marks if mark.encode(errors="replace") not in content), None):
            problem = f"the text holds the mark of a cut, `{mark}`, so a part is missing"
        elif _UNDECODED in text and not is_utf8(content):
            problem = "the file is not UTF-8, and the text has U+FFFD in place of its bytes"
        else:
            return
        raise ToolError(f"Not written: {problem}. {_CHANGE_A_PART}")

    def _remember_read(self, arguments: Arguments, result: Result) -> None:
        path = str(arguments.get("path"))
        offset, limit = whole_number(arguments.get("offset")), whole_number(arguments.get("limit"))
        stops_at_limit = limit is not None and result.text.count("\n") + 1 >= limit
        if result.images or not result.exact:
            self._protect(path, _INEXACT)
            self.mark_as_not_content(result.text)
        elif result.truncated or stops_at_limit or (offset or 1) > 1:
            self._protect(path, _PARTIAL)
        else:
            if self._bad_reads:  # resolving the path's links would be a fifth of a read's cost
                self._bad_reads.pop(self._files.locate(self._files.spelling(path)), None)
            self._bad_outputs.pop(os.path.basename(path), None)

    def _protect(self, path: str, reason: str) -> None:
        file = self._files.locate(self._files.spelling(path))
        self._bad_reads[file] = reason, os.path.exists(file)

    def _reason_to_keep(self, path: str, text: str) -> str | None:
        """Why `text` must not replace all of the file."""
        file, name = self._files.locate(path), os.path.basename(path)
        exists = os.path.exists(file)
        reason, existed = self._bad_reads.get(file, (None, False))
        if existed and not exists:
            del self._bad_reads[file]
        elif reason:
            return reason
        if not exists and self._files.is_local:
            self._bad_outputs.pop(name, None)
        elif name in self._bad_outputs:
            return self._bad_outputs[name]
        if hash(text) in self._not_content:
            return "the text is not a file's content, but an error, a caption or an inexact read"
        for mark in _LISTING_MARK.finditer(text):
            is_of_this_file = file.endswith(f"/{mark[1].lstrip('./')}")
            if is_of_this_file and mark[0].encode(errors="replace") not in (self._files.content(path) or b""):
                return "the text is src's listing of it, not its content. Get that with tools.read"
        loses_bom = not text.startswith(BOM) and self._files.content(path, 3) == BOM.encode()
        if loses_bom and any(name in command for command in self._commands):
            return 'it starts with a BOM, which the output of a command lacks. Put "\\ufeff" first'
        return None


def _texts_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _texts_in(item, name)
