"""`src.remove`: takes out definitions, sections, keys and ranges, and tidies the gaps that they leave."""

from collections import defaultdict
from collections.abc import Sequence

from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.repairs import repairs
from pi_retype.edits.planning.spacing import spare_blank_lines
from pi_retype.edits.planning.splicing import Splice, spliced
from pi_retype.edits.planning.targets import LastSeen, Target, find_targets
from pi_retype.source.file import CallTool, SourceFile
from pi_retype.source.outline import span
from pi_retype.tools import ToolError

_MAX_NAMED_FILES = 10


async def plan_remove(call: CallTool, places: Sequence[str], last_seen: LastSeen = lambda _: None) -> Plan:
    """All the places mean the files as they are now, so one removal does not shift another's lines."""
    if not places:
        raise ToolError('src.remove needs a place: "a.py#Class.method" or "a.py:10-40".')
    by_file: defaultdict[SourceFile, list[Target]] = defaultdict(list)
    for target in await find_targets(call, places, "Nothing removed.", last_seen):
        by_file[target.file].append(target)
    ranges = {file: sorted({r for t in targets for r in _ranges(t)}) for file, targets in by_file.items()}
    changes = tuple(spliced(file, *_splices(file, ranges[file])) for file in ranges)
    data = [{"path": f.path, "start": start, "end": end} for f in ranges for start, end in ranges[f]]
    if len(ranges) > _MAX_NAMED_FILES:
        return Plan(changes, f"Removed {len(data)} places in {len(ranges)} files", data)
    named = (f"{file.path}:{', '.join(span(*each) for each in ranges[file])}" for file in ranges)
    return Plan(changes, f"Removed {'; '.join(named)}", data)


def _ranges(target: Target) -> list[tuple[int, int]]:
    if not target.definition:
        return [(target.start, target.end)]
    return [(d.start, target.file.end_with_comments(d)) for d in (*target.overloads, target.definition)]


def _splices(file: SourceFile, ranges: Sequence[tuple[int, int]]) -> list[Splice]:
    gone = {number for start, end in ranges for number in range(start, end + 1)}
    lines = gone.union(spare_blank_lines(file, gone))
    return [*(Splice(number, number) for number in lines), *repairs(file, gone)]
