"""Finds the lines that a place names, for a change. Unlike `src.show`, it takes no near miss."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pi_retype.source.file import CallTool, Notebook, SourceFile, extent
from pi_retype.source.outline import Definition
from pi_retype.source.paths import Role, explain_failure, paths_named, role_of
from pi_retype.source.places import Place, SourceFiles
from pi_retype.source.views import without_overloads
from pi_retype.tools import ToolError

LastSeen = Callable[[str], str | None]
"""Gives a file's text as the stage last saw it, if the stage has changed the file since."""

_MAX_CHOICES = 10


@dataclass(frozen=True)
class Target:
    """A range of lines, and the definition that it is, if it was named as one."""

    file: SourceFile
    start: int
    end: int
    definition: Definition | None = None
    overloads: tuple[Definition, ...] = ()
    """The definition's bodiless signatures."""
    is_one_number: bool = False
    """Whether the place was written as `a.py:120`, which `src.show` takes for the definition around it."""


async def find_targets(
    call: CallTool, places: Sequence[str], refusal: str, last_seen: LastSeen
) -> list[Target]:
    """Every place's lines, or one error that opens with `refusal` and names each bad place."""
    files = SourceFiles(call)

    async def resolve(written: str) -> Target | str:
        place, file = await files.open(written)
        if isinstance(file, ToolError) and file.kind == "missing" and "*" not in place.path:
            paths = await paths_named(call, place.path)
            if len(paths) == 1 and role_of(paths[0]) != Role.VENDORED:
                _, file = await files.open(paths[0])
        if isinstance(file, ToolError):
            return await explain_failure(call, place.path, file)
        try:
            check_exact(file)
            if place.symbol:
                return sole(file, place.symbol, file.named(place.symbol, exactly=True))
            return _lines(file, place, last_seen(file.path))
        except ToolError as error:
            return str(error)

    found = await asyncio.gather(*map(resolve, dict.fromkeys(places)))
    if problems := list(dict.fromkeys(each for each in found if isinstance(each, str))):
        raise ToolError(("\n" if len(problems) > 1 else " ").join([refusal, *problems]))
    return [each for each in found if isinstance(each, Target)]


def check_exact(file: SourceFile) -> None:
    if isinstance(file, Notebook):
        raise ToolError(
            f"{file.path} is a notebook. Change its source with src.replaceAll and the option path."
        )
    if not file.exact:
        raise ToolError(
            f"What was read of {file.path} is not its exact content (it is not UTF-8, or a hook rewrote it). "
            "Use tools.edit or a command."
        )


def check_certain(file: SourceFile, definition: Definition) -> None:
    if not definition.certain:
        raise ToolError(
            f"{file.path}#{definition.label} may not be exactly lines {definition.span}: it shares one, "
            "or its end is unclear. Show them, then name a range or use tools.edit."
        )


def sole(file: SourceFile, symbol: str, named: Sequence[Definition]) -> Target:
    """The one definition among those that a symbol names, if its range is certain."""
    if not (bodies := without_overloads(named)):
        raise ToolError(file.missing(symbol))
    if len(bodies) > 1:
        choices = ", ".join(f"{d.label} {extent(d)}" for d in bodies[:_MAX_CHOICES])
        raise ToolError(f"#{symbol} is ambiguous in {file.path}: {choices}. Name one, or its lines.")
    for definition in named:
        check_certain(file, definition)
    body = bodies[0]
    return Target(file, body.start, body.end, body, tuple(d for d in named if d is not body))


def _lines(file: SourceFile, place: Place, last_seen: str | None) -> Target:
    path, length = file.path, len(file.lines)
    if not place.lines:
        raise ToolError(f"{path} is a whole file. Name a part: {path}#name or {path}:10-20.")
    start, end = place.range_in(length)
    if "," in place.lines or not 1 <= start <= end <= length:
        raise ToolError(f"{path}:{place.lines} is not a range within lines 1-{length}.")
    if last_seen and not place.lines.startswith("-") and _has_moved(file, last_seen, start, end):
        raise ToolError(
            f"This stage has already changed or moved {path}:{place.lines}. "
            "Change ranges from the last to the first, or show the file again."
        )
    target = Target(file, start, end, is_one_number=place.lines.isdigit())
    around = file.around(start) if target.is_one_number else None
    if around and around.line == start and around.end > start:
        raise line_or_definition(target, around)
    return target


def _has_moved(file: SourceFile, old_text: str, start: int, end: int) -> bool:
    """Whether a range may hold other lines than it did. Changes below it do not matter."""
    old = SourceFile(file.path, old_text).lines
    first = start - 1 if len(old) == len(file.lines) else 0
    return old[first:end] != file.lines[first:end]


def line_or_definition(target: Target, around: Definition) -> ToolError:
    path, line = target.file.path, target.start
    return ToolError(f"{path}:{line} is ambiguous. Write {path}#{around.label} or {path}:{line}-{line}.")
