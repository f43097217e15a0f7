"""Keeps cut or misread text from being written back.

Nothing follows a string through a stage, so the guard goes by the text itself: a cut leaves a mark, a bad
decoding leaves U+FFFD, and of each doubtful result the guard keeps a sample of word pairs to know it again.
It looks at files on this machine directly, but none of their content reaches a stage that way.
"""

import itertools
import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pi_retype.limits import FILE_BYTES
from pi_retype.tools import Result, ToolError

_BOM, _UNDECODED = "\ufeff", "\ufffd"
_MARK = re.compile(
    r'\[cut by Retype: [^\n\]]*\]|\[(?:cut |\d+ more cut|\d+ lines left out)[^\n:]*: \(await recall\("\w+"\)'
)
_LISTING_MARK = re.compile(r"^(?:== |\[not shown: )(.+?)(?::\d|, \d+ lines| is empty)", re.MULTILINE)
_REMEMBERED = 256
_WINDOWS, _WINDOW_CHARS = 40, 200
_COMMAND_START_CHARS = 2000
_REWRITTEN_CHARS = 4_000_000
_CHANGE_A_PART = "Change only the part that you mean to, with edit or a command."

_Pair = tuple[str, str]


@dataclass(frozen=True)
class _Doubtful:
    file: str | None
    size: int
    sample: frozenset[_Pair]
    is_cut: bool
    is_undecoded: bool


class Guard:
    """One conversation's memory of doubtful results."""

    def __init__(self) -> None:
        self._doubtful: deque[_Doubtful] = deque(maxlen=_REMEMBERED)
        self._command_starts: deque[tuple[str, int]] = deque(maxlen=_REMEMBERED)
        self._rewritten: deque[str] = deque(maxlen=_REMEMBERED)
        self.complaints: deque[str] = deque(maxlen=_REMEMBERED)
        """Texts that stood where a file's content was asked for."""

    def remember(self, tool: str, file: str | None, result: Result) -> None:
        text = result.text
        is_undecoded = _UNDECODED in text and not (tool == "read" and result.exact)
        if result.truncated or is_undecoded or (file and not result.exact):
            doubtful = _Doubtful(file, len(text), _sample(text), result.truncated, is_undecoded)
            if doubtful not in self._doubtful:
                self._doubtful.append(doubtful)
        elif not result.exact:
            self._rewritten.append(text)
            while len(self._rewritten) > 1 and sum(map(len, self._rewritten)) > _REWRITTEN_CHARS:
                self._rewritten.popleft()
        if tool == "bash" and text and not text.startswith(_BOM):
            self._command_starts.append((text[:_COMMAND_START_CHARS], len(text)))

    def check(self, text: str, file: str | None, *, is_whole: bool = False) -> None:
        """Raises if `text` must not go into `file`. `is_whole` says that it would replace all of the file."""
        if reason := next(self._reasons(text, _OnDisk(file), is_whole), None):
            raise ToolError(f"Not written: {reason}")

    def _reasons(self, text: str, target: "_OnDisk", is_whole: bool) -> Iterator[str]:
        for mark in _MARK.findall(text):
            if mark not in target.text():
                yield f"the text holds the mark of a cut, `{mark}`, so a part is missing. {_CHANGE_A_PART}"
        for mark in _LISTING_MARK.finditer(text) if is_whole and target.file else ():
            if f"{target.file}".endswith(f"/{mark[1].lstrip('./')}") and mark[0] not in target.text():
                yield "the text is src's listing of that file, not its content. Get that with tools.read."
        if _UNDECODED in text and not target.is_utf8():
            yield f"the file is not UTF-8, and the text has U+FFFD in place of its bytes. {_CHANGE_A_PART}"
        if doubtful := next((each for each in self._kept_in(text) if _does_damage(each, text, target)), None):
            what = "was cut" if doubtful.is_cut else "is not exact (not UTF-8 text, or rewritten by a hook)"
            yield f"the text keeps most of a result that {what}, so it would lose data. {_CHANGE_A_PART}"
        if is_whole and self._command_starts and not text.startswith(_BOM) and target.has_bom():
            old, new = ({*_pairs(each[: 2 * _COMMAND_START_CHARS])} for each in (target.text(), text))
            starts = (
                _sample(start) for start, size in self._command_starts if _is_about(size, target.text())
            )
            if any(_is_mostly_in(start, old) and _is_between(old, {*start}, new) for start in starts):
                yield 'the file starts with a BOM, which this output of a command lacks. Put "\\ufeff" first.'
        if is_whole and text in self.complaints:
            yield "the text is src's answer that it could not show the file."
        if is_whole and (rewritten := [each for each in self._rewritten if _is_about(len(each), text)]):
            old, new = {*_pairs(target.text())}, {*_pairs(text)}
            outputs_pairs = ({*_pairs(output)} for output in rewritten)
            if any(_is_between(old, pairs, new) and (pairs - old) & new for pairs in outputs_pairs):
                yield f"the text is from a result that a hook may have redacted. {_CHANGE_A_PART}"

    def _kept_in(self, text: str) -> list[_Doubtful]:
        candidates = [each for each in self._doubtful if 2 * len(text) >= each.size]
        if not candidates:
            return []
        found = frozenset().union(*(each.sample for each in candidates)).intersection(_pairs(text))
        return [each for each in candidates if _is_mostly_in(each.sample, found)]


