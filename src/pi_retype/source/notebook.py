"""Finds the cells' source in a Jupyter notebook's JSON, and replaces it without touching another byte."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pi_retype.runs.change import lines_with_ends

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_TOKEN = re.compile(rf"({_STRING.pattern})(\s*:\s*)?|[][{{}}]")
_PATH_OF_SOURCE = ["cells", None, "source"]


@dataclass(frozen=True)
class Cell:
    kind: str
    offset: int
    """Where the value of the cell's `source` starts in the notebook's text."""
    written: str
    """The cell's `source` as it is written: a JSON string, or a list of them."""

    @property
    def source(self) -> str:
        return "".join(json.loads(self.written))

    @property
    def strings(self) -> list[tuple[int, str]]:
        """Each string of the source, with its offset in the notebook's text. Jupyter writes one a line."""
        return [(self.offset + each.start(), json.loads(each[0])) for each in _STRING.finditer(self.written)]


def cells_of(path: str, text: str) -> list[Cell]:
    """A notebook's cells. Empty for an invalid notebook or another file, which are treated as plain text."""
    if not path.lower().endswith(".ipynb"):
        return []
    try:
        kinds = [str(cell["cell_type"]) for cell in json.loads(text.removeprefix("\ufeff"))["cells"]]
        cells = [Cell(kind, *value) for kind, value in zip(kinds, _sources(text), strict=True)]
        return cells if "".join(cell.source for cell in cells) else []
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def _sources(text: str) -> list[tuple[int, str]]:
    """Where each cell's `source` starts, and its text. The `json` module tells no positions."""
    found = []
    path: list[str | None] = []
    for token in _TOKEN.finditer(text):
        if token[2]:
            path[-1] = json.loads(token[1])
            if path == _PATH_OF_SOURCE:
                _, end = json.JSONDecoder().raw_decode(text, token.end())
                found.append((token.end(), text[token.end() : end]))
        elif token[0] in ("[", "{"):
            path.append(None)
        elif not token[1]:
            path.pop()
    return found


def with_sources(text: str, cells: Sequence[Cell], sources: Sequence[str]) -> str:
    """The notebook's text, with a new source for each cell."""
    pieces, position = [], 0
    for cell, source in zip(cells, sources, strict=True):
        if source != cell.source:
            pieces += [text[position : cell.offset], _as_json(source, cell.written)]
            position = cell.offset + len(cell.written)
    return "".join([*pieces, text[position:]])


def _as_json(source: str, old: str) -> str:
    """Keeps the layout of the old value, and the escapes of the lines that stay."""
    if old.startswith('"'):
        return json.dumps(source, ensure_ascii=False)
    spelled = {json.loads(string): string for string in _STRING.findall(old)}
    strings = [spelled.get(line) or json.dumps(line, ensure_ascii=False) for line in lines_with_ends(source)]
    inside = old[1:-1]
    indent, trailing = inside.removesuffix(inside.lstrip()), inside.removeprefix(inside.rstrip())
    return f"[{indent}{f',{indent}'.join(strings)}{trailing}]" if strings else "[]"
