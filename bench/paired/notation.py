"""Requests and the model's turns as plain text, for the relay, for scripts and for transcripts."""

import json
import re
from collections.abc import Collection
from typing import Any

from bench.paired import BenchError
from tests.driver import Request, Turn
from tests.driver.model import text_of

_CALL = re.compile(r"^[ \t]*@call\b[ \t]*([\w.-]*)\s*", re.MULTILINE)
_FORM = 'Write each call as: @call TOOL {"name": "value"}'


def heading(title: str) -> str:
    return f"──── {title} ────"


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _split(request: Request) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The leading system message, if any, and the conversation."""
    messages = request.body["messages"]
    head = int(messages[0]["role"] in ("system", "developer"))
    return messages[:head], messages[head:]


def is_aside(request: Request) -> bool:
    """A call outside the conversation, such as a stage's `ask` or Pi's summary. These offer no tools."""
    return not request.tools


def rewrites(request: Request, previous: Request | None) -> bool:
    """Whether messages that the model saw in `previous` are gone or changed, as after an archiving."""
    known = _split(previous)[1] if previous else []
    return _split(request)[1][: len(known)] != known


def show_request(request: Request, previous: Request | None = None) -> str:
    """What `request` adds to the previous one and its answer. All of it, if it rewrites the history."""
    system, messages = _split(request)
    calls = {call["id"]: call for message in messages for call in message.get("tool_calls") or []}
    tools = list(request.tools.values())
    if previous and not rewrites(request, previous):
        known_system, known = _split(previous)
        system = system if system != known_system else []
        tools = tools if request.tools != previous.tools else []
        messages = messages[len(known) + 1 :]
    return "\n".join(
        [
            *(_show_message(message, calls) for message in system),
            *map(_show_tool, tools),
            *(_show_message(message, calls) for message in messages),
        ]
    )


def _show_tool(tool: dict[str, Any]) -> str:
    title = heading(f"tool {tool['name']}")
    return f"{title}\n{tool.get('description', '')}\nparameters: {compact(tool.get('parameters'))}"


def _show_message(message: dict[str, Any], calls: dict[str, Any]) -> str:
    is_result = message["role"] == "tool"
    title = (
        f"result of {calls[message['tool_call_id']]['function']['name']}" if is_result else message["role"]
    )
    parts = message["content"] if isinstance(message.get("content"), list) else []
    lines = [
        heading(title),
        text_of(message),
        *(f"[{part['type']}, not shown]" for part in parts if part["type"] != "text"),
        *("@call {name} {arguments}".format(**call["function"]) for call in message.get("tool_calls") or []),
    ]
    return "\n".join(filter(None, lines))


def show_turn(turn: Turn) -> str:
    calls = [f"@call {name} {compact(arguments)}" for name, arguments in turn.calls]
    return "\n".join(filter(None, [turn.text, *calls]))


def parse_turn(source: str, tools: Collection[str] | None = None) -> Turn:
    """Text and `@call` lines. With `tools`, only those may be called."""
    texts, calls, position = [], [], 0
    while match := _CALL.search(source, position):
        texts.append(source[position : match.start()].strip())
        if tools is not None and match[1] not in tools:
            raise BenchError(f"There is no tool {match[1]!r}. There are: {', '.join(tools)}. {_FORM}")
        arguments, position = _parse_arguments(source, match)
        calls.append((match[1], arguments))
    text = "\n".join(filter(None, [*texts, source[position:].strip()]))
    if not text and not calls:
        raise BenchError("The reply is empty.")
    # A call in another notation would pass for a final answer, and end the task.
    names = "|".join(map(re.escape, tools or ()))
    lookalike = (
        rf'^\W*(?:call\W+)?(?:{names})[\s:(]*\{{|"name"\s*:\s*"(?:{names})"|<\S*invoke\b|@call\s+\w+\s*\{{'
    )
    if tools and (found := re.search(lookalike, text, re.MULTILINE | re.IGNORECASE)):
        raise BenchError(f"{found[0].strip()!r} looks like a tool call. {_FORM}, on a line of its own.")
    return Turn(text, tuple(calls))


def _parse_arguments(source: str, call: re.Match[str]) -> tuple[dict[str, Any], int]:
    try:
        # Not strict, so a string may hold real line breaks. Pi gets, and the count uses, proper JSON.
        decoder = json.JSONDecoder(parse_constant=_not_json, strict=False)
        arguments, end = decoder.raw_decode(source, call.end())
    except json.JSONDecodeError as error:
        near = source[max(call.end(), error.pos - 30) : error.pos + 30]
        raise BenchError(f"The arguments of {call[1]} are not JSON: {error}, near {near!r}") from None
    if not isinstance(arguments, dict) or source[end:].partition("\n")[0].strip():
        raise BenchError(f"The arguments of {call[1]} must be one JSON object, and end the line. {_FORM}")
    return arguments, end


def _not_json(constant: str) -> None:
    raise BenchError(f"{constant} is not JSON.")
