"""What a run printed, in bounded memory: past the limit, the start and the end."""

from collections.abc import Callable
from typing import Any

from pi_retype.limits import KEPT_LOG_BYTES, format_size
from pi_retype.tools import cut_mark

_TAIL_BYTES = 64 * 1024
_HEAD_BYTES = KEPT_LOG_BYTES - 2 * _TAIL_BYTES


class Printed:
    def __init__(self) -> None:
        self.store: Callable[[bytes], None] = lambda chunk: None
        """Called with the output that is kept: the start as it is printed, and the end on `close`."""
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self.shown_calls: set[int] = set()
        self.images: list[dict[str, Any]] = []

    def __bool__(self) -> bool:
        return bool(self._head)

    def add(self, chunk: bytes) -> None:
        free = _HEAD_BYTES - len(self._head)
        if free:
            self._head += chunk[:free]
            self.store(chunk[:free])
        self._tail += chunk[free:]
        if (excess := len(self._tail) - _TAIL_BYTES) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def drop_from(self, marker: bytes) -> bool:
        """Drops the last `marker` and all after it, if it is near the end."""
        kept = self._tail or self._head
        start = kept.rfind(marker, -_TAIL_BYTES)
        if start >= 0:
            del kept[start:]
        return start >= 0

    def close(self) -> None:
        if self._tail:
            self.store(self._end())

    def text(self) -> str:
        return (self._head + self._end()).decode(errors="replace")

    def latest(self, size: int = 2048) -> str:
        return (self._head[-size:] + self._tail[-size:])[-size:].decode(errors="replace")

    def _end(self) -> bytes:
        limit = format_size(KEPT_LOG_BYTES)
        gap = (
            f"\n{cut_mark(f'{format_size(self._dropped)} not kept: a run keeps {limit} of what it prints')}\n"
        )
        return (gap.encode() if self._dropped else b"") + self._tail
