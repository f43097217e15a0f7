"""`sh`: a command, through the toolbox's `bash`."""

from typing import Any

from pi_retype.api import tools
from pi_retype.api.context import Context


async def sh(context: Context, /, *, raw: bool = False, **arguments: Any) -> dict[str, Any]:
    answer = await tools.call_tool(context, "bash", arguments)
    context.run.calls[answer["$call"]].raw = raw
    return answer
