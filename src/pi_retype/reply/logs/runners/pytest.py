"""Reads pytest's logs, in every traceback style."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..pieces import Aside, Counts, Failure, Piece, Routine, Runner, boilerplate, filled
from ..trimming import clip
from .unittest import is_library, read_traceback

_TOTALS = (
    r"(?:=++ )?(?P<totals>(?:\d++ (?:x?passed|x?failed|skipped|deselected|errors?|warnings?)|no tests ran)"
    r"[\w ,]* in [\d.]++s(?: \([\d:]++\))?)(?: =++)?\n"
)
_HEADER = (
    r"=++ test session starts =++\n(?:(?:platform |cachedir: |rootdir: |configfile: |testpaths: |plugins: "
    r"|asyncio: |hypothesis profile |timeout(?: method| func_only)?: |created: \d+/"
    r"|(?:collecting \.\.\. )?collected \d+ items?(?: / \d+ \w+)*+$).*+\n|\n)*+"
)
_OUTCOME = r"(?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)"
_PROGRESS_LINES = (
    r"(?:\S++ )?[.FEsxXu,-]*+ *+\[ *+\d+%\]",
    r"(?:\S++ )?[.FEsxX]++(?=\n\n?=++ (?:FAILURES|ERRORS) )",  # -x stops before the percentage
    rf"(?=[^\s:]++::)(?=.*\[ *+\d+%\]$).* {_OUTCOME} .*+",  # -v
    r"bringing up nodes\.\.\.",  # this and the rest: xdist
    r"\[gw\d+\] \[ *+\d+%\] .*+",
    r"[^\s:]++::.*+(?=\n(?:\S++ ?\n){0,64}+\[gw)",
)
_PROGRESS = rf"(?:(?:{'|'.join(_PROGRESS_LINES)}) *+\n\n?)++"
_SECTION = re.compile(r"^(?:=++ (.+) =++|!++ (.+) !++|-++ ((?:coverage:|generated) .+) -++)\n", re.MULTILINE)
_SUMMARY = re.compile(rf"^=++ short test summary info =++\n(?:{_OUTCOME} .*+\n)*+", re.MULTILINE)
_TITLE = re.compile(r"^_++ (?!_ )(.+) _++\n", re.MULTILINE)
_CAPTURED = re.compile(r"^-++ (Captured .+) -++$", re.MULTILINE)
_PLACE = re.compile(r"([^\s>](?<!E(?= ))[^:]*+:\d+):(?: in \S+| [\w.]*)?$")
_DECORATION = re.compile(r"(?:_ )++_?|E|[ E]++\^++|\[gw\d+\] \w+ -- Python .*|E +Use -v to get more diff")
_SOURCE_LINES = 15
_FEW_WARNING_LINES = 8


def _read_progress(block: re.Match[str]) -> Iterator[Piece]:
    """Progress is all there is to know of a run that died, and says nothing once a report follows."""
    reported = re.compile(rf"=++ |{_TOTALS}").match(block.string, block.end())
    yield Aside("")
    for line in filled(block[0]):
        if re.search(rf" {_OUTCOME} ", line):
            line = line.rpartition("[")[0].rstrip() if line.endswith("%]") else line
            yield Routine(line) if reported or " PASSED" in line else Aside(line)
        elif not reported:
            yield Aside(line)


def _read_report(block: re.Match[str]) -> Iterator[Piece]:
    report = block["report"]
    if not block["totals"]:  # -qq, or cut off: what follows its last sure line may be anyone's
        sure = _SUMMARY.search(report)
        report = report[: sure.end() if sure else 0]
    heads = list(_SECTION.finditer(report))
    ends = [*(head.start() for head in heads), len(report)]
    failures = list(_read_failures(report[: ends[0]]))  # `tail` cut off their heading
    summary: list[str] = []
    rest: list[Piece] = []
    for head, end in zip(heads, ends[1:], strict=True):
        title, body = head[head.lastindex or 0], report[head.end() : end]
        if title in ("FAILURES", "ERRORS"):
            failures += _read_failures(body)
        elif title == "short test summary info":
            summary += filled(body)
        elif title.startswith("warnings summary"):
            rest.append(_read_warnings(body))
        else:
            rest.append(Aside(f"{title}\n{body}".rstrip()))
    yield from _name_from_summary(failures, summary)
    yield from rest
    yield Counts(block["totals"] or "")
    yield block["report"][len(report) :]


def _read_warnings(body: str) -> Aside:
    lines = [line for line in filled(body) if not line.startswith("-- Docs: ")]
    distinct = list(dict.fromkeys(line.strip() for line in lines if re.match(r"  \S.*?:\d+: ", line)))
    shown = lines if len(lines) <= _FEW_WARNING_LINES else clip(distinct, 4)
    return Aside("\n".join(["Warnings:", *shown]), len(lines) - len(shown))


def _read_failures(text: str) -> Iterator[Failure]:
    untitled, *entries = _TITLE.split(text)
    story: list[str] = []
    for line in filled(untitled):  # --tb=line
        if one_line := re.match(r"(?!E )([^:]++:\d+): (.*)", line):
            yield Failure("", one_line[1], [one_line[2]], [line], printed=story)
            story = []
        elif not line.startswith("E "):
            story.append(_CAPTURED.sub(r"\1:", line))
    if story:
        yield Failure("", "", story, story)
    for name, entry in zip(entries[::2], entries[1::2], strict=True):
        told, *captured = _CAPTURED.split(entry)
        printed = []
        for stream, body in zip(captured[::2], captured[1::2], strict=True):
            printed += [f"{stream}:", *filled(body)]
        lines = [line for line in filled(told) if not _DECORATION.fullmatch(line)]
        has_marks = any(line.startswith("E ") for line in lines)
        yield (_read_marked if has_marks else read_traceback)(name, lines, printed)


def _read_marked(name: str, lines: Sequence[str], printed: Sequence[str]) -> Failure:
    """A traceback with ">" at each frame's current line and "E" before the error."""
    frames: list[tuple[str, str]] = []
    trace: list[str] = []
    message: list[str] = []
    causes: list[str] = []  # the earlier ones of chained errors
    context: list[str] = []  # the source that leads up to the current line
    current = ""
    for at, line in enumerate(lines):
        if line.startswith("E "):
            if not (at and lines[at - 1].startswith("E ")):
                causes += [f"after {each[1:].strip()}" for each in message[:1]]
                message = []
            message.append(line)
            trace += context
            context = []
        elif place := _PLACE.match(line):
            is_short = ": in " in line and at + 1 < len(lines)
            frames.append((place[1], lines[at + 1].strip() if is_short else current))
            trace += [each for each in context if each[0] == ">"]
            context = []
        elif line.startswith("    ") and not (at and _is_short_frame(lines[at - 1])):
            context.append(line)
            continue
        elif line[0] == ">":
            current = line[1:].strip()
            context = [*clip(context, _SOURCE_LINES), line]
            continue
        trace.append(line)
    trace += context
    if not frames:  # such as a missing fixture
        return Failure(name, "", lines, lines, printed=printed)
    where, source = next((each for each in reversed(frames) if not is_library(each[0])), frames[-1])
    return Failure(
        name, where, [line[1:].strip() for line in message] + causes, lines, source, trace, printed
    )


