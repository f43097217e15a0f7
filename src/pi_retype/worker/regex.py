"""A stage's regular expressions, which the core sends back to the worker to have them applied."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Regex:
    """A regular expression in the stage's language. Only the worker can apply it as the stage means it."""

    source: str
    flags: str = ""


Substitute = Callable[[Regex, str, Sequence[str]], Awaitable[list[tuple[int, str]]]]
"""Replaces every match in each text. Gives the number of matches, and the new text if there were any."""
