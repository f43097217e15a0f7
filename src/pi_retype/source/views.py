"""How much of a definition or a file to show: all of it if it is short, else its opening and its outline."""

from collections.abc import Sequence

from pi_retype.source.file import SourceFile, extent, part_of
from pi_retype.source.outline import Definition
from pi_retype.source.passages import WHOLE_FILE, Contents, Excerpt, Note, Omission, Passage

# Sizes are in characters, at about four to a token. A further turn costs more than a short file does.
_MAX_FILE = 8000
_MAX_CLASS = 8000
_MAX_FUNCTION = 12000
_MAX_VALUE = 4000
_OPENING = 1500
_OUTLINE_ENTRIES = 250
_GLANCED_OPENING = 500
_GLANCED_ENTRIES = 40
_GLANCED_HITS = 3
_AROUND_HIT = 3
"""Lines on each side."""


def _title(definition: Definition) -> str:
    """A key that shares its line is uncertain too, but there is nothing more of it to show."""
    is_sure = definition.certain or definition.kind == "key"
    return definition.label if is_sure else f"{definition.label} (range uncertain)"


def _members(file: SourceFile, definition: Definition) -> list[Definition]:
    return [] if definition.kind == "function" else _listed(file, file.members(definition))


def _first_shown(file: SourceFile, definition: Definition, budget: int) -> int:
    """Where a shortened definition starts. A long leading comment must not crowd out the code."""
    is_short = file.size(definition.start, definition.line - 1) < budget // 2
    return definition.start if is_short else definition.line


def glance(
    file: SourceFile, definition: Definition, hits: Sequence[int], limit: int, *, opening: bool = True
) -> list[Passage]:
    """A definition of up to `limit` characters. Of a longer one, its opening and the lines around hits."""
    start, end = definition.start, definition.end
    if file.size(start, end) <= max(limit, _GLANCED_OPENING):
        return [Excerpt(file, start, end, _title(definition))]
    first, members = _first_shown(file, definition, _GLANCED_OPENING), _members(file, definition)
    last = min(file.line_at(file.offsets[first - 1] + _GLANCED_OPENING) - 1, end)
    if members:
        last = min(last, max(file.text_above(members[0].start), definition.line))
    windows = [[first, file.text_above(last + 1)]] if opening and last >= first else []
    for hit in hits[:_GLANCED_HITS]:
        low, high = max(hit - _AROUND_HIT, first), min(hit + _AROUND_HIT, end)
        if file.size(low, high) > 2 * _GLANCED_OPENING:
            continue  # its lines are long, so the hit is listed alone
        if windows and low <= windows[-1][1] + 1:
            windows[-1][1] = max(windows[-1][1], high)
        else:
            windows.append([low, high])
    passages: list[Passage] = [Excerpt(file, low, high, part_of(definition)) for low, high in windows]
    if members:
        title = f"{file.path}:{extent(definition)} {definition.label}, outline"
        passages += _contents(file, title, members, _GLANCED_ENTRIES)
    return passages


def _view_definition(file: SourceFile, definition: Definition, budget: int) -> list[Passage]:
    """A definition in about `budget` characters at most."""
    start, end, label = definition.start, definition.end, _title(definition)
    members = _members(file, definition)
    if file.size(start, end) <= (min(budget, _MAX_CLASS) if members else budget):
        return [Excerpt(file, start, end, label)]
    first = _first_shown(file, definition, min(budget, _OPENING))
    if not members:
        return _opening(file, first, end, budget, label)
    last = max(file.text_above(members[0].start), definition.line)
    contents = _contents(file, f"{file.path}:{definition.span} {label}, outline", members)
    return [*_opening(file, first, last, min(budget, _OPENING), label), *contents]


def without_overloads(definitions: Sequence[Definition]) -> list[Definition]:
    """Leaves out a function's bodiless signatures, if its body is there too."""
    implemented = {definition.label for definition in definitions if not definition.is_signature}
    return [d for d in definitions if not (d.is_signature and d.label in implemented)]


