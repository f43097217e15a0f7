"""Reads the logs of `node --test` (spec and TAP), mocha, jest and vitest."""

import re
from collections.abc import Iterator
from textwrap import dedent

from ..pieces import Counts, Failure, Piece, Runner, Tick, boilerplate, counts, filled, ticks

_FRAME = re.compile(r"\s*+(?:at|❯) (?:[^(]*+\(|\S++ )?(?:file://)?([^()]*?:\d++):\d++\)?(?: \{)?$")
_RUNTIME_FRAME = re.compile(
    r"\s*+at (?:node:|.*(?:[ (]node:|\(<anonymous>\)|\(index \d|node_modules/(?:@?jest|mocha)))"
)
_EXCERPT = re.compile(r"\s*+>? *+(\d*+) ?\|(.*)")
# After its stack, an assertion lists its fields. These never add to the message.
_IDLE_FIELD = re.compile(r"\s*+(?:generatedMessage: |code: 'ERR_ASSERTION'|operator: |diff: ')")
_INDENTED = r"(?:\n*+  .*+\n)*+"


def _read_error(name: str, text: str, place: str = "") -> Failure:
    """An error's message, then its stack and perhaps an excerpt of the source."""
    if "generatedMessage: true" in text and "[cause]" not in text:
        text = text[: text.index("generatedMessage: true")]  # the message has both values already
    lines = [
        line for line in filled(dedent(text)) if not (_RUNTIME_FRAME.match(line) or _IDLE_FIELD.match(line))
    ]
    frames = [frame for line in lines if (frame := _FRAME.match(line[:500]))]
    place = next((frame[1] for frame in frames if "node_modules" not in frame[1]), place)
    excerpt = {row[1]: row[2].strip() for line in lines if (row := _EXCERPT.match(line))}
    end = next(
        (at for at, line in enumerate(lines) if _FRAME.match(line[:500]) or _EXCERPT.match(line)), None
    )
    if place and not frames:
        lines.append(f"at {place}")
        end = -1
    return Failure(
        name, place, lines[:end], lines, excerpt.get(place.rpartition(":")[2], "") if place else ""
    )


def _named_error(block: re.Match[str]) -> list[Piece]:
    name = " ".join(block["name"].replace("\n FAIL ", ",").split())
    return [_read_error(name, block["error"], block.groupdict().get("place") or "")]


def _read_node_counts(block: re.Match[str]) -> list[Piece]:
    totals = dict(re.findall(r"[ℹ#] (\w+) (\d+)", block[0]))
    shown = [f"{word} {n}" for word, n in totals.items() if n != "0" or word in ("tests", "fail")]
    return [Counts(", ".join(each for each in shown if not each.startswith(("suites", "duration"))))]


def _read_tap_test(block: re.Match[str]) -> Iterator[Piece]:
    entries = re.split(r"(?m)^(\w++):(?: \|-?$)?", dedent(block["fields"]))
    fields = {key: dedent(value).strip("\n") for key, value in zip(entries[1::2], entries[2::2], strict=True)}
    plain = {key: value[1:-1] if value[:1] in ("'", '"') else value for key, value in fields.items()}
    if not block["failed"] or plain.get("failureType") == "subtestsFailed" or " # TODO" in block["name"]:
        yield Tick(block[0].partition("\n")[0])
        return
    error = ": ".join(plain[key] for key in ("name", "error") if key in plain)
    wanted = ["exitCode", "signal"] + ([] if "\n" in error else ["expected", "actual"])
    details = [f"{key}: {fields[key]}" for key in wanted if fields.get(key, "~") != "~"]
    stack = [f"    at {line}" for line in filled(plain.get("stack", ""))]
    yield _read_error(block["name"], "\n".join([error, *details, *stack]), plain.get("location", ""))


NODE = Runner(
    "node",
    marks=["ℹ duration_ms ", "# duration_ms "],
    rules=[
        (
            rf"\n?test at (?P<place>.*+)\n[✖⚠] (?P<name>.*?)(?: \([\d.]++ms\))?\n(?P<error>{_INDENTED})",
            _named_error,
        ),
        (
            r"(?P<indent> *+)(?P<failed>not )?ok \d++ - (?P<name>.*+)\n(?P=indent)  ---\n"
            r"(?P<fields>(?:(?P=indent)  (?!\.\.\.\n).*+\n)*+)(?P=indent)  \.\.\.\n",
            _read_tap_test,
        ),
        (r"(?:1\.\.\d++\n)?[ℹ#] tests \d++\n(?:[ℹ#] [a-z_]++ [\d.]++\n)++", _read_node_counts),
        (r"(?: *+(?:[✔✖﹣] .*\([\d.]++ms\)(?: # .*+)?|▶ .*+)\n)++", ticks),
        (r"(?:TAP version 13|\n?✖ failing tests:| *+# Subtest: .*+| ++1\.\.\d++)\n", boilerplate),
        (r"(?:#?     ?at (?:.*\()?node:.*+\n)++", boilerplate),
    ],
)

_SUITE = r"(?P<depth>(?:  )++)\S.*+\n(?=(?:(?P=depth)  .*+\n){0,4}?(?P=depth)(?:  )++(?:[✔✓]|\d++\)) )"

MOCHA = Runner(
    "mocha",
    marks=[" passing ("],
    rules=[
        (r"\n{0,2}(?P<counts>  \d++ passing \(\w++\)\n(?:  \d++ (?:pending|failing)\n)*+)", counts),
        (
            r"  \d++\) (?P<name>(?:.*+(?<!:)\n(?=     )){0,12}+.*):\n"
            r"(?P<error>(?:(?!  \d++\) |      at ).*+\n)*+(?:      at .*+\n)++)",
            _named_error,
        ),
    ],
    guesses=[(_SUITE, ticks), (r"(?:  ++(?:[✔✓]|\d++\)) .*+\n)++", ticks)],
)

JEST = Runner(
    "jest",
    marks=["Test Suites: "],
    rules=[
        (r"Summary of all failing tests\n", boilerplate),
        (r"  ● (?!Console\n)(?P<name>.*+)\n(?P<error>(?:\n*+    .*+\n)*+)\n?", _named_error),
        (
            r"(?P<counts>Test Suites: .*+\nTests: .*+\n(?:Snapshots: (?!  0 total).*+\n)?)"
            r"(?:(?:Snapshots:|Time:|Ran all test suites).*+\n)*+",
            counts,
        ),
        (
            r"(?:  ++\S.*+\n(?=(?:    .*+\n){0,4}?  ++[✓✕○] )|  ++[✓✕○] .*+\n| ?PASS  ?\S++(?: \(.*\))?\n)++",
            ticks,
        ),
    ],
)

VITEST = Runner(
    "vitest",
    marks=[" Test Files  "],
    rules=[
        (
            r" FAIL  (?P<name>.*+\n(?: FAIL  .*+\n){0,50}+)"
            r"(?P<error>(?:(?!⎯| FAIL  ).*+\n)*+)⎯++\[\d++/\d++\]⎯*+\n",
            _named_error,
        ),
        (
            r"(?P<counts> Test Files  .*+\n(?: ++(?:Tests|Errors)  .*+\n)*+)"
            r"(?:   (?:Start at|Duration)  .*+\n)*+",
            counts,
        ),
        (r"(?: RUN  v\d.*+|⎯++ Failed (?:Tests|Suites) \d++ ⎯++)\n", boilerplate),
        (r"(?: ++(?:[✓×↓] .*+|❯ .*\(\d.*+)\n)++", ticks),
    ],
)
