"""Adds to a failed call's message what the model needs to fix it in one turn."""

import contextlib
import re
from typing import TYPE_CHECKING

from pi_retype.calls.catalog import signature
from pi_retype.toolboxes import Arguments, Tool, ToolError

if TYPE_CHECKING:
    from pi_retype.source import Call

_MISSING = re.compile("ENOENT|Path not found")
_MISMATCH = re.compile("Could not find|occurrences of")
_HINTED_EDITS = 3


async def explain(message: str, tool: Tool, arguments: Arguments, call: "Call", language: str) -> str:
    from pi_retype import source  # not at the top: a host's start-up would wait for it

    if message.startswith("Validation failed"):
        # The model has just written the arguments, so their echo is dropped.
        problems = message.partition("Received arguments")[0].partition(":")[2]
        listed = "; ".join(filter(None, map(_unbulleted, problems.splitlines())))
        return f"{listed}. Use {signature(tool, language)}"
    path = arguments.get("path")
    if not isinstance(path, str):
        return message
    if tool.name in ("read", "edit", "grep", "find", "ls") and _MISSING.search(message):
        near = await source.near_paths(call, path)
        return f"ENOENT: {path} does not exist." + (f" Nearest: {', '.join(near)}" if near else "")
    if tool.name == "edit" and _MISMATCH.search(message):
        with contextlib.suppress(ToolError):
            if mismatches := _mismatches((await call("read", {"path": path})).text, arguments):
                return f"{path} is unchanged. " + "\n".join(mismatches)
    return message


def _unbulleted(line: str) -> str:
    return line.strip(" -.")


def _mismatches(text: str, arguments: Arguments) -> list[str]:
    from pi_retype import source

    edits = arguments["edits"] if isinstance(arguments.get("edits"), list) else [arguments]
    found = []
    for index, edit in enumerate(edits):
        old = edit.get("oldText") if isinstance(edit, dict) else None
        if isinstance(old, str) and (explanation := source.explain_mismatch(text, old, arguments["path"])):
            found.append(f"edits[{index}]: {explanation}" if len(edits) > 1 else explanation)
        if len(found) == _HINTED_EDITS:
            break
    return found
