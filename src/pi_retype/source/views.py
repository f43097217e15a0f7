"""How much of a definition or a file to show: all of it if it is short, else its opening and its outline."""

from collections.abc import Sequence

from pi_retype.source.file import SourceFile, extent, part_of
from pi_retype.source.outline import Definition
from pi_retype.source.passages import WHOLE_FILE, Excerpt, Note, Passage, omission

# Sizes are in characters, at about four to a token. A further turn costs more than a short file does.
_MAX_FILE = 8000
_MAX_CLASS = 8000
_MAX_FUNCTION = 12000
_OPENING = 1500
_OUTLINE_ENTRIES = 250
_GLANCED_OPENING = 500
_GLANCED_ENTRIES = 40
_GLANCED_HITS = 3
_AROUND_HIT = 3
"""How many lines to show on each side of a hit."""
_IMPORT_WORDS = ("import ", "from ", "use ", "using ", "#include", "require ", "package ")


def _title(definition: Definition) -> str:
    """The label, marked if the range is uncertain. A key needs no mark, since all of it is shown."""
    is_sure = definition.certain or definition.kind == "key"
    return definition.label if is_sure else f"{definition.label} (range uncertain)"


def _members(file: SourceFile, definition: Definition) -> list[Definition]:
    return [] if definition.kind == "function" else _listed(file, file.members(definition))


def _header(file: SourceFile, definition: Definition, budget: int) -> tuple[int, int]:
    """A definition's lines above its first member. A comment that would take half the budget is left out."""
    is_short = file.size(definition.start, definition.line - 1) < budget // 2
    members = _members(file, definition)
    last = max(file.text_above(members[0].start), definition.line) if members else definition.end
    return definition.start if is_short else definition.line, last


def glance(
    file: SourceFile, definition: Definition, hits: Sequence[int], limit: int, *, opening: bool = True
) -> list[Passage]:
    """A definition of up to `limit` characters. Of a longer one, its opening and the lines around hits."""
    start, end = definition.start, definition.end
    if file.size(start, end) <= max(limit, _GLANCED_OPENING):
        return [Excerpt(file, start, end, _title(definition))]
    first, last = _header(file, definition, _GLANCED_OPENING)
    last = min(file.line_at(file.offsets[first - 1] + _GLANCED_OPENING) - 1, last)
    windows = [[first, file.text_above(last + 1)]] if opening and last >= first else []
    for hit in hits[:_GLANCED_HITS]:
        low, high = max(hit - _AROUND_HIT, first), min(hit + _AROUND_HIT, end)
        if file.size(low, high) > 2 * _GLANCED_OPENING:
            continue  # the lines around the hit are long, so it is listed alone
        if windows and low <= windows[-1][1] + 1:
            windows[-1][1] = max(windows[-1][1], high)
        else:
            windows.append([low, high])
    passages: list[Passage] = [Excerpt(file, low, high, part_of(definition)) for low, high in windows]
    if members := _members(file, definition):
        title = f"{file.path}:{extent(definition)} {definition.label}, outline"
        passages.append(_outline(title, members, _GLANCED_ENTRIES))
    return passages


def view_definition(file: SourceFile, definition: Definition, namesakes: int) -> list[Passage]:
    """A definition, shortened to its share of the budget if it is one of several namesakes."""
    budget = _MAX_FUNCTION // namesakes
    start, end, label = definition.start, definition.end, _title(definition)
    members = _members(file, definition)
    if file.size(start, end) <= (min(budget, _MAX_CLASS) if members else budget):
        return [Excerpt(file, start, end, label)]
    first, last = _header(file, definition, min(budget, _OPENING))
    if not members:
        return _opening(file, first, last, budget, label)
    outline = _outline(f"{file.path}:{definition.span} {label}, outline", members)
    return [*_opening(file, first, last, min(budget, _OPENING), label), outline]


def without_overloads(definitions: Sequence[Definition]) -> list[Definition]:
    """Leaves out a function's bodiless signatures, if its body is there too."""
    implemented = {definition.label for definition in definitions if not definition.is_signature}
    return [d for d in definitions if not (d.is_signature and d.label in implemented)]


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
    end = file.text_above(listed[0].start)
    start = next((n for n in range(1, end + 1) if file.lines[n - 1].startswith(_IMPORT_WORDS)), 1)
    return [*_opening(file, start, end, _OPENING), _outline(f"{file.path}, {length} lines, outline", listed)]


def _opening(file: SourceFile, start: int, end: int, budget: int, label: str = "") -> list[Passage]:
    """As many of a range's first lines as fit, and the place that shows the rest."""
    last = min(file.line_at(file.offsets[start - 1] + budget) - 1, end)
    passages: list[Passage] = [Excerpt(file, start, last, label)] if last >= start else []
    return [*passages, omission(file.path, last + 1, end)] if last < end else passages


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


def _outline(title: str, listed: Sequence[Definition], most: int = _OUTLINE_ENTRIES) -> Note:
    """Gives each definition that has members a row of its own, and drops depth until the outline is short."""
    shown = list(listed)
    if len(shown) > most:
        shown = [definition for definition in shown if definition.end > definition.start] or shown
    while len(shown) > most:
        deepest = max(definition.depth for definition in shown)
        shallower = [definition for definition in shown if definition.depth < deepest]
        shown = shallower if len(shallower) > 1 else shown[:most]
    rows, row_depth, separator = [f"== {title}"], None, ""
    for definition, following in zip(shown, [*shown[1:], None], strict=True):
        entry = f"{definition.name if definition.depth else definition.label} {extent(definition)}"
        has_members = following is not None and following.depth > definition.depth
        if definition.depth - 1 == row_depth and not has_members:
            rows[-1] += separator + entry
            separator = ", "
        else:
            rows.append(entry)
            row_depth, separator = definition.depth, ": "
    if len(shown) < len(listed):
        rows.append(f"+{len(listed) - len(shown)} more definitions")
    return Note("\n".join(rows))
