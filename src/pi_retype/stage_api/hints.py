"""Adds to a failed call's message what the model needs to fix it in one turn."""

import contextlib
from itertools import islice

from pi_retype.languages import Language
from pi_retype.source.file import CallTool
from pi_retype.source.mismatch import explain_mismatch
from pi_retype.source.paths import near_paths
from pi_retype.tools import STANDARD_TOOLS, Arguments, Tool, ToolError
from pi_retype.tools.editing import pieces_of
from pi_retype.tools.notation import signature

_HINTED_EDITS = 3


async def explain(
    error: ToolError, tool: Tool, arguments: Arguments, call: CallTool, language: Language
) -> str:
    if error.kind == "arguments":
        return f"{error}. Use {signature(tool, language)}"
    path = arguments.get("path")
    if not isinstance(path, str) or tool.name not in STANDARD_TOOLS:
        return str(error)
    if error.kind == "missing" and tool.name != "write":
        near = await near_paths(call, path)
        return f"ENOENT: {path} does not exist." + (f" Nearest: {', '.join(near)}" if near else "")
    if error.kind == "mismatch":
        with contextlib.suppress(ToolError):
            if mismatches := _mismatches((await call("read", {"path": path})).text, arguments):
                return f"{path} is unchanged. " + "\n".join(mismatches)
    return str(error)


def _mismatches(text: str, arguments: Arguments) -> list[str]:
    pieces = pieces_of(arguments)
    explanations = enumerate(explain_mismatch(text, piece.old, arguments["path"]) for piece in pieces)
    labelled = (f"edits[{index}]: {why}" if len(pieces) > 1 else why for index, why in explanations if why)
    return list(islice(labelled, _HINTED_EDITS))
