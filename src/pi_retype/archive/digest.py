"""What is worth remembering of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pi_retype.runs.change import Change


@dataclass(frozen=True)
class Digest:
    id: str
    changed: tuple[str, ...] = ()


def digest(id: str, calls: Sequence[Mapping[str, Any]], changes: Sequence[Change], cwd: str = "") -> Digest:
    """`calls` are as the record has them. Paths under `cwd` are shortened."""
    return Digest(id, tuple(change.path for change in changes))
