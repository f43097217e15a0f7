"""A change to one file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """`before` and `after` are the file's whole text, or None where there is no file."""

    path: str
    before: str | None
    after: str | None
