"""`read`, `edit` and `write`."""

import base64
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field, WithJsonSchema

from pi_retype.limits import FILE_BYTES, format_size
from pi_retype.tools import Image, Result, ToolError
from pi_retype.tools.editing import Piece, edited
from pi_retype.tools.paths import Files
from pi_retype.tools.saving import save

_IMAGE_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.DOTALL
)
_EDIT_SCHEMA = {
    "type": "object",
    "properties": {"oldText": {"type": "string"}, "newText": {"type": "string"}},
    "required": ["oldText", "newText"],
}


@dataclass(frozen=True)
class Edit:
    oldText: Annotated[str, Field(min_length=1)]
    newText: str


def _load(file: Path) -> bytes:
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
    files: Files,
    path: str,
    offset: Annotated[float | None, Field(description="First line, from 1")] = None,
    limit: Annotated[float | None, Field(description="Number of lines")] = None,
) -> Result:
    """Read a text file, whole or a range of lines, or an image."""
    content = _load(files.existing(path))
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


async def edit(
    files: Files,
    path: str,
    edits: Annotated[
        list[Edit], Field(min_length=1), WithJsonSchema({"type": "array", "items": _EDIT_SCHEMA})
    ],
) -> Result:
    """Replace pieces of a file. Each oldText must occur once in the present file, and none may overlap."""
    file = files.existing(path)
    try:
        before = _load(file).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{path} is not UTF-8, so an edit would damage it. Use bash.") from None
    after, count = edited(before, [Piece(one.oldText, one.newText) for one in edits], path)
    save(file, after)
    return Result(f"Successfully replaced {count} block(s) in {path}.")


async def write(files: Files, path: str, content: str) -> Result:
    """Create or replace a file, and the folders above it."""
    file = Path(files.absolute(path))
    file.parent.mkdir(parents=True, exist_ok=True)
    save(file, content)
    return Result(f"Successfully wrote to {path}")
