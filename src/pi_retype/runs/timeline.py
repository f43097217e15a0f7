"""The changes of a conversation in the order in which they happened, and which of them an undo takes back.

An undo is in the timeline too, and names the steps that it took back. So the records alone show which
changes are still in effect, after a resume or a crash, and whichever process did the undoing.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pi_retype.runs.change import Change
from pi_retype.runs.ledger import Part
from pi_retype.runs.records import NoRecord, Records
from pi_retype.tools import READ_ONLY_TOOLS, ToolError
from pi_retype.tools.paths import path_below

_IN_FORMAT_1_LEDGER = (*READ_ONLY_TOOLS, "edit", "write", "undo", "recall", "searchRuns", "ask")


@dataclass(frozen=True)
class Action:
    """A run, or the model's call of a `tool` outside any stage."""

    id: str
    at: float
    request: int = 0
    """The number of the user's message that led to this action."""
    tool: str = ""


@dataclass(frozen=True)
class Step:
    """A part of a run, with its place in the conversation."""

    key: str
    run: str
    part: Part
    cwd: str = ""
    request: int = 0
    is_running: bool = False


class Timeline:
    def __init__(self, records: Records, actions: Sequence[Action]) -> None:
        first_mentions = {action.id: action for action in reversed(actions)}
        steps = [step for action in reversed(first_mentions.values()) for step in steps_of(records, action)]
        # After a fork, an undo names steps that this session lacks, and a redo brings those back.
        known = {step.key for step in steps}
        for number, undo in enumerate(steps, 1):
            lacking = {*undo.part.undoes} - known
            known |= lacking
            for id in {key.partition(".")[0] for key in lacking}:
                steps += [step for step in steps_of(records, Action(id, 0, -number)) if step.key in lacking]
        self.steps = sorted(steps, key=lambda step: step.part.at)

    def standing(self, is_wanted: Callable[[Step], bool]) -> list[Step]:
        """The wanted steps, oldest first, except those that some other step has undone."""
        found, undone = [], set[str]()
        for step in reversed(self.steps):
            if step.key in undone:
                continue
            if is_wanted(step):
                found.append(step)
            else:
                undone.update(step.part.undoes)
        return found[::-1]

    def latest_work(self) -> list[Step]:
        """For a stage's `undo()`: the latest change by a run that has not been undone."""
        work = self.standing(
            lambda step: step.part.kind == "work" and step.part.has_effect and bool(step.run)
        )
        return self._with_later_calls(work[-1:])

    def latest_undo(self) -> list[Step]:
        return self.standing(lambda step: step.part.kind == "undo" and step.part.has_effect)[-1:]

    def latest_request(self) -> list[Step]:
        """The steps of the latest request whose changes have not been undone."""
        by_model = self.standing(lambda step: not step.part.by_user)
        for number in dict.fromkeys(step.request for step in reversed(by_model) if step.part.has_effect):
            steps = [step for step in by_model if step.request == number]
            if gaps_of(steps) or net_changes(steps, "/"):
                return self._with_later_calls(steps)
        return []

    def _with_later_calls(self, steps: list[Step]) -> list[Step]:
        """Adds later calls with no recorded change, so that the undo can warn of what they may have done."""
        later = self.standing(
            lambda step: (
                bool(steps)
                and step.part.at > steps[-1].part.at
                and not (step.run and step.part.has_effect)
                and not (step.is_running or step.part.undoes)
            )
        )
        return steps + later

    def since(self, time: float) -> list[Step]:
        return [step for step in self.steps if step.part.at > time]


def steps_of(records: Records, action: Action) -> Iterator[Step]:
    id = action.id
    if action.tool:
        gap = f"whatever {action.tool} changed outside a stage"
        yield Step(id, "", Part(at=action.at, gaps={"": gap}), request=action.request)
        return
    try:
        summary, ledger = records.summary(id), records.changes(id)
    except NoRecord as error:
        gap = f"a run that has no record to go by. {error}"
        yield Step(f"{id}.0", id, Part(at=action.at, gaps={"": gap}), request=action.request)
        return
    if summary.format == 1:
        ledger.parts[0].at = summary.started
        ledger.parts[0].gaps = _gaps_of_format_1(records, id)
    for number, part in enumerate(ledger.parts):
        if part.has_effect or part.undoes or part.ran_commands:
            yield Step(f"{id}.{number}", id, part, summary.cwd, action.request, summary.status == "running")


def _gaps_of_format_1(records: Records, id: str) -> dict[str, str]:
    """Format 1 has no snapshots, and release 0.1.0 wrote no ledger, so gaps follow from the calls."""
    calls = records.calls(id)
    names = [call["name"] for call in calls if not call.get("inner")]
    others = (name for name in names if name not in _IN_FORMAT_1_LEDGER and not name.startswith("src."))
    gaps = {name: f"whatever {name} changed in {id}" for name in others}
    has_written = any(call["name"] in ("edit", "write") and call["status"] == "ok" for call in calls)
    if has_written and not records.read(id, "changes.jsonl"):
        gaps[""] = f"{id} is from a release that did not keep files' content"
    return gaps


def steps_of_run(records: Records, id: str) -> list[Step]:
    """The steps for an undo by id. The run may be of any conversation, and may have been undone before."""
    try:
        records.summary(id)
    except NoRecord as error:
        raise ToolError(f"Nothing was undone: there is no record to go by. {error}") from None
    return list(steps_of(records, Action(id, 0))) or [Step(f"{id}.0", id, Part())]


def gaps_of(steps: Sequence[Step]) -> list[str]:
    """What the steps may have changed unseen. Undone steps count too, since undo cannot restore that."""
    return list(dict.fromkeys(text for step in steps for text in step.part.gaps.values()))


def net_changes(steps: Sequence[Step], cwd: str) -> list[tuple[Change, Change | None]]:
    """Each path's net change, named from `cwd`, and its last write if a crash or a cancel cut that off."""
    inside = os.path.join(os.path.realpath(cwd), "")
    writes: list[tuple[float, Change, bool]] = []
    for step in steps:
        part, folder = step.part, os.path.realpath(step.cwd)
        done = [(at, change, False) for at, change in part.changes.values()]
        for at, change, is_cut_off in [*done, *((part.at, each, True) for each in part.unsettled.values())]:
            file = os.path.join(folder, change.path.removeprefix("./"))
            path = path_below("", file.removeprefix(inside) or "./")
            writes.append((at, replace(change, path=path), is_cut_off))
    net: dict[str, tuple[Change, Change | None]] = {}
    for _, change, is_cut_off in sorted(writes, key=lambda write: write[0]):
        earlier, cut_off = net.get(change.path, (None, None))
        if earlier and cut_off and change.before == cut_off.before:  # that write never happened
            earlier = replace(earlier, after=cut_off.before)
        net[change.path] = earlier.then(change) if earlier else change, change if is_cut_off else None
    return [(change, cut_off) for change, cut_off in net.values() if cut_off or not change.is_empty]
