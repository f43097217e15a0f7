"""Names the files that a run has left unparsable. A state in between, which it then mended, is no news."""

from collections.abc import Sequence

from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.source.outline.soundness import newly_broken

_TOLD = 5


def syntax_notes(changes: Sequence[Change]) -> list[str]:
    checked = ((c.path, newly_broken(c.path, c.before, c.after)) for c in changes if c.after is not None)
    faults = [(path, fault) for path, fault in checked if fault]
    notes = [f"{path} no longer parses: {fault}" for path, fault in faults[:_TOLD]]
    if others := [path for path, _ in faults[_TOLD:]]:
        notes.append(f"Nor do {name_files(others, most=20)}")
    return notes
