"""Turns a run into what the model reads. Nothing here does I/O."""

from dataclasses import dataclass, field
from typing import Any

from pi_retype.tools import Image


@dataclass(frozen=True)
class Reply:
    """What the model reads."""

    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    run_id: str | None = None
    value: Any = field(default=None, repr=False, compare=False)
    """What the stage returned, whole, as JSON data. It is for the host's code, and not for the model."""
