"""Composes the reply to a run: what it printed and returned, or how it failed and what had happened."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from pi_retype.limits import format_seconds
from pi_retype.reply import Reply
from pi_retype.reply.condense import Condenser
from pi_retype.reply.effects import LISTED, name_files, summarise, what_stands
from pi_retype.reply.errors import describe_failure
from pi_retype.reply.fit import Group, Part, Text, fit
from pi_retype.reply.images import check_images
from pi_retype.reply.shapes import explain_shapes
from pi_retype.reply.values import Layout, fingerprint
from pi_retype.runs.call import Call, tagged
from pi_retype.runs.run import Run
from pi_retype.tools import Image

_LATEST_CHARS = 600
_HOUR = 3600
_LOOKUPS = ("src.find", "src.show", "src.uses")


def render_reply(run: Run, limit: int, *, recallable: bool = True) -> Reply:
    """The reply to a run that has ended, in at most `limit` bytes. It never raises."""
    heading = f"Job {run.id} {run.status} after {format_seconds(run.seconds)}:\n" if run.is_job else ""
    try:
        return _render(run, limit, recallable, heading)
    except Exception as error:
        logging.getLogger("pi_retype").exception("The reply to run %s could not be rendered", run.id)
        text = f'The run {run.status}, but its reply failed ({type(error).__name__}): recall("{run.id}")'
        return Reply(heading + text, is_error=True, run_id=run.id)


def _render(run: Run, limit: int, recallable: bool, heading: str) -> Reply:
    def recall(part: str) -> str:
        return f'(await recall("{run.id}")).{part}' if recallable else ""

    condense = Condenser(run.calls, lambda call: recall(f"calls[{call.index}].text"), limit)
    whole, images = _compose(run, limit, condense, recall, heading)
    if whole.size > limit and condense.tighten(whole.size):
        whole, images = _compose(run, limit, condense, recall, heading)
    return Reply(
        fit(whole, limit, run.language), images, run.status != "succeeded", run.id, run.outcome.value
    )


def _compose(
    run: Run, limit: int, condense: Condenser, recall: Callable[[str], str], heading: str
) -> tuple[Group, tuple[Image, ...]]:
    layout = Layout(limit, condense, {*run.printed.shown_calls}, [*run.printed.images], run.summarize)
    outcome, calls = run.outcome, [call for call in run.calls if not call.inner]
    parts: list[Part] = [*_errors(run, condense, recall("error"))]
    if run.printed:
        printed = run.printed.text().removesuffix("\n")
        text, label = condense(printed, None), "Printed:\n" if parts else ""
        parts.append(Text(text, recall("logs"), label, ends_matter=True, verbatim=text is printed))
    if outcome.has_value:
        parts.append(layout.of(outcome.value, recall("value"), "Returned" if outcome.failures else None))

    commands = [c for c in calls if c.name == "bash" and not _is_shown(c, layout.shown_calls)]
    if outcome.status == "succeeded":
        if not any(part.size for part in parts):
            parts = [Text(_without_value(calls))]
        not_shown = commands
    else:
        parts += map(Text, [*explain_shapes(run), *what_stands(run, recallable=bool(recall("")))])
        lookups = [
            c for c in calls if c.name in _LOOKUPS and c.result and not _is_shown(c, layout.shown_calls)
        ]
        unseen = [c for c in (*lookups, *commands) if c.index not in condense.quoted]
        parts += _outputs(unseen, layout, recall("calls"))
        listed = {c.index for c in unseen[-LISTED:]}
        not_shown = [c for c in commands if c.index not in listed]
    if sum(part.size for part in parts) > limit:  # the cut may fall on a command that was printed
        not_shown += [c for c in calls if c.name == "bash" and _is_shown(c, run.printed.shown_calls)]
    parts += _unseen_failures(not_shown)
    # The model must learn what an undo took back, which may be more than it meant.
    undos = (c.result for c in calls if c.name == "undo" and not _is_shown(c, layout.shown_calls))
    parts += (Text(f"[{result.text}]") for result in undos if result and result.text != outcome.value)
    if added := [*_added_by_hooks(run.calls, recall)]:
        parts.append(Group(added, recall_code=recall("calls"), in_order=True))
    images, image_notes = check_images(layout.images)
    if notes := [Text(f"[{note}]") for note in (*run.notes, *image_notes)]:
        parts.append(Group(notes, in_order=True))
    return Group(parts, recall_code=recall("").removesuffix("."), label=heading, in_order=True), images


def _added_by_hooks(calls: Sequence[Call], recall: Callable[[str], str]) -> Iterator[Part]:
    """Each text that a hook added, once, under the names of the calls that it was added to."""
    added_to: dict[str, list[Call]] = {}
    for call in calls:
        for note in call.notes:
            added_to.setdefault(note, []).append(call)
    for note, its_calls in added_to.items():
        names = name_files([*dict.fromkeys(call.brief for call in its_calls)], LISTED)
        recall_code = recall(f"calls[{its_calls[0].index}].notes")
        yield Text(note, recall_code, f"[A hook added to {names}]\n", verbatim=False)


def _is_shown(call: Call, shown: Collection[int]) -> bool:
    return bool(call.result and fingerprint(call.index, call.result.text) in shown)


def _errors(run: Run, condense: Condenser, recall_code: str) -> Iterator[Part]:
    failures = run.outcome.failures
    if run.status == "rejected":
        yield Text(f"Nothing ran: {failures[0].message}", recall_code, verbatim=False)
    elif run.status == "cancelled":
        yield Text(f"The stage was cancelled. {failures[0].message}".strip())
    elif failures:
        texts = dict.fromkeys(describe_failure(failure, run.code, run.language) for failure in failures)
        yield Group(
            [Text(condense(text, None), recall_code, verbatim=False) for text in texts],
            recall_code=recall_code,
            in_order=True,
        )


def _without_value(calls: Sequence[Call]) -> str:
    if calls:
        return f"Nothing returned. Called: {summarise(calls)}"
    return "Nothing was called or returned. A stage is a function body: call what you define, and return."


def _unseen_failures(commands: Sequence[Call]) -> Iterator[Part]:
    failed = [(call, call.result.exit_code) for call in commands if call.result and call.result.exit_code]
    for call, status in failed[:LISTED]:
        yield Text(f"[exit {status}: {call.brief.removeprefix('bash ')}]")
    if len(failed) > LISTED:
        yield Text(f"[{len(failed) - LISTED} more commands exited non-zero]")


def _outputs(calls: Sequence[Call], layout: Layout, calls_recall_code: str) -> Iterator[Part]:
    """What a failed stage's commands and look-ups gave, so that the model need not make them again."""

    def has_output(call: Call) -> bool:
        if call.result:
            return bool(call.result.text or call.result.exit_code)
        return bool(call.output) and call.status != "error"  # an error's message has the output

    worth_showing = [call for call in calls if has_output(call)]
    if (earlier := len(worth_showing) - LISTED) > 0:
        yield Text(
            f"[{earlier} earlier calls' output{f': {calls_recall_code}' if calls_recall_code else ''}]"
        )
    for call in worth_showing[-LISTED:]:
        value = tagged(call, call.result) if call.result else call.output.rstrip()
        recall_code = f"{calls_recall_code}[{call.index}]" + ("" if call.result else ".output")
        label = f"$ {call.brief.removeprefix('bash ')}\n" if call.name == "bash" else f"{call.brief}:\n"
        yield Group(
            [layout.of(value, calls_recall_code and recall_code)], recall_code=calls_recall_code, label=label
        )


