"""Lets through only images that a provider will accept: a bad one would fail every later request."""

import base64
from collections.abc import Iterable
from typing import Any

from pi_retype.limits import MIB, format_size
from pi_retype.tools import Image

MAX_IMAGES = 8
MAX_BASE64_BYTES = 5 * MIB
# Each type's first bytes, and what must stand near its end unless the file was cut short.
_TYPES = {
    "image/png": (b"\x89PNG\r\n\x1a\n", b"IEND"),
    "image/jpeg": (b"\xff\xd8\xff", b"\xff\xd9"),
    "image/gif": (b"GIF8", b";"),
    "image/webp": (b"RIFF", b"WEBP"),
}


def check_images(candidates: Iterable[dict[str, Any]]) -> tuple[tuple[Image, ...], list[str]]:
    """The good images, each once, and a note for each that was left out."""
    images: list[Image] = []
    notes = []
    for number, data in enumerate(dict.fromkeys(str(each["data"]) for each in candidates), 1):
        if len(images) == MAX_IMAGES:
            notes.append(f"Images from number {number} on were left out: a reply holds {MAX_IMAGES}.")
            break
        try:
            images.append(_decode(data))
        except ValueError as problem:
            notes.append(f"Image {number} was left out: {problem}.")
    return tuple(images), notes


def _decode(data: str) -> Image:
    data = "".join(data.rpartition("base64,")[2].split())
    if len(data) > MAX_BASE64_BYTES:
        raise ValueError(f"it is over {format_size(MAX_BASE64_BYTES)}")
    try:
        content = base64.b64decode(data, validate=True)
    except ValueError:
        raise ValueError("its data is not base64") from None
    for mime_type, (start, end) in _TYPES.items():
        if content.startswith(start) and end in content:
            return Image(data, mime_type)
    raise ValueError("it is not a whole PNG, JPEG, GIF or WebP")
