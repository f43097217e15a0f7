"""The keys of JSON, with or without comments, and of YAML's flow style. A list's items go by their index."""

import json
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from pathlib import PurePosixPath

from pi_retype.source.outline.definition import MAX_DEPTH, Definition, is_file_directive

JSON_COMMENT = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_TOKEN = rf"""(?P<comment>{JSON_COMMENT})|{JSON_STRING}|'(?:[^'\\\n]|\\.)*+'|[^][{{}},:\s"'/]+|\S"""
_JSON_SUFFIXES = (".json", ".jsonc", ".json5", ".webmanifest", ".code-workspace")
_MINIFIED = 100_000
"""A file of a few lines, one of them this long, has no outline: none of its keys could be shown alone."""


def is_json(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return name.endswith(_JSON_SUFFIXES) or name in (".babelrc", ".swcrc")


@dataclass(slots=True)
class Key:
    """A key or an item while its value is being read. Rows count from 0."""

    path: tuple[str, ...]
    row: int
    last: int
    alone: bool
    """Whether its rows hold nothing of its neighbours or its parent."""


@dataclass(slots=True)
class Collection:
    """An object or a list whose closing bracket is still to come."""

    closer: str
    path: tuple[str, ...]
    items: int = 0
    member: Key | None = None
    tokens: int = 0
    """How many tokens of the member have been read."""


class KeyReader:
    """Collects the keys of a file, each before those inside it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.keys: list[Key] = []
        self.comment_rows: dict[int, int] = {}
        """For each comment that has its rows to itself, the first row by the last."""
        self.sound = True

    def row_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def read_flow(self, offset: int, path: tuple[str, ...], token: str, line_end: str) -> int:
        """Reads the first bracketed value from an offset on, and gives the offset after it.

        `line_end` matches what may follow a member on a last row that it has to itself.
        """
        text, stack, end = self.text, list[Collection](), offset
        ends_line = re.compile(line_end).match
        for match in re.compile(token).finditer(text, offset):
            word, start = match[0], match.start()
            if match["comment"]:
                self._note_comment(match)
                continue
            inner = stack[-1] if stack else None
            if inner and word in (",", "]", "}"):
                if member := inner.member:
                    member.last = self.row_at(end - 1)
                    member.alone &= bool(ends_line(text, end))
                    self.sound &= self._is_member(inner)
                inner.member, inner.tokens = None, 0
                if word != ",":
                    self.sound &= stack.pop().closer == word
                    if not stack:
                        return match.end()
            else:
                if inner:
                    inner.member = inner.member or self._open_member(inner, word, start)
                    inner.tokens += 1
                if word in ("{", "["):
                    owners = inner.member.path if inner and inner.member else path
                    stack.append(Collection("}" if word == "{" else "]", owners[:MAX_DEPTH]))
            end = match.end()
        for unclosed in stack:
            self.sound = False
            if unclosed.member:
                unclosed.member.last = self.row_at(end - 1)
        return len(text)

    def _is_member(self, collection: Collection) -> bool:
        """Whether what stood between two commas was one member. If a comma is missing, it was several."""
        return collection.tokens == (3 if collection.closer == "}" else 1)

    def _open_member(self, collection: Collection, word: str, offset: int) -> Key:
        row, is_item = self.row_at(offset), collection.closer == "]"
        name = str(collection.items) if is_item else unquoted(word)
        key = Key((*collection.path, name), row, row, self._starts_row(offset, row))
        collection.items += 1
        if key.alone or not is_item or word in ("{", "["):  # the numbers of `[1, 2, 3]` would be noise
            self.keys.append(key)
        return key

    def _starts_row(self, offset: int, row: int) -> bool:
        return offset - self.offsets[row] < 1000 and not self.text[self.offsets[row] : offset].strip()

    def _note_comment(self, match: re.Match[str]) -> None:
        first, last = self.row_at(match.start()), self.row_at(match.end())
        if (
            self._starts_row(match.start(), first)
            and not self.text[match.end() : self.offsets[last + 1]].strip()
        ):
            self.comment_rows[last] = first

    def definitions(self) -> list[Definition]:
        return [
            Definition(
                key.path[-1],
                "key",
                self._first_row(key) + 1,
                key.row + 1,
                key.last + 1,
                key.path[:-1],
                len(key.path) - 1,
                key.alone and self.sound,
            )
            for key in self.keys
            if len(key.path) <= MAX_DEPTH
        ]

    def _first_row(self, key: Key) -> int:
        """Takes in the comments that touch a key from above and are indented as it is."""
        first = key.row
        while key.alone and (above := self.comment_rows.get(first - 1)) is not None:
            comment = self.lines[above]
            if indent_width(comment) != indent_width(self.lines[key.row]) or is_file_directive(comment):
                break
            first = above
        return first


def indent_width(line: str) -> int:
    return len(line) - len(line.lstrip())


def unquoted(word: str) -> str:
    if word[0] == '"' and "\\" in word:
        try:
            return str(json.loads(re.sub(r"(\\\\)|\\x", lambda m: m[1] or r"\u00", word)))  # YAML has `\xe9`
        except ValueError:
            pass
    if word[0] == "'":
        return word[1:-1].replace("''", "'")
    return word[1:-1] if word[0] == '"' else word


def json_keys(text: str) -> list[Definition]:
    reader = KeyReader(text)
    if max(map(len, reader.lines)) >= _MINIFIED and len(reader.lines) < 10:
        return []
    end = reader.read_flow(0, (), _JSON_TOKEN, r"(?m)[ \t]*,?[ \t]*(?:/\*(?:(?!\*/).)*\*/[ \t]*)?(?://|\r?$)")
    reader.sound &= not re.sub(JSON_COMMENT, "", text[end:]).strip()
    return reader.definitions()
