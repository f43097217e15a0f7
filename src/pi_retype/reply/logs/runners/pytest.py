"""Reads pytest's logs, in every traceback style."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..pieces import Aside, Counts, Failure, Piece, Routine, Runner, boilerplate, filled
from ..trimming import clip
from .unittest import is_library, read_traceback

_TOTALS = r"(?:=++ )?(?P<totals>(?:\d++ [a-z]++|no tests ran)[\w ,]* in [\d.]++s(?: \([\d:]++\))?)(?: =++)?\n"
_HEADER = (
    r"=++ test session starts =++\n(?:(?:platform |cachedir: |rootdir: |configfile: |testpaths: |plugins: "
    r"|asyncio: |hypothesis profile |timeout(?: method| func_only)?: |created: \d|\d+ workers? \[|scheduling tests"
    r"|(?:collecting \.\.\. )?collected \d+ items?(?: / \d+ \w+)*+$).*+\n|\n)*+"
)
_OUTCOME = r"(?:PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)"
_PROGRESS = (
    r"(?:(?:(?:\S++ )?[.FEsxXu,-]*+ *+\[ *+\d+%\]|bringing up nodes\.\.\.|\[gw\d+\] \[ *+\d+%\] .*+"
    rf"|(?=\S+::)(?=.*\[ *+\d+%\]$).* {_OUTCOME} .*+|\S+::.*+(?=\n(?:\S++ ?\n){{0,64}}+\[gw)) *+\n\n?)++"
)
_SECTION = re.compile(r"^(?:=++ (.+) =++|!++ (.+) !++|-++ ((?:coverage:|generated) .+) -++)\n", re.MULTILINE)
_TITLE = re.compile(r"^_++ (?!_ )(.+) _++\n", re.MULTILINE)
_CAPTURED = re.compile(r"^-++ (Captured .+) -++$", re.MULTILINE)
_PLACE = re.compile(r"([^\s>](?<!E(?= ))[^:]*+:\d+):(?: in \S+| [\w.]*)?$")
_DECORATION = re.compile(r"(?:_ )++_?|E|[ E]++\^++|\[gw\d+\] \w+ -- Python .*|E +Use -v to get more diff")
_SOURCE_LINES = 15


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
    failures: list[Failure] = []
    summary: list[str] = []
    rest: list[Piece] = []
    report = block["report"]
    heads = list(_SECTION.finditer(report))
    ends = [*(head.start() for head in heads), len(report)]
    failures += _read_failures(report[: ends[0]])  # `tail` cut off their heading
    for head, end in zip(heads, ends[1:], strict=True):
        title, body = head[head.lastindex or 0], report[head.end() : end]
        if title in ("FAILURES", "ERRORS"):
            failures += _read_failures(body)
        elif title == "short test summary info":
            summary += filled(body)
        elif title.startswith("warnings summary"):
            warnings = [line for line in filled(body) if not line.startswith("-- Docs: ")]
            rest += [Routine(line, 24) for line in warnings]
        else:
            rest.append(Aside("\n".join([f"{title}:" if body.strip() else title, *filled(body)])))
    yield from _name_from_summary(failures, summary)
    yield from rest
    if block["totals"]:
        yield Counts(block["totals"])


def _read_failures(text: str) -> Iterator[Failure]:
    untitled, *entries = _TITLE.split(text)
    story: list[str] = []
    for line in filled(untitled):  # --tb=line
        if one_line := re.match(r"(?!E )([^:]++:\d+): (.*)", line):
            yield Failure("", one_line[1], [one_line[2]], [line], printed=story)
            story = []
        elif not line.startswith("E "):
            story.append(line)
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
    context: list[str] = []  # the source that leads up to the current line
    current = ""
    for at, line in enumerate(lines):
        if line.startswith("E "):
            message = (
                [*message, line] if at and lines[at - 1].startswith("E ") and len(message) < 200 else [line]
            )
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
    where, source = next((each for each in reversed(frames) if not is_library(each[0])), ("", current))
    return Failure(name, where, [line[1:].strip() for line in message], lines, source, trace, printed)


def _is_short_frame(line: str) -> bool:
    return ": in " in line and _PLACE.match(line) is not None


def _name_from_summary(failures: list[Failure], summary: Sequence[str]) -> Iterator[Piece]:
    """Gives failures the ids that rerun them. A summary line stays only if it tells of another test."""
    waiting: dict[str, deque[int]] = {}
    for at, failure in enumerate(failures):
        waiting.setdefault(re.sub(r"^ERROR (at \w+ of|collecting) ", "", failure.name), deque()).append(at)
    rest: list[Piece] = []
    for line in summary:
        outcome, _, entry = line.partition(" ")
        if outcome not in ("FAILED", "ERROR"):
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
            r"|_++ (?:ERROR |[\w.]*[Tt]est).* _++\n)(?s:.*?))"
            rf"(?:^{_TOTALS}|\Z)",
            _read_report,
        ),
        (_TOTALS, lambda block: [Counts(block["totals"])]),
        (_HEADER, boilerplate),
    ],
)