def render_progress(
    run: Run, limit: int, heading: str, *, with_calls: bool = False, starting: Sequence[Run] = ()
) -> Reply:
    """What a run has done so far. `starting` are its background commands that are not ready yet."""
    calls = [call for call in run.calls if not call.inner]
    running = [call for call in calls if call.status == "running"]
    parts: list[Part] = [Text(heading), *map(Text, _waiting_on(running[:LISTED]))]
    if with_calls and (ended := [call for call in calls if call.status != "running"]):
        parts.append(Text(summarise(ended), label="Done: "))
    latest = _LATEST_CHARS * (4 if with_calls else 1)
    outputs = [call.output for call in running[:3]] if with_calls else []
    outputs += [command.printed.latest() for command in starting]
    if output := "\n".join(filter(None, [run.printed.latest(), *outputs])):
        parts.append(Text(output.rstrip()[-latest:], label="Latest output:\n", ends_matter=True))
    if with_calls and any(call.unchecked_output for call in running):
        parts.append(Text("A call's output comes when it ends, since the user's hooks check it then."))
    return Reply(fit(Group(parts, in_order=True), limit), run_id=run.id)


def render_command(run: Run, limit: int, *, recallable: bool = True) -> Reply:
    """How a background command stands or has ended, and the end of its log."""
    why = "".join(failure.message for failure in run.outcome.failures)
    if run.status == "rejected":
        return Reply(fit(Text(f"The command did not start: {why}"), limit), is_error=True, run_id=run.id)
    status: str = run.status
    verb = "was stopped" if run.status == "cancelled" else "has ended"
    if run.status == "running":
        status, verb = "is still running", "is not waited for: you are told if it ends"
    heading = f"Job {run.id} {status} after {format_seconds(run.seconds)}:\n" if run.is_job else ""
    parts = [Text(f"The background command `{run.title}` {verb}. {why}".strip())]
    if log := run.printed.text().rstrip():
        recall_code = f'(await recall("{run.id}")).logs' if recallable else ""
        end = log[-4 * _LATEST_CHARS :]
        label = "Its output:\n" if end == log else f"The end of {recall_code or 'its output'}:\n"
        text = log if end == log else end.split("\n", 1)[-1]
        parts.append(Text(text, recall_code, label, ends_matter=True, verbatim=False))
    parts += [Text(note, label="[A hook added]\n") for note in run.notes]
    whole = Group(parts, label=heading, in_order=True)
    return Reply(fit(whole, limit), is_error=run.status not in ("running", "succeeded"), run_id=run.id)


def _waiting_on(calls: Iterable[Call]) -> Iterator[str]:
    for call in calls:
        limit = f" (limit {format_seconds(call.limit_seconds)})" if call.limit_seconds else ""
        in_seconds = (
            "; timeout is in seconds" if call.name == "bash" and (call.limit_seconds or 0) > _HOUR else ""
        )
        yield f"Running: {call.brief}{limit}{in_seconds}"
