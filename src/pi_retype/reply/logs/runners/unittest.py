"""Reads unittest's logs, and the Python tracebacks in them."""

import re
from collections.abc import Iterator, Sequence

from ..pieces import FEW_TESTS, Counts, Failure, Piece, Runner, filled, routine, ticks

_FRAME = re.compile(r'  File "([^"]*+)", line (\d+)')
_DOUBLE_RULE = "=" * 70 + "\n"
_RULE = "-" * 70 + "\n"
_TOTALS = r"(Ran \d+ tests? in \S+)\n\n((?:OK|FAILED|NO TESTS RAN).*)\n"


def read_traceback(name: str, lines: Sequence[str], printed: Sequence[str]) -> Failure:
    lines = [
        line for line in lines if not re.fullmatch(r" +[~^]+|Traceback \(most recent call last\):", line)
    ]
    frames = [(at, frame) for at, line in enumerate(lines) if (frame := _FRAME.match(line))]
    if not frames:
        return Failure(name, "", lines, lines, printed=printed)
    end = next((at for at in range(frames[-1][0], len(lines)) if lines[at][0] != " "), len(lines))
    at, frame = next((each for each in reversed(frames) if not is_library(each[1][1])), frames[-1])
    source = "".join(line.strip() for line in lines[at + 1 : at + 2] if line.startswith("    "))
    # The frames before the project's first are the runner's own.
    start = next((at for at, each in frames if not is_library(each[1])), frames[0][0])
    trace = [*lines[: frames[0][0]], *lines[start:]]
    return Failure(name, f"{frame[1]}:{frame[2]}", lines[end:], lines, source, trace, printed)


def is_library(path: str) -> bool:
    return re.search(r"/lib/python3|-packages/|^<", path) is not None


def _read_report(block: re.Match[str]) -> Iterator[Piece]:
    if not block["totals"]:
        yield block[0]  # cut off, so its last failure has no known end
        return
    for entry in f"\n{block['failures']}".split(f"\n{_DOUBLE_RULE}")[1:]:
        title, _, body = entry.partition(_RULE)
        story, *printed = re.split(r"(?m)^(?=Std(?:out|err):$)", body, maxsplit=1)
        # "test_x (module.Case.test_x)" says the name twice.
        name = re.sub(r"^(?:FAIL|ERROR): (?:(\w++) \(([\w.]+\.\1)\))?", r"\2", " ".join(filled(title)))
        yield read_traceback(name, filled(story), filled("".join(printed)))
    yield Counts(": ".join(filled(block["totals"])))


UNITTEST = Runner(
    "unittest",
    marks=["\nRan "],
    rules=[
        (
            rf"(?:[.FEsxu]++\n)?(?P<failures>{_DOUBLE_RULE}(?:FAIL|ERROR): (?s:.*?)|(?={_RULE}{_TOTALS}))"
            rf"(?:^{_RULE}(?P<totals>{_TOTALS})|\Z)",
            _read_report,
        ),
        (r"\w++ \([\w.]++\)(?:\n.*)?? \.\.\. ok\n", routine(FEW_TESTS)),
        (r"\w++ \([\w.]++\)(?:\n.*)?? \.\.\. (?:FAIL|ERROR)\n", ticks),
    ],
)
