"""The lines that each test runner and compiler is known to write. Any other line of a log is shown."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Stretch:
    """Similar entries in a row, of which the middle can be left out. Each pattern matches whole lines."""

    entry: str
    kept: int = 1
    """Entries that stay at each end. They tell which test or file the lines next to them belong to."""
    after: str = ""
    before: str = ""


@dataclass(frozen=True)
class Runner:
    sign: str
    """The start of a line that shows that this runner wrote the log."""
    noise: Sequence[Stretch]
    bulk: Sequence[Stretch] = ()
    """More lines to leave out, in this order, while the log is too long for its failures to fit."""


_PERCENT = r"\[ *+\d++%\]"
_TEST_ID = r"[^\s:]++::"
_CAPTURED = r"-++ Captured \w++ \w++ -++\n"
# A section ends at a heading or, with --tb=line, at a failure's own lines.
_CAPTURED_LINE = r"(?!-++ Captured |_++ .* _++$|[=!]{3}|E  |[^:\n]++:\d++: ).*+\n"

_PYTEST = Runner(
    r"=++ (?:test session starts|short test summary info) =|\d++ (?:passed|failed).* in [\d.]++s",
    noise=[
        Stretch(rf"(?:\S++ )?\.++ ++{_PERCENT}\n"),
        Stretch(rf"{_TEST_ID}.* PASSED ++{_PERCENT}\n"),
        Stretch(rf"PASSED {_TEST_ID}.*+\n"),
    ],
    bulk=[
        Stretch(r"(?:DEBUG|INFO) ++[^\s:]++:[^\s:]++:\d++ .*+\n"),  # pytest's format for log records
        Stretch(r"    .*+\n", kept=2, before=">"),  # the source above a failing line
        Stretch(_CAPTURED_LINE, kept=30, after=_CAPTURED),
        Stretch(_CAPTURED_LINE, kept=3, after=_CAPTURED),
    ],
)

# xdist names each test as it starts. Until the totals come, that is the only trace of one that hangs.
_XDIST = Runner(
    r"=++ \d++ (?:passed|failed).* in [\d.]++s",
    noise=[Stretch(rf"(?:{_TEST_ID}.*+\n\n?){{0,8}}+\[gw\d++\] {_PERCENT} PASSED .*+\n")],
)

_UNITTEST = Runner(r"Ran \d++ tests? in ", noise=[Stretch(r"\w++ \([\w.]++\) \.\.\. ok\n")])

_RUNTIME_FRAMES = Stretch(
    r" ++(?:at )?(?:async )?(?:[\w.<> \[\]]++\()?"
    r"(?:node:|[^\s()]*node_modules/(?:@?jest|mocha|@?vitest))[^\s():]*+:\d++:\d++\)?\n",
    kept=0,
)

_NODE = Runner(
    r"[ℹ#] duration_ms ",
    noise=[
        Stretch(r" *+✔ .* \([\d.]++ms\)\n"),
        Stretch(
            r" *+# Subtest: .*+\n *+ok \d++ - [^#\n]*+\n"
            r" ++---\n(?: ++(?:duration_ms|type): .*+\n)++ ++\.{3}\n"
        ),
        _RUNTIME_FRAMES,
    ],
)

_MOCHA_JEST_VITEST = Runner(
    r"  \d++ passing \(|Test Suites: | Test Files  ",
    noise=[
        Stretch(r" {4,}+[✔✓] .*+\n"),
        Stretch(r" ?PASS  ?\S++(?: \([\d.]++ m?s\))?\n| ✓ \S++ \(\d++ tests?\).*+\n"),
        _RUNTIME_FRAMES,
    ],
)

_CARGO = Runner(
    r"test result: | ++(?:Compiling|Checking) \S++ v\d",
    noise=[
        Stretch(r"test \S++(?: - .*\))? \.\.\. ok\n"),
        Stretch(r" ++(?:Compiling|Checking|Downloaded) \S++ v\d\S*+(?: \(.*\))?\n"),
        Stretch(r" ++\d++: .*+\n ++at /rustc/.*+\n", kept=0),
    ],
    bulk=[Stretch(r"warning: .*+\n ++--> .*+\n(?:(?: |\d++ ++[|+~-]|note: |help: |\.{3}).*+\n)*+\n", kept=3)],
)

_GO = Runner(
    r"(?:ok  |FAIL)\t",
    noise=[
        Stretch(r"=== (?:RUN|PAUSE|CONT) ++\S++\n| *+--- PASS: \S++ \([\d.]++s\)\n"),
        Stretch(r"ok  \t\S++\t(?:[\d.]++s|\(cached\))\n|\?   \t\S++\t\[no test files\]\n"),
    ],
)

_COMPILING = (
    r"(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?) (?:.* )?-c .*+\n|\[[ \d/%]++\] Building \w++ object .*+\n"
)
_PLACE = r"[^\s:]++:\d++:\d++: "
_LEAD_IN = r"(?:(?:In file included from | ++from |[^\s:]++: (?:In|At) ).*+\n){0,9}+"
_EXCERPT = r"(?: [ \d+]*+\|.*+\n)*+"

_GCC = Runner(
    rf"{_COMPILING}|{_PLACE}warning: ",
    noise=[Stretch(_COMPILING)],
    bulk=[
        Stretch(
            rf"(?:{_COMPILING})?+{_LEAD_IN}{_PLACE}warning: .*+\n{_EXCERPT}"
            rf"(?:{_PLACE}note: .*+\n{_EXCERPT})*+",
            kept=3,
        )
    ],
)

RUNNERS = (_PYTEST, _XDIST, _UNITTEST, _NODE, _MOCHA_JEST_VITEST, _CARGO, _GO, _GCC)
