"""The `edit` tool."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, WithJsonSchema

from pi_retype.tools import Result, ToolError
from pi_retype.tools.editing import Piece, edited
from pi_retype.tools.local.context import CallContext
from pi_retype.tools.local.files import load
from pi_retype.tools.saving import save

_EDIT_SCHEMA = {
    "type": "object",
    "properties": {"oldText": {"type": "string"}, "newText": {"type": "string"}},
    "required": ["oldText", "newText"],
}


@dataclass(frozen=True)
class Edit:
    oldText: Annotated[str, Field(min_length=1)]
    newText: str


async def edit(
    call: CallContext,
    path: str,
    edits: Annotated[
        list[Edit], Field(min_length=1), WithJsonSchema({"type": "array", "items": _EDIT_SCHEMA})
    ],
) -> Result:
    """Replace pieces of a file. Each oldText must occur once in the present file, and none may overlap."""
    file = call.locate(path)
    try:
        before = load(file).decode()
    except UnicodeDecodeError:
        raise ToolError(f"{path} is not UTF-8, so an edit would damage it. Use bash.") from None
    after, count = edited(before, [Piece(one.oldText, one.newText) for one in edits], path)
    save(file, after)
    return Result(f"Successfully replaced {count} block(s) in {path}.")