def view_definitions(file: SourceFile, definitions: Sequence[Definition]) -> list[Passage]:
    """Definitions that share the budget. Each may take half of what is left, and the last one all of it."""
    passages: list[Passage] = []
    budget = _MAX_FUNCTION
    for index, definition in enumerate(definitions):
        share = max(budget // min(len(definitions) - index, 2), _OPENING // 2)
        if definition.kind == "value":  # a table of data is told by its first rows
            share = min(share, _MAX_VALUE)
        view = _view_definition(file, definition, share)
        budget -= sum(
            file.size(passage.start, passage.end) for passage in view if isinstance(passage, Excerpt)
        )
        passages += view
    return passages


def view_file(file: SourceFile) -> list[Passage]:
    """A whole file, or its imports and its outline."""
    length = len(file.lines)
    if not length:
        return [Note(f"== {file.path} is empty")]
    if len(file.text) <= _MAX_FILE:
        return [Excerpt(file, 1, length, WHOLE_FILE)]
    listed = _listed(file, file.definitions)
    if not listed:
        return _opening(file, 1, length, _MAX_FILE // 2)
    contents = _contents(file, f"{file.path}, {length} lines, outline", listed)
    start, end = _first_import(file, listed[0].start), file.text_above(listed[0].start)
    return [*_opening(file, start, end, _OPENING), *contents] if start <= end else contents


def _first_import(file: SourceFile, before: int) -> int:
    """Skips a licence or a long introduction."""
    words = ("import ", "from ", "use ", "using ", "#include", "require ", "package ")
    first = next((n for n in range(1, before) if file.lines[n - 1].startswith(words)), 1)
    lead = "\n".join(file.lines[: first - 1])
    return first if len(lead) > _OPENING // 3 or "copyright" in lead.lower() else 1


def _opening(file: SourceFile, start: int, end: int, budget: int, label: str = "") -> list[Passage]:
    """As many of a range's first lines as fit, and the place that shows the rest."""
    last = start - 1
    while last < end and (budget := budget - len(file.lines[last]) - 1) >= 0:
        last += 1
    passages: list[Passage] = [Excerpt(file, start, last, label)] if last >= start else []
    if last < end:
        passages.append(Omission(file.path, last + 1, end))
    return passages


def _listed(file: SourceFile, definitions: Sequence[Definition]) -> list[Definition]:
    """What an outline names: neither inner values nor the insides of functions, but the tests in a suite."""
    listed = []
    function_end = 0
    for definition in definitions:
        if definition.line <= function_end and " " not in definition.name:
            continue
        if definition.kind == "value" and (definition.owners or file.indent(definition.line)):
            continue
        listed.append(definition)
        if definition.kind == "function":
            function_end = max(function_end, definition.end)
    return listed


def _contents(
    file: SourceFile, title: str, listed: Sequence[Definition], most: int = _OUTLINE_ENTRIES
) -> list[Passage]:
    """Gives each definition that has members a row of its own, and drops depth until the outline is short."""
    shown = list(listed)
    if len(shown) > most:
        shown = [definition for definition in shown if definition.end > definition.start] or shown
    while len(shown) > most:
        deepest = max(definition.depth for definition in shown)
        shallower = [definition for definition in shown if definition.depth < deepest]
        shown = shallower if len(shallower) > 1 else shown[:most]
    rows: list[tuple[Definition, list[Definition]]] = []
    for definition, following in zip(shown, [*shown[1:], None], strict=True):
        has_members = following is not None and following.depth > definition.depth
        if rows and not has_members and definition.depth == rows[-1][0].depth + 1:
            rows[-1][1].append(definition)
        else:
            rows.append((definition, []))
    left_out = len(listed) - len(shown)
    return [
        Contents(file, title, rows),
        *([Note(f"+{left_out} more definitions")] if left_out else []),
    ]
