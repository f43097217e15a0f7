"""The keys of YAML. A list's items go by their index, and so do the documents of a file that has several."""

import re
from dataclasses import dataclass

from pi_retype.source.outline.definition import MAX_DEPTH, Definition
from pi_retype.source.outline.keys import Collection, Key, KeyReader, indent_width, unquoted

_QUOTED = r""""(?:[^"\\]|\\[\s\S])*+"|'(?:[^']|'')*+'"""
_PROPERTIES = r"(?:[&!]\S*+[ \t]*+)*+"  # anchors and tags
_KEY = (
    rf"{_PROPERTIES}({_QUOTED}|(?:[^][{{}}\s\"'#|>%@`?]|\?\S)(?:[^:\s]|:(?=\S)|[ \t]++(?![#:]))*+)"
    r"[ \t]*:(?:\s+|$)"
)
_FLOW_WORD = r"(?:[^][{},:\s]|:(?![][{},\s]))++"
_FLOW_TOKEN = (
    rf"(?P<comment>#.*)|{_QUOTED}|(?<=[\"']):|[&!][^][{{}},\s]*|{_FLOW_WORD}(?:\s++(?!#){_FLOW_WORD})*+|\S"
)
_MARKER = r"(?:---|\.\.\.)(?:\s+|$)"


@dataclass(slots=True)
class _Block:
    """A key, an item or a document that later rows may still belong to."""

    key: Key
    column: int
    is_item: bool = False
    items: int = 0
    has_scalar: bool = False
    inner_column: int | None = None


class _YamlReader(KeyReader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.documents: list[Key] = []
        self._open: list[_Block] = []
        self._last = 0
        """The last row so far that is neither blank nor a comment."""
        row = 0
        while row < len(self.lines):
            row = self._read_row(row) + 1
        self._close(0)

    def _read_row(self, row: int) -> int:
        """Reads a row and the rest of a value that starts on it. Gives the last row read."""
        line = self.lines[row].rstrip()
        column = indent = indent_width(line)
        if marker := re.match(_MARKER, line):
            self._close(0)
            column = marker.end()
        if column == len(line) or line[column] == "#" or (line[0] == "%" and not self._open):
            if line and not marker:
                self.comment_rows[row] = row
            return row
        if not self._open:
            self.documents.append(Key((str(len(self.documents)),), row, row, not marker))
            self.keys.append(self.documents[-1])
            self._open.append(_Block(self.documents[-1], -1))
        while dash := re.compile(r"-(?:\s+|$)").match(line, column):
            self._begin(None, row, column, alone=column == indent)
            column = dash.end()
        if key := re.compile(_KEY).match(line, column):
            self._begin(unquoted(key[1]), row, column, alone=column == indent)
            column = key.end()
        elif column == indent:
            # A row without a key must be the value of the key above. A template's `{{ if }}` is not.
            inner = self._open[-1]
            self.sound &= column > inner.column and inner.inner_column is None and not inner.has_scalar
        self._last = self._read_value(row, line, column)
        return self._last

    def _begin(self, name: str | None, row: int, column: int, *, alone: bool) -> None:
        """Opens a key, or an item if there is no name. An item may stand as far left as its list's key."""
        kept = len(self._open)
        while (block := self._open[kept - 1]).column >= column:
            if block.column == column and name is None and not block.is_item:
                break
            kept -= 1
        self._close(kept)
        self.sound &= not block.has_scalar and block.inner_column in (None, column)
        block.inner_column = column
        key = Key((*block.key.path[:MAX_DEPTH], str(block.items) if name is None else name), row, row, alone)
        block.items += name is None
        self.keys.append(key)
        self._open.append(_Block(key, column, name is None))

    def _close(self, kept: int) -> None:
        while len(self._open) > kept:
            key = self._open.pop().key
            key.last = max(self._last, key.row)

    def _read_value(self, row: int, line: str, column: int) -> int:
        value = re.sub(_PROPERTIES, "", line[column:], count=1)
        if not value or value[0] == "#":
            return row
        block, offset = self._open[-1], self.offsets[row] + len(line) - len(value)
        block.has_scalar = True
        if value[0] in "|>":
            return self._block_scalar_end(row, value.split()[0], block.column)
        if value[0] in "[{" and not value.startswith(("{{", "{%")):
            end = self.read_flow(offset, block.key.path, _FLOW_TOKEN, r"(?m)[ \t]*,?[ \t]*(?:#|\r?$)")
            return self.row_at(end - 1)
        if value[0] in "\"'":
            quoted = re.compile(_QUOTED).match(self.text, offset)
            self.sound &= bool(quoted)
            return self.row_at(quoted.end() - 1) if quoted else row
        self.sound &= not re.match(r"[?:](?:\s|$)", value)  # a complex key, which has no name
        return self._plain_scalar_end(row, block.column)

    def _block_scalar_end(self, row: int, header: str, column: int) -> int:
        stated = re.search(r"\d", header)
        width = column + int(stated[0]) if stated else None
        last = row
        for later in range(row + 1, len(self.lines)):
            line = self.lines[later]
            if line.strip():
                width = max(indent_width(line), column + 1) if width is None else width
                if indent_width(line) < width or re.match(_MARKER, line):
                    break
                last = later
            elif "+" in header and self.offsets[later] < len(self.text):  # `|+` keeps its last blank lines
                last = later
        return last

    def _plain_scalar_end(self, row: int, column: int) -> int:
        for later in range(row + 1, len(self.lines)):
            line = self.lines[later]
            if rest := line.strip():
                if indent_width(line) <= column or rest[0] == "#" or re.match(f"{_MARKER}|{_KEY}", rest):
                    break
                row = later
        return row

    def _is_member(self, collection: Collection) -> bool:
        return True  # tags, anchors and keys without values give a member any number of tokens


def yaml_keys(text: str) -> list[Definition]:
    reader = _YamlReader(text)
    if len(reader.documents) == 1:
        del reader.keys[0]
        for key in reader.keys:
            key.path = key.path[1:]
    return reader.definitions()
