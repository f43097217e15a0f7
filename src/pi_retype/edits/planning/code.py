"""What the parser says of a file that is to change: its strings, its comments and its new definitions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition
from pi_retype.source.outline.grammars import grammar_of
from pi_retype.source.outline.parsing import Parsed, try_parse


def language(file: SourceFile) -> str:
    """The name of the file's query file, or "" if it has none."""
    grammar = grammar_of(file.path, file.text)
    return grammar.name if grammar else ""


def _parsed(file: SourceFile) -> Parsed | None:
    return _kept_parse(file) or try_parse(file.path, "\n".join(file.lines))


@lru_cache(maxsize=2)
def _kept_parse(file: SourceFile) -> Parsed | None:
    return try_parse(file.path, "\n".join(file.lines))


def lacks_parser(file: SourceFile) -> bool:
    """Whether the file is in a known language, but its strings cannot be told from its code."""
    return bool(language(file)) and not _parsed(file)


def masked_lines(file: SourceFile) -> list[str]:
    """The file's lines with their comments blanked and their strings filled in."""
    parsed = _parsed(file)
    return parsed.masked_lines if parsed else file.lines


def rows_in_strings(file: SourceFile, *, docstrings: bool = True) -> set[int]:
    """The rows, from 0, that begin inside a string."""
    if not (parsed := _parsed(file)):
        return set()
    strings = set(parsed.spans("string")).difference([] if docstrings else parsed.spans("docstring"))
    return {
        row for start, end in strings for row in range(parsed.row_at(start) + 1, parsed.row_at(end - 1) + 1)
    }


def end_with_comments(file: SourceFile, definition: Definition) -> int:
    """The last line of a definition, with the comments that trail its body."""
    end, depth = definition.end, len(file.indent(definition.line))
    parsed = None if definition.kind == "section" else _parsed(file)
    while parsed and (last := parsed.comment_ends.get(end)) and len(file.indent(end + 1)) > depth:
        if "".join(parsed.masked_lines[end : last + 1]).strip():
            break
        end = last + 1
    return end


def preview(file: SourceFile, replaced: range, lines: Sequence[str]) -> SourceFile:
    """The file with new lines for some of its rows, which count from 0. A method needs its class to parse."""
    return SourceFile(
        file.path, "\n".join([*file.lines[: replaced.start], *lines, *file.lines[replaced.stop :], ""])
    )


def added_definitions(file: SourceFile, replaced: range, lines: Sequence[str]) -> list[Definition]:
    """The outermost definitions of new lines, numbered from the first of those."""
    at = replaced.start
    added = [d for d in preview(file, replaced, lines).definitions if at < d.line <= at + len(lines)]
    outermost = [d for d in added if d.depth == added[0].depth]
    return [replace(d, start=max(d.start - at, 1), line=d.line - at, end=d.end - at) for d in outermost]


def opens_with_definition(file: SourceFile, at: int, lines: Sequence[str]) -> bool:
    """Whether lines to go after line `at` begin with a function, a class or a section."""
    first = next(iter(added_definitions(file, range(at, at), lines)), None)
    return bool(
        first and first.kind not in ("value", "key") and not "".join(lines[: first.start - 1]).strip()
    )


def leads_into_definition(file: SourceFile, at: int, lines: Sequence[str]) -> bool:
    """Whether lines to go after line `at` end in a decorator or a comment of the definition below them."""
    return any(d.start <= at + len(lines) < d.line for d in preview(file, range(at, at), lines).definitions)


def with_comma(file: SourceFile, lines: Sequence[str], wanted: bool) -> list[str]:
    """New lines for a file, with or without a comma after their last code."""
    code, result = masked_lines(SourceFile(file.path, "\n".join(lines))), list(lines)
    for row in [row for row, line in enumerate(code) if line.strip()][-1:]:
        end = len(code[row].rstrip())
        result[row] = lines[row][:end].removesuffix(",") + ("," if wanted else "") + lines[row][end:]
    return result