def _is_short_frame(line: str) -> bool:
    return ": in " in line and _PLACE.match(line) is not None


def _name_from_summary(failures: list[Failure], summary: Sequence[str]) -> Iterator[Piece]:
    """Gives failures the ids that rerun them. A summary line stays only if it tells of another test."""
    waiting: dict[str, deque[int]] = {}
    for at, failure in enumerate(failures):
        waiting.setdefault(
            re.sub(r"^(ERROR (at \w+ of|collecting)|\[doctest\]) ", "", failure.name), deque()
        ).append(at)
    # With -vv or in CI, a summary line goes on with the rest of its message.
    told = {line.removeprefix("E").strip() for failure in failures for line in failure.lines}
    rest: list[Piece] = []
    for line in summary:
        outcome, _, entry = line.partition(" ")
        if outcome not in ("FAILED", "ERROR"):
            if line.strip() not in told and not (line.startswith("SUBFAILED") and failures):
                rest.append(Routine(line) if outcome == "PASSED" else Aside(line))
            continue
        cut = entry.find("] - ") + 1 if "[" in entry.partition(" - ")[0] else entry.find(" - ")
        test, message = (entry[:cut], [entry[cut + 3 :]]) if cut > 0 else (entry, [])
        path, bracket, parameters = test.partition("[")
        title = (".".join(path.split("::")[1:]) or path) + bracket + parameters
        if found := waiting.get(title) or (outcome == "FAILED" and waiting.get("")):
            at = found.popleft()
            phase = re.match(r"ERROR (at \w+|collecting)", failures[at].name)
            failures[at] = replace(failures[at], name=f"{test} ({phase[1]})" if phase else test)
        else:
            rest.append(Failure(test, "", message, message))
    yield from failures
    yield from rest


PYTEST = Runner(
    "pytest",
    marks=[" passed", " failed", " error", " skipped", "selected", "no tests ran", "%]", "session starts"],
    rules=[
        (_PROGRESS, _read_progress),
        (
            r"(?P<report>(?:=++ (?:FAILURES|ERRORS|warnings summary|short test summary info) =++\n"
            r"|_++ (?>ERROR |[\w.]*[Tt]est).* _++\n)(?s:.*?))"
            rf"(?:^{_TOTALS}|\Z)",
            _read_report,
        ),
        (_TOTALS, lambda block: [Counts(block["totals"])]),
        (_HEADER, boilerplate),
        (r"\d++ workers? \[\d++ items?\]\n++(?:scheduling tests via \w++\n++)?", boilerplate),
    ],
)
