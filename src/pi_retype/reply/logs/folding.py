"""The flow: decide whether output is a log, cut it into pieces, and write the pieces back shorter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .command import ANY, Command, read_command
from .grouping import group_diagnostics, group_failures, whole
from .pieces import FEW_TESTS, Aside, Counts, Diagnostic, Failure, Piece, Routine, Tick
from .runners import RUNNERS
from .trimming import Thinner

SHORT_LINES = 40  # failures that fit in this are shown whole
SHORT_CHARS = 4000
NOISE_REPEATS = 30
HEAD_CHARS, TAIL_CHARS = 500_000, 1_500_000  # all that is read of a huge log: reports stand at its end

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\(B)")
_REDRAWN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)


@dataclass(frozen=True)
class Folded:
    """`omitted_lines` counts lines that said something: not blank ones, banners or progress."""

    text: str
    omitted_lines: int


def fold_log(command: str, output: str) -> Folded | None:
    """The short form of a test or build log, or None if `output` is not one."""
    parsed = read_command(command)
    if parsed is None:
        return None
    if len(output) <= HEAD_CHARS + TAIL_CHARS:
        return _fold(parsed, output)
    start = output.rfind("\n", 0, HEAD_CHARS) + 1
    end = output.find("\n", -TAIL_CHARS) + 1
    folded = _fold(parsed, output[:start] + output[end:]) if end else None
    if folded is None:
        return None
    first, skipped = output.count("\n", 0, start) + 1, output.count("\n", start, end)
    notice = f"[lines {first}-{first + skipped - 1} were not searched for failures]"
    return Folded(f"{folded.text.rstrip()}\n{notice}", folded.omitted_lines + skipped)


def _fold(parsed: Command, output: str) -> Folded | None:
    text = _ESCAPE.sub("", output)
    if "\r" in text and not parsed.views_text:  # there it may belong to a file or a diff
        text = _REDRAWN.sub("", text).replace("\r", "")
    pieces: list[Piece] = [text if text.endswith("\n") else f"{text}\n"]
    for runner in RUNNERS:
        if {runner.name, ANY} & set(parsed.runners) and any(mark in text for mark in runner.marks):
            pieces = runner.read(pieces, parsed.alone)
    if all(isinstance(piece, str) for piece in pieces):
        is_log = parsed.alone and ANY not in parsed.runners  # though in no shape that a rule knows
        return Folded(text, 0) if is_log and text != output else None
    if parsed.views_text and sum(isinstance(piece, Counts) for piece in pieces) > len(parsed.runners):
        return None  # one of these runs is only quoted
    return _write(_settle_ticks(pieces, parsed), parsed)


def _settle_ticks(pieces: Sequence[Piece], command: Command) -> list[Piece]:
    last_counts = max((at for at, piece in enumerate(pieces) if isinstance(piece, Counts)), default=0)
    is_long = sum(isinstance(piece, Tick) for piece in pieces) > FEW_TESTS

    def settled(at: int, tick: Tick) -> Piece:
        if at > last_counts:
            return Aside(tick.line)
        return Routine(tick.line) if command.wants_names else Aside("", int(is_long))

    return [settled(at, piece) if isinstance(piece, Tick) else piece for at, piece in enumerate(pieces)]


def _write(pieces: Sequence[Piece], command: Command) -> Folded:
    # Unclaimed text is the tests' own noise only if nothing else could have written it.
    may_thin = command.alone and not command.wants_all
    loose = [line for piece in pieces if may_thin and isinstance(piece, str) for line in _lines(piece)]
    thinner = Thinner(loose, NOISE_REPEATS)
    lines: list[str] = []
    omitted = 0
    for run in _runs(pieces, command.alone):
        routine = Counter(piece.shown_up_to for piece in run if isinstance(piece, Routine))
        report, left_out = _report([piece for piece in run if isinstance(piece, Failure | Diagnostic)])
        omitted += left_out
        for piece in run:
            match piece:
                case str() if may_thin:
                    lines += thinner.thin(_lines(piece.strip("\n")))
                case str() if piece.strip():
                    lines += _lines(piece)
                case Aside() | Counts():
                    lines += _lines(piece.text)
                    omitted += piece.omitted_lines if isinstance(piece, Aside) else 0
                case Routine() if routine[piece.shown_up_to] <= piece.shown_up_to:
                    lines.append(piece.line)
                case Routine():
                    omitted += 1
                case Failure() | Diagnostic():
                    lines += report  # all of them, where the first one stood
                    report = []
    return Folded("\n".join(lines), omitted + thinner.dropped)


def _runs(pieces: Sequence[Piece], alone: bool) -> Iterator[list[Piece]]:
    """Stretches within which failures may be grouped. Another command's output ends one too."""
    run: list[Piece] = []
    for piece in pieces:
        run.append(piece)
        if isinstance(piece, Counts) or (not alone and isinstance(piece, str) and piece.strip()):
            yield run
            run = []
    yield run


def _report(problems: Sequence[Failure | Diagnostic]) -> tuple[list[str], int]:
    """The lines to show for a run's problems, and how many of their lines are not among them."""
    # jest tells each failure twice.
    failures = list(
        {(each.name, *each.lines): each for each in problems if isinstance(each, Failure)}.values()
    )
    diagnostics = [each for each in problems if isinstance(each, Diagnostic)]
    said = [line for each in (diagnostics, failures) for problem in each for line in whole(problem)]
    if len(said) <= SHORT_LINES and sum(map(len, said)) <= SHORT_CHARS:
        return said, 0
    lines = group_diagnostics(diagnostics) + group_failures(failures)
    return lines, (Counter(map(str.strip, said)) - Counter(map(str.strip, lines))).total()


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
