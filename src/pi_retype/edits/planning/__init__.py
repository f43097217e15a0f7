"""Changes to files. Each is planned as data, without writing; `stage_api/edit.py` applies the plans."""

from dataclasses import dataclass
from typing import Any

from pi_retype.runs.change import Change


@dataclass(frozen=True)
class Plan:
    """The changes to make, and the `text` and `data` that the stage gets once they are made."""

    changes: tuple[Change, ...]
    text: str
    data: Any
    notes: tuple[str, ...] = ()
    """What the reply must say even if the stage does not return the result."""
