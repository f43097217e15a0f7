"""`tools.name(args)`: a call that the stage wrote, with a hint if it fails and a note of what was ignored."""

from collections.abc import Mapping
from typing import Any

from pi_retype.runs.call import tagged
from pi_retype.stage_api import edit, hints
from pi_retype.stage_api.context import Context
from pi_retype.tools import STANDARD_TOOLS, Arguments, Result, Tool, ToolError
from pi_retype.tools.notation import signature

_ALSO_TAKEN = {"edit": ("oldText", "newText", "replaceAll", "replace_all"), "bash": ("cwd",)}


async def call_tool(context: Context, name: str, arguments: Any) -> dict[str, Any]:
    caller, language, guard = context.caller, context.run.language, context.conversation.toolbox.guard
    tool, tracker = await caller.resolve(name), context.conversation.tracker
    if not isinstance(arguments, dict):
        raise ToolError(f"{tool.name} takes named arguments. Use {signature(tool, language)}")
    with caller.track(tool.name, arguments) as call:
        try:
            guard.check(tool.name, arguments)
            if tool.name in ("edit", "write") and isinstance(path := arguments.get("path"), str):
                call.result = result = await edit.edit_or_write(context, call, path)
            else:
                if not call.read_only:
                    is_local = tool.name != "bash" or tool.is_built_in
                    await tracker.before_call(context.run, call, is_local=is_local)
                call.result = result = await caller.execute(call)
        except ToolError as error:
            message = await hints.explain(error, tool, arguments, caller.call_inner, language)
            raise ToolError(message, kind=error.kind) from None
    guard.remember(tool.name, arguments, result)
    if tool.name == "bash":
        await tracker.after_command(context.run)
    elif tool.name == "read":
        context.has_seen([str(arguments.get("path"))])
    elif tool.name == "grep" and isinstance(result.data, list):
        context.has_seen(hit["path"] for hit in result.data if isinstance(hit, dict) and "path" in hit)
    if unknown := _undeclared(tool, arguments):
        verb = "ignored" if tool.name in STANDARD_TOOLS else "does not declare, and probably ignored,"
        context.run.note(f"{tool.name} {verb} {', '.join(unknown)}. It is {signature(tool, language)}")
    if tool.name not in STANDARD_TOOLS and (number := _rounded_number(result, language.has_exact_integers)):
        context.run.note(
            f"{tool.name}: .data has a number near {number:.3g}, which may be rounded. Take it from .text."
        )
    return tagged(call, result)


def _rounded_number(result: Result, has_exact_integers: bool) -> float | None:
    """JavaScript, in a stage or in the host, rounds integers over 2^53."""
    pending = [result.data]
    while pending:
        match pending.pop():
            case dict() as value:
                pending += value.values()
            case list() as value:
                pending += value
            case int() as value if 2**53 <= abs(value) < 10**300:
                if not has_exact_integers or str(value) not in result.text:
                    return value
    return None


def _undeclared(tool: Tool, arguments: Arguments) -> list[str]:
    known = tool.parameters.get("properties")
    takes_any = tool.parameters.get("additionalProperties") or tool.parameters.get("patternProperties")
    if takes_any or not isinstance(known, Mapping):
        return []
    return [name for name in arguments if name not in known and name not in _ALSO_TAKEN.get(tool.name, ())]


def note_missing_field(context: Context, name: str, fields: list[str]) -> None:
    """The stage read a field that its result does not have."""
    fix = ".text has both streams" if name == "stderr" else f"it has .{', .'.join(fields)}"
    context.run.note(f"A result has no .{name[:40]}: {fix}")
