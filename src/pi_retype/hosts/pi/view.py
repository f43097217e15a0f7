"""A run as the extension draws it. Pi stores the view in the session, and never sends it to the model."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, zip_longest

from pi_retype.hosts.pi import Json
from pi_retype.limits import clip
from pi_retype.reply import Reply
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.runs.run import Run

_CALLS = 200
_CALLS_WHILE_RUNNING = 24  # this view is sent ten times a second
_COLLAPSED_CALLS = 8
_TOOL_NAMES = 12
_DETAIL_CHARS = 48 * 1024  # the errors and output of all calls together
_FILES = 500
_FILES_WHILE_RUNNING = 8
_DIFF_CHARS = 16 * 1024
_ALL_DIFFS_CHARS = 512 * 1024
_DIFFED_CHARS = 4 * 1024 * 1024  # about a second of comparing, which the reply waits for
_TAIL_CHARS = 2048
_LINE_CHARS = 400


def reply_to_json(reply: Reply, view: Json | None) -> Json:
    images, details = [image.to_json() for image in reply.images], {"id": reply.run_id, "run": view}
    return {"text": reply.text, "images": images, "isError": reply.is_error, "details": details}


def view_of(run: Run, *, is_live: bool = False) -> Json:
    """A live view is drawn and not stored, so it may hold output that hooks have yet to see."""
    is_running = run.status == "running"
    printed = run.printed.latest(5 * _TAIL_CHARS) if is_running else ""  # an ended run's is in its reply
    return {
        "id": run.id,
        "status": run.status,
        "language": run.language.name,
        "title": run.title,
        "job": run.is_job,
        "seconds": round(run.seconds, 3),
        "printed": tail_of(printed),
        **view_of_calls(run.calls, _CALLS_WHILE_RUNNING if is_running else _CALLS, is_live),
        **view_of_changes(run.changes.net, _FILES_WHILE_RUNNING if is_running else _FILES),
        **({"started": run.started} if run.started else {}),
    }


def view_of_calls(all_calls: Sequence[Call], limit: int = _CALLS, is_live: bool = False) -> Json:
    """Totals over all calls, and the most telling ones in the order in which they were made."""
    calls = [call for call in all_calls if not call.inner]
    numbers = {call.index: number for number, call in enumerate(calls)}
    views, chars_left = [], _DETAIL_CHARS
    for rank, call in enumerate(_most_relevant(calls, limit)):
        details = _details(call, chars_left, is_live)
        chars_left -= sum(len(text) for text in details.values() if isinstance(text, str))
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
    }


def _most_relevant(calls: Sequence[Call], limit: int) -> list[Call]:
    """The calls to show: running and failed ones in turn, so that both appear, and then the latest."""
    running = [call for call in calls if call.status == "running"]
    ranked = chain(*zip_longest(running, filter(_has_failed, calls)), reversed(calls))
    return [*{call.index: call for call in ranked if call}.values()][:limit]


def _has_failed(call: Call) -> bool:
    return call.status == "error" or bool(call.result and call.result.exit_code)


def _details(call: Call, chars_left: int, is_live: bool) -> Json:
    result = call.result
    details: Json = {"exitCode": result and result.exit_code}
    if chars_left > 0 and call.error:
        details["error"] = call.error[:_TAIL_CHARS]
    elif chars_left > 0:
        so_far = (call.unchecked_output or call.output) if is_live else call.output
        details["output"] = tail_of(result.text if result and call.name == "bash" else so_far)
    return {key: value for key, value in details.items() if value}


def view_of_changes(changes: Sequence[Change], limit: int = _FILES) -> Json:
    """The diffs of the first files, and line totals unless a command changed too much text to compare."""
    if not changes:
        return {}
    sizes = accumulate(len(c.before or "") + len(c.after or "") if c.private else 0 for c in changes)
    too_large = {c.path for c, size in zip(changes, sizes, strict=True) if c.private and size > _DIFFED_CHARS}
    counts = [(0, 0) if change.path in too_large else change.counts for change in changes]
    files, chars_left = [], _ALL_DIFFS_CHARS
    for change, (added, removed) in zip(changes[:limit], counts, strict=False):
        lines = "too much has changed to show this diff" if change.path in too_large else change.diff
        diff, cut_lines = _start_of(f"{change.remark}\n{lines}".strip("\n"), min(chars_left, _DIFF_CHARS))
        chars_left -= len(diff)
        verb = "created" if change.before is None else "deleted" if change.after is None else None
        view = {"verb": verb, "diff": diff, "cutLines": cut_lines, "added": added, "removed": removed}
        view["private"] = change.private
        files.append({"path": change.path, **{key: value for key, value in view.items() if value}})
    added, removed = (0, 0) if too_large else map(sum, zip(*counts, strict=True))
    return {"changes": {"files": files, "fileCount": len(changes), "added": added, "removed": removed}}


def _start_of(diff: str, chars_left: int) -> tuple[str, int]:
    """The lines that fit, and how many do not."""
    kept, lines = [], diff.split("\n") if diff else []
    for line in lines:
        shown = clip(line, _LINE_CHARS)
        if (chars_left := chars_left - len(shown) - 1) < 0:
            break
        kept.append(shown)
    return "\n".join(kept), len(lines) - len(kept)


def tail_of(text: str) -> str:
    """The last lines of `text`, after a line with "…" if there were more."""
    tail = text[-_TAIL_CHARS:].rstrip()
    return tail if len(text) <= _TAIL_CHARS else "…\n" + tail.split("\n", 1)[-1]
