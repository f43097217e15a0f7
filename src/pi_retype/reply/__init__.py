"""Turns a run into what the model reads. Nothing here does I/O."""

from dataclasses import dataclass

from pi_retype.toolboxes import Image


@dataclass(frozen=True)
class Reply:
    """What the model reads."""

    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    run_id: str | None = None
