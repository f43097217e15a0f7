"""Writes many failures or diagnostics as a few groups, in more detail the fewer they are."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from .pieces import Diagnostic, Failure
from .trimming import WIDTH, Thinner, clip, narrow, shape

FEW_GROUPS = 3  # up to this many are told in full
MAX_GROUPS = 40
MAX_VARIANTS = 12
MAX_NAMES = 30

_Item = TypeVar("_Item")
_QUOTED = re.compile(r"""'[^']*+'|"[^"]*+\"""")


def whole(item: Failure | Diagnostic) -> list[str]:
    if isinstance(item, Diagnostic):
        return list(item.lines)
    if len(item.lines) == 1:
        return [f"FAIL {item.name}: {item.lines[0].strip()}", *item.printed]
    return [f"FAIL {item.name}", *item.lines, *item.printed]


def group_failures(failures: Sequence[Failure]) -> list[str]:
    groups = _grouped(failures, lambda each: (each.place, _QUOTED.sub("''", shape(_headline(each)))))
    lines = []
    for group in groups[:MAX_GROUPS]:
        lines += _tell(group[0], in_full=len(groups) <= FEW_GROUPS) + _tell_others(group)
    if rest := [each.name for group in groups[MAX_GROUPS:] for each in group]:
        lines.append(f"Other failures: {_listed(rest)}")
    return lines


def _tell(failure: Failure, in_full: bool) -> list[str]:
    if in_full:
        story = clip(failure.trace or failure.lines, 80)
    else:
        where = " ".join(filter(None, (failure.place, failure.source)))
        story = [f"  {line}" for line in clip([where] * bool(where), 1) + clip(failure.message, 10)]
    printed = Thinner(failure.printed, 20 if in_full else 8).thin(failure.printed)
    return [f"FAIL {narrow(failure.name)}", *story, *clip(printed, 60 if in_full else 10)]


def _tell_others(group: Sequence[Failure]) -> list[str]:
    """Names the rest of a group, with what sets each apart from the first."""
    first, *others = group
    told = {*first.message, *first.printed}

    def news(failure: Failure) -> str:
        # A few prints were put there to be read; many are noise.
        lines = [*failure.message, *(failure.printed if len(failure.printed) <= 4 else ())]
        fresh = dict.fromkeys(" ".join(line[:WIDTH].split()) for line in lines if line not in told)
        return narrow(" | ".join(fresh), 200)

    variants = _grouped(others, news)
    lines = [
        f"  {_listed([each.name for each in variant], after=first.name)}: {news(variant[0]) or 'the same'}"
        for variant in variants[:MAX_VARIANTS]
    ]
    if rest := [each.name for variant in variants[MAX_VARIANTS:] for each in variant]:
        lines.append(f"  {_listed(rest, after=first.name)}")
    return [f"{len(others)} more like it:", *lines] if others else []


def group_diagnostics(diagnostics: Sequence[Diagnostic]) -> list[str]:
    groups = _grouped(diagnostics, lambda each: (each.severity, each.message))
    groups.sort(key=lambda group: group[0].severity == "warning")
    lines = []
    for first, *others in groups[:MAX_GROUPS]:
        # What leads up to the message is clipped apart, so that the message never is.
        at = next(at for at, line in enumerate(first.lines) if first.message.rstrip() in line)
        limit = 24 if len(groups) <= FEW_GROUPS else 6
        lines += clip(first.lines[:at], limit // 2) + clip(first.lines[at:], limit)
        if places := list(dict.fromkeys(each.place for each in others if each.place != first.place)):
            lines.append(f"  also at {_listed(places, after=first.place)}")
    if rest := [each.place for group in groups[MAX_GROUPS:] for each in group]:
        lines.append(f"Others at {_listed(rest)}")
    totals = Counter(each.severity for each in diagnostics)
    if len(diagnostics) > 1:
        lines.append(", ".join(f"{n} {severity}{'s' * (n > 1)}" for severity, n in sorted(totals.items())))
    return lines


def _grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups: dict[Hashable, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _headline(failure: Failure) -> str:
    return failure.message[0] if failure.message else ""


def _listed(names: Sequence[str], after: str = "") -> str:
    """Joins names, without repeating the file of a pytest id from one to the next."""
    shown = []
    for name in names[:MAX_NAMES]:
        file, separator, test = name.partition("::")
        shown.append(narrow(test if separator and after.startswith(f"{file}::") else name, 200))
        after = name
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")
