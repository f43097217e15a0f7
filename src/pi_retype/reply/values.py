"""Lays a stage's value out for reading: strings verbatim, results as their text, small data as JSON."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pi_retype.reply.fit import MIN_SHARE, Group, Outer, Part, Text, fit
from pi_retype.runs.printed import Printed

_PLAIN_BYTES = 2048
_PREFIX_CHARS = 80
_RECALL_CODE_BYTES = 110
_UNLIMITED = 2**62
_PRINTED_IMAGES = 16


def fingerprint(index: int, text: str) -> int:
    """Identifies a call's result. The index is not enough: `state` can hold an earlier run's results."""
    return hash((index, text))


_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
_LITERAL = re.compile(r'\{"\$literal":"(-?\w+)"\}')


def _compact(value: Any) -> str:
    """JSON, in which `undefined` and `NaN` stand without quotes, unlike strings."""
    text = _encode(value)
    return _LITERAL.sub(r"\1", text) if isinstance(value, list | dict) else text


def _is_result(value: Any) -> bool:
    return (
        isinstance(value, dict) and isinstance(value.get("$call"), int) and isinstance(value.get("text"), str)
    )


def _is_image(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == "image" and "data" in value


def _is_small_and_plain(value: Any, summarize: Callable[[Any], str | None]) -> bool:
    """Whether compact JSON shows a value well: it is short, and no string in it would be escaped."""
    budget, pending = _PLAIN_BYTES, [value]
    while pending:
        item = pending.pop()
        budget -= len(item) + 2 if isinstance(item, str | list | dict) else 2
        if budget < 0 or _is_result(item) or _is_image(item) or summarize(item):
            return False
        if isinstance(item, str) and _compact(item) != f'"{item}"':
            return False
        if isinstance(item, list | dict):
            pending += [*item, *item.values()] if isinstance(item, dict) else item
    return True


@dataclass
class Layout:
    """Lays values out, and collects their images and the calls that they show."""

    limit: int = _UNLIMITED
    condense: Callable[[str, int | None], str] = lambda text, call: text
    """Shortens a string, given the call whose result it is."""
    shown_calls: set[int] = field(default_factory=set)
    """The fingerprints of the results that are shown."""
    images: list[dict[str, Any]] = field(default_factory=list)
    summarize: Callable[[Any], str | None] = lambda value: None

    def of(self, value: Any, recall_code: str = "", key: str | None = None) -> Part:
        if isinstance(value, str):
            text = self.condense(value, None)
            return _labelled(key, text or "(empty)", recall_code, verbatim=text is value)
        if (summary := self.summarize(value)) is not None:
            return _labelled(key, summary, recall_code, verbatim=False)
        if _is_result(value):
            return self._result(value, recall_code, key)
        if _is_image(value):
            self.images.append(value)
            return _labelled(key, "[image]", recall_code)
        if not isinstance(value, list | dict) or _is_small_and_plain(value, self.summarize):
            return _labelled(key, _compact(value), recall_code, verbatim=False)
        if isinstance(value, dict):
            return self._object(value, recall_code, key)
        return self._list(value, recall_code, key)

    def _result(self, result: dict[str, Any], recall_code: str, key: str | None) -> Part:
        self.shown_calls.add(fingerprint(result["$call"], result["text"]))
        images = result.get("images")
        self.images += filter(_is_image, images if isinstance(images, list) else [])
        text, status = self.condense(result["text"], result["$call"]), result.get("exitCode")
        verbatim = text.startswith(result["text"])
        if status is not None:
            text = (text.rstrip("\r\n") or "(no output)") + (f"\n[exit {status}]" if status else "")
        elif not text and result.get("data") is not None:
            return self.of(result["data"], _inside(recall_code, "data"), key)
        part = _labelled(
            key, text or ("[image]" if images else "(empty)"), _inside(recall_code, "text"), verbatim
        )
        part.ends_matter = status is not None
        return part

    def _object(self, value: dict[str, Any], recall_code: str, key: str | None) -> Part:
        names = list(value)[: self.limit // 4]
        heads = key is not None and len(key) > _PREFIX_CHARS  # a long key is a heading, not a prefix
        prefix = f"{key}." if key and not heads else ""
        parts = [self.of(value[name], _inside(recall_code, name), prefix + name) for name in names]
        separator = "\n\n" if _any_multiline(parts) else "\n"
        return Group(
            parts,
            separator,
            recall_code,
            f"{key}:\n" if heads else "",
            left_out=len(value) - len(parts),
            container="object",
        )

    def _list(self, value: list[Any], recall_code: str, key: str | None) -> Part:
        parts: list[Part] = []
        least = 0
        items = value[: self.limit // 2 + 1]  # an item takes two bytes at least, so no more can fit
        # An inner list has the same separators, so label the items to show where it ends.
        keyed = any(
            isinstance(item, list) and not _is_small_and_plain(item, self.summarize) for item in items
        )
        prefix = key if keyed and key and len(key) <= _PREFIX_CHARS else ""
        for index, item in enumerate(items):
            if least > self.limit:
                break
            parts.append(self.of(item, _inside(recall_code, index), f"{prefix}[{index}]" if keyed else None))
            least += min(parts[-1].size, MIN_SHARE) + 1
        separator = "\n---\n" if _any_multiline(parts) else "\n"
        label = f"{key}:\n" if key is not None and not prefix else ""
        return Group(
            parts,
            separator,
            recall_code,
            label,
            in_order=True,
            left_out=len(value) - len(parts),
            container="list",
        )


def _labelled(key: str | None, text: str, recall_code: str, verbatim: bool = True) -> Text:
    label = "" if key is None else f"{key}:\n" if "\n" in text else f"{key}: "
    return Text(text, recall_code, label, verbatim=verbatim)


def _inside(recall_code: str, key: str | int) -> str:
    """The expression for one item of a value. It uses brackets, which work in both stage languages."""
    if not recall_code or isinstance(recall_code, Outer):
        return recall_code
    inner = f"{recall_code}[{_compact(key)}]"
    return (
        inner
        if len(inner.encode(errors="replace")) <= _RECALL_CODE_BYTES and inner.isprintable()
        else Outer(recall_code)
    )


def _any_multiline(parts: Iterable[Part]) -> bool:
    return any(isinstance(part, Group) or "\n" in part.text for part in parts)


def print_values(values: list[Any], printed: Printed, summarize: Callable[[Any], str | None]) -> str:
    """The line that `console.log(...values)` prints."""
    layout = Layout(shown_calls=printed.shown_calls, summarize=summarize)
    texts = [value if isinstance(value, str) else fit(layout.of(value), _UNLIMITED) for value in values]
    printed.images += layout.images[: _PRINTED_IMAGES - len(printed.images)]
    return " ".join(texts)
