"""Reports the syntax errors that a run added and that remain when it ends."""

from collections.abc import Sequence

from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.source.outline.syntax_check import new_syntax_error

_MAX_LISTED = 5


def syntax_notes(changes: Sequence[Change]) -> list[str]:
    checked = ((c.path, new_syntax_error(c.path, c.before, c.after)) for c in changes if c.after is not None)
    errors = [(path, error) for path, error in checked if error]
    notes = [
        f"{path} {'no longer parses' if error.certain else 'may not parse'}: {error.text}"
        for path, error in errors[:_MAX_LISTED]
    ]
    if others := [path for path, _ in errors[_MAX_LISTED:]]:
        notes.append(f"Also check the syntax of {name_files(others, most=20)}")
    return notes
