"""`read` and `write`."""

import base64
import re
import stat
from pathlib import Path
from typing import Annotated

from pydantic import Field

from pi_retype.limits import FILE_BYTES, format_size
from pi_retype.tools import Image, Result, ToolError
from pi_retype.tools.local.context import CallContext
from pi_retype.tools.saving import save

_IMAGE_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.DOTALL
)


def load(file: Path) -> bytes:
    status = file.stat()
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise ToolError(f"{file} is a pipe or a device, and might never end. Use bash.")
    if status.st_size > FILE_BYTES:
        raise ToolError(
            f"{file} is {format_size(status.st_size)}, over the limit of {format_size(FILE_BYTES)} for one"
            " read. Use grep or bash.",
            kind="too-large",
        )
    return file.read_bytes()


async def read(
    call: CallContext,
    path: str,
    offset: Annotated[float | None, Field(description="First line, from 1")] = None,
    limit: Annotated[float | None, Field(description="Number of lines")] = None,
) -> Result:
    """Read a text file, whole or a range of lines, or an image."""
    content = load(call.locate(path))
    if signature := _IMAGE_SIGNATURE.match(content):
        image = Image(base64.b64encode(content).decode(), f"image/{signature.lastgroup}")
        return Result(f"Read image file [{image.mime_type}]", image.to_json(), images=(image,))
    selected = content
    if offset is not None or limit is not None:
        lines = content.split(b"\n")
        start = max(0, int(offset or 1) - 1)
        if start >= len(lines):
            raise ToolError(f"Offset {start + 1} is beyond end of file: {path} has {len(lines)} lines.")
        selected = b"\n".join(lines[start : None if limit is None else start + max(0, int(limit))])
    text = selected.decode(errors="replace")
    return Result(text, exact=text.encode() == selected)


async def write(call: CallContext, path: str, content: str) -> Result:
    """Create or replace a file, and the folders above it."""
    file = Path(call.files.absolute(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    save(file, content)
    return Result(f"Successfully wrote to {path}")
