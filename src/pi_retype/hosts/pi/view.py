"""A run as the extension draws it. Pi stores the view in the session, and never sends it to the model."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from pi_retype.runs.call import Call
from pi_retype.runs.run import Run

_CALLS = 200
_CALLS_WHILE_RUNNING = 24  # this view is sent ten times a second
_COLLAPSED_CALLS = 8
_TOOL_NAMES = 12
_DETAIL_CHARS = 48 * 1024  # the diffs, errors and output of all calls together
_DIFF_CHARS = 16 * 1024
_TAIL_CHARS = 2048
_LINE_CHARS = 400


def view_of(run: Run) -> dict[str, Any]:
    printed = run.printed.latest(5 * _TAIL_CHARS) if run.status == "running" else ""  # else the reply has it
    return {
        "id": run.id,
        "status": run.status,
        "language": run.language.name,
        "title": run.title,
        "job": run.is_job,
        "seconds": round(run.seconds, 3),
        "printed": tail_of(printed),
        **view_of_calls(run.calls, _CALLS_WHILE_RUNNING if run.status == "running" else _CALLS),
        **({"started": run.started} if run.started else {}),
    }


def view_of_calls(all_calls: Sequence[Call], limit: int = _CALLS) -> dict[str, Any]:
    """Totals over all calls, and the most telling ones in the order in which they were made."""
    calls = [call for call in all_calls if not call.inner]
    numbers = {call.index: number for number, call in enumerate(calls)}
    views, room = [], _DETAIL_CHARS
    for rank, call in enumerate(_most_telling(calls, limit)):
        details = _details(call, room)
        room -= sum(len(text) for text in details.values() if isinstance(text, str))
        views.append(
            {
                "number": numbers[call.index],
                "name": call.name,
                "target": call.target,
                "status": call.status,
                "ms": round(call.seconds * 1000),
                **({"folded": True} if rank >= _COLLAPSED_CALLS else {}),
                **details,
            }
        )
    return {
        "calls": sorted(views, key=lambda view: view["number"]),
        "callCount": len(calls),
        "failedCount": sum(map(_has_failed, calls)),
        "toolCounts": Counter(call.name for call in calls).most_common(_TOOL_NAMES),
        "toolBytes": sum(call.size for call in all_calls),
    }


def _most_telling(calls: Sequence[Call], limit: int) -> list[Call]:
    """Running calls, failures and changes to files take turns, so that none crowds out the others."""
    running = [call for call in calls if call.status == "running"]
    failures = [call for call in calls if _has_failed(call)]
    changes = [call for call in calls if call.result and (call.result.diff or call.name == "write")]
    chosen: dict[int, Call] = {}
    for call in chain(*zip_longest(running[:limit], failures[:limit], changes[:limit]), calls[::-1]):
        if len(chosen) == limit:
            break
        if call:
            chosen[call.index] = call
    return list(chosen.values())


def _has_failed(call: Call) -> bool:
    return call.status == "error" or bool(call.result and call.result.exit_code)


def _details(call: Call, room: int) -> dict[str, Any]:
    result = call.result
    details: dict[str, Any] = {"exitCode": result and result.exit_code}
    if result and result.diff:
        details |= _diff(result.diff.split("\n"), room)
    elif result and call.name == "write" and isinstance(content := call.arguments.get("content"), str):
        details |= _written(content, room)
    elif room > 0 and call.error:
        details["error"] = call.error[:_TAIL_CHARS]
    elif room > 0:
        details["output"] = tail_of(result.text if result and call.name == "bash" else call.output)
    return {key: value for key, value in details.items() if value}


def _diff(lines: Sequence[str], room: int) -> dict[str, Any]:
    kept, room = [], min(room, _DIFF_CHARS)
    for line in lines:
        kept.append(line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "…")
        if (room := room - len(kept[-1]) - 1) < 0:
            kept.pop()
            break
    signs = Counter(line[:1] for line in lines)
    return {
        "diff": "\n".join(kept),
        "cutLines": len(lines) - len(kept),
        "added": signs["+"],
        "removed": signs["-"],
    }


def _written(content: str, room: int) -> dict[str, Any]:
    """Pi's `write` does not say what it replaced, so every line is new."""
    count = content.count("\n") + (content[-1:] not in ("\n", ""))
    start = content[: max(0, min(room, _DIFF_CHARS))].split("\n")[:count]
    lines = [f"+{number:{len(str(count))}} {line}" for number, line in enumerate(start, 1)]
    diff = _diff(lines, room)
    return {**diff, "added": count, "cutLines": diff["cutLines"] + count - len(lines)}


def tail_of(text: str) -> str:
    """Its last lines, under a line that holds only "…" if there were more."""
    tail = text[-_TAIL_CHARS:].rstrip()
    return tail if len(text) <= _TAIL_CHARS else "…\n" + tail.split("\n", 1)[-1]
