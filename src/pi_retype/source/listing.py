"""What `find` and `show` return, and how it is printed within a budget."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from pi_retype.source.passages import Excerpt, Note, Passage, Seen

_LEAST_BUDGET = 200
"""A passage that would get fewer bytes than this is only named."""


@dataclass(frozen=True)
class Listing:
    """Source for the model to read, and `data`, plain JSON, for its code."""

    passages: Sequence[Passage]
    data: list[dict[str, Any]]
    truncated: bool = False
    """Whether a search has more hits than `data` holds."""

    @property
    def text(self) -> str:
        return self.render(Seen())

    def render(self, seen: Seen, budget: int | None = None) -> str:
        """The text, less what `seen` says that the reply already holds, in at most `budget` bytes."""
        if budget is None or len(self.text.encode(errors="replace")) <= budget:
            return _printed(self.passages, seen) or "(shown above)"
        return _fitted(self.passages, seen, budget) or "(shown above)"


def _printed(passages: Sequence[Passage], seen: Seen) -> str:
    texts = []
    for passage in passages:
        texts.append(passage.render(seen))
        passage.mark(seen)
    return "\n".join(filter(None, texts))


def _size(passages: Sequence[Passage], seen: Seen) -> int:
    return sum(len(passage.render(seen).encode(errors="replace")) + 1 for passage in passages)


def _fitted(passages: Sequence[Passage], seen: Seen, budget: int) -> str:
    """Each passage is at least named. Short ones stay complete, and long ones share the rest equally."""
    sizes = [_size([passage], seen) for passage in passages]
    stubs = [passage.cut(0) if passage.length else [passage] for passage in passages]
    floors = [_size(stub, seen) for stub in stubs]
    spare = budget + 1 - sum(floors)
    if spare < 0:
        return _named([passage for stub in stubs for passage in stub], budget)
    wants = [max(size - floor, 0) for size, floor in zip(sizes, floors, strict=True)]
    # The most that any one passage gets beyond its name.
    level = bisect_right(range(spare + 1), spare, key=lambda most: sum(min(w, most) for w in wants)) - 1
    texts, budget = [], spare - sum(min(want, level) for want in wants)
    for passage, stub, floor, want in zip(passages, stubs, floors, wants, strict=True):
        budget += floor + min(want, level)  # with what the passages above left unused
        if _size([passage], seen) <= budget:
            kept: Sequence[Passage] = [passage]
        else:
            kept = _shortened(passage, seen, budget) if budget - floor >= _LEAST_BUDGET else stub
        budget -= _size(kept, seen)
        texts.append(_printed(kept, seen))
    return "\n".join(filter(None, texts))


def _shortened(passage: Passage, seen: Seen, budget: int) -> list[Passage]:
    counts = range(1, min(passage.length, budget))
    kept = bisect_right(counts, budget, key=lambda count: _size(passage.cut(count), seen))
    if kept or not isinstance(passage, Excerpt):
        return passage.cut(kept)
    # Not even one line fits. Only naming it would make the model ask for it again, in vain.
    path, number, line = passage.file.path, passage.start, passage.file.lines[passage.start - 1]
    rest = passage.cut(1)[1:] if passage.length > 1 else []
    title = f"== {path}:{number}, the start of {len(line)} characters\n"
    width = budget - _size([Note(f"{title}…"), *rest], seen)
    start = line.encode(errors="replace")[: max(width, 0)].decode(errors="ignore")
    return [Note(f"{title}{start}…"), *rest] if start else passage.cut(0)


def _named(stubs: Sequence[Passage], budget: int) -> str:
    """With no space for a line each: one list of the places, as far as it goes."""
    titles = (stub.render(Seen()).partition("\n")[0] for stub in stubs)
    names = [re.sub(r"^\[not shown: (.*)\]$", r"\1", title) for title in titles]
    ends = list(accumulate(len(name.encode(errors="replace")) + 2 for name in names))
    count = bisect_right(ends, budget - len(f"[not shown: +{len(names)} more]"))
    more = [f"+{len(names) - count} more"] if count < len(names) else []
    return f"[not shown: {', '.join([*names[:count], *more])}]"