def check_editable(file: str, path: str) -> None:
    """An edit decodes and encodes the whole file."""
    if not _OnDisk(file).is_utf8():
        raise ToolError(f"{path} is not UTF-8, so an edit would damage it. Use a command.")


def _does_damage(doubtful: _Doubtful, text: str, target: "_OnDisk") -> bool:
    if doubtful.is_cut:  # unless the stage has since got the rest in another way
        whole = len(target.text())
        return not doubtful.size < whole <= 2 * len(text) - doubtful.size
    if doubtful.is_undecoded:  # unless the stage has converted it properly, or the file really has U+FFFD
        return _UNDECODED in text and not (target.is_utf8() and _UNDECODED in target.text())
    return doubtful.file == target.file or len(text) <= 2 * doubtful.size  # else it is only quoted


def _pairs(text: str) -> Iterator[_Pair]:
    return itertools.pairwise(["", *re.findall(r"\w+", text.lower())])


def _sample(text: str) -> frozenset[_Pair]:
    if len(text) <= _WINDOWS * _WINDOW_CHARS:
        return frozenset(_pairs(text))
    windows = (text[start : start + _WINDOW_CHARS] for start in range(0, len(text), len(text) // _WINDOWS))
    return frozenset(pair for window in windows for pair in [*_pairs(window)][2:-1])  # the ends split words


def _is_about(size: int, text: str) -> bool:
    return size <= 2 * len(text) and len(text) <= 2 * size


def _is_between(old: set[_Pair], output: set[_Pair], new: set[_Pair]) -> bool:
    """Whether an output was made from the file, and the new text from it. A short one has few pairs."""
    return 4 * min(len(output & old), len(output & new)) > len(output)


def _is_mostly_in(sample: frozenset[_Pair], pairs: set[_Pair] | frozenset[_Pair]) -> bool:
    return 2 * len(sample & pairs) > len(sample)


class _OnDisk:
    """A file's present content, read only if a rule asks. It is empty if the file is not here."""

    def __init__(self, file: str | None) -> None:
        self.file = file
        self._content: bytes | None = None

    def _bytes(self) -> bytes:
        if self._content is None:
            self._content = b""
            if self.file and os.path.isfile(self.file) and os.access(self.file, os.R_OK):
                is_readable = os.path.getsize(self.file) <= FILE_BYTES
                self._content = Path(self.file).read_bytes() if is_readable else b""
        return self._content

    def text(self) -> str:
        return self._bytes().decode(errors="replace")

    def is_utf8(self) -> bool:
        return self.text().encode() == self._bytes()

    def has_bom(self) -> bool:
        return self._bytes().startswith(_BOM.encode())
