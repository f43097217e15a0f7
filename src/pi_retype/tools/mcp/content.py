"""Turns the content of an upstream server's answer into a result, as Pi does."""

import base64
import json
import mimetypes
import re
import tempfile
from collections.abc import Iterable
from typing import Any

from mcp import types

from pi_retype.limits import format_size
from pi_retype.tools import Image, Result, ToolError

_TEXT_TYPE = re.compile(r"(text/[^;]*|application/json|[^;]*\+(json|xml))\s*(;|$)", re.IGNORECASE)

Content = types.ContentBlock | types.TextResourceContents | types.BlobResourceContents


class Blobs:
    """Binary content, saved as files that last until `close`."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def save(self, data: bytes, mime_type: str | None) -> str:
        """A note with the type, the size and the path."""
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="retype-mcp-")
        suffix = mimetypes.guess_extension(mime_type or "") or ".bin"
        with tempfile.NamedTemporaryFile(dir=self._folder.name, suffix=suffix, delete=False) as file:
            file.write(data)
        return f"({mime_type or 'unknown type'}, {format_size(len(data))}) saved to {file.name}"

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def as_result(server: str, content: Iterable[Content], data: Any, blobs: Blobs) -> Result:
    texts, images, exact = [], [], True
    for block in content:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                texts.append(text)
            case types.ImageContent(data=encoded, mime_type=kind):
                images.append(Image(encoded, kind))
            case types.BlobResourceContents(blob=encoded, mime_type=str(kind)) if kind.startswith("image/"):
                images.append(Image(encoded, kind))
            case types.BlobResourceContents() as blob:
                if (decoded := _as_text(blob)) is None:
                    exact = False
                    decoded = f"[Binary resource {blob.uri} {blobs.save(_bytes(blob.blob), blob.mime_type)}]"
                texts.append(decoded)
            case types.AudioContent(data=encoded, mime_type=kind):
                exact = False
                texts.append(f"[Audio {blobs.save(_bytes(encoded), kind)}]")
            case types.ResourceLink() as link:
                texts.append(_link_note(server, link))
    if not texts and data is not None:
        texts.append(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    return Result("\n".join(texts), data, images=tuple(images), exact=exact)


def _bytes(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded)
    except ValueError:
        raise ToolError("The server answered, but its binary content is not base64.") from None


def _as_text(blob: types.BlobResourceContents) -> str | None:
    try:
        return _bytes(blob.blob).decode() if _TEXT_TYPE.match(blob.mime_type or "") else None
    except UnicodeDecodeError:
        return None


def _link_note(server: str, link: types.ResourceLink) -> str:
    facts = ", ".join(filter(None, [link.mime_type, format_size(link.size) if link.size else ""]))
    about = (f" ({facts})" if facts else "") + (f": {link.description}" if link.description else "")
    reading = f'Read it with read_mcp_resource (server "{server}")'
    return f'[Resource {link.uri} "{link.title or link.name}"{about}. {reading}]'
