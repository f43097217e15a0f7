"""Says what a failed stage had already done, so that the model neither repeats nor overlooks it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pi_retype.limits import clip
from pi_retype.runs.call import Call
from pi_retype.runs.run import Run
from pi_retype.tools import STANDARD_TOOLS

LISTED = 8
_ERROR_CHARS = 600
_RETYPED_CHARS = 200  # a shorter text costs less to write again than to fetch


def name_files(paths: Sequence[str], most: int = 100) -> str:
    more = f" and {len(paths) - most} more" if len(paths) > most else ""
    return ", ".join(paths[:most]) + more


def summarise(calls: Sequence[Call]) -> str:
    """Names each call with its target, but only counts the calls of a tool that was used often."""
    counts = Counter(call.name for call in calls)
    few = {name for name, count in counts.items() if count <= (LISTED if len(calls) <= LISTED else 3)}
    listed = [call.brief for call in calls if call.name in few]
    return "; ".join(listed + [f"{name} ×{count}" for name, count in counts.items() if name not in few])


def what_stands(run: Run, *, recallable: bool) -> Iterator[str]:
    calls = [call for call in run.calls if not call.inner]
    yield from _other_failures(run, calls)
    others = [call for call in calls if not call.read_only and not _is_in_ledger(call)]
    stopped = [call for call in others if _was_stopped(call)]
    done = [call for call in others if call.status == "ok"]
    changed, unsettled = [change.path for change in run.changes.done], [*run.changes.unsettled]
    if changed:
        yield f"Changed: {name_files(changed)}"
    if unsettled:
        yield f"May have changed: {name_files(unsettled)}"
    if (changed or unsettled) and recallable:
        yield f'undo("{run.id}") takes that back.'
    if done:
        yield f"Took effect: {summarise(done)}"
    if stopped:
        yield f"Stopped midway: {summarise(stopped)}"
    if calls and not (changed or unsettled or done or stopped or any(map(_failed_elsewhere, others))):
        looked = [call for call in calls if call.status == "ok"]
        yield "No call took effect." + (f" Done: {summarise(looked)}" if len(looked) > LISTED else "")
    if run.status != "rejected" and re.search(r"\bstate\s*[.\[,]", run.code):
        yield "`state` is as before this stage."
    if recallable and sum(map(len, run.texts.values())) > _RETYPED_CHARS:
        yield f'Do not type its texts again: (await recall("{run.id}")).texts'


def _other_failures(run: Run, calls: Sequence[Call]) -> Iterator[str]:
    """Failed calls that the stage's error does not mention: `Promise.all` throws only the first."""
    told = "\n".join(failure.message for failure in run.outcome.failures)
    failed = [call for call in calls if call.error and not call.read_only and call.error not in told]
    for call in failed[:LISTED]:
        yield f"Also failed: {call.brief}: {clip(call.error or '', _ERROR_CHARS)}"
    if failed[LISTED:]:
        yield f"Also failed: {name_files([call.brief for call in failed[LISTED:]])}"


def _is_in_ledger(call: Call) -> bool:
    return call.name in ("edit", "write", "undo") or call.name.startswith("src.")


def _failed_elsewhere(call: Call) -> bool:
    """A server or an extension reported the error, so Retype cannot know how far the call got."""
    return call.status == "error" and call.name not in STANDARD_TOOLS and call.error_kind != "arguments"


def _was_stopped(call: Call) -> bool:
    """A call that was stopped may have done part of its work."""
    return call.status in ("running", "cancelled") or call.error_kind == "stopped"
