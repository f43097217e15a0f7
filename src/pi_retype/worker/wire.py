"""The wire between our processes: one JSON object a line. docs/architecture.md lists the frames."""

import json
from collections.abc import Iterator
from typing import Any

from pi_retype.limits import format_size

Frame = dict[str, Any]

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class WireError(Exception):
    """The other side sent something that is not a frame."""


def encode_frame(frame: Frame) -> bytes:
    # ASCII escapes carry lone surrogates, which UTF-8 cannot.
    return _encode(frame).encode("ascii") + b"\n"


class FrameReader:
    """Cuts a byte stream into frames, however it was split on the way."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        """Yields the frames that `chunk` completes. After a `WireError` the stream is of no further use."""
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._extend(end)
            line, self._partial = self._partial, bytearray()
            yield _decode(line)
        self._extend(rest)

    def _extend(self, piece: bytes) -> None:
        if len(self._partial) + len(piece) > self._max_bytes:
            raise WireError(f"a frame is over the limit of {format_size(self._max_bytes)}")
        self._partial += piece


def _decode(line: bytearray) -> Frame:
    try:
        frame = json.loads(line.decode())
    except (ValueError, RecursionError):
        frame = None
    if not isinstance(frame, dict):
        raise WireError(f"not a frame: {bytes(line[:60])!r}")
    return frame
