"""What Pi answers to a call, once its hooks have had their say."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pi_retype.toolboxes import Arguments, Image, ToolError


@dataclass(frozen=True)
class Answer:
    text: str
    images: tuple[Image, ...]
    is_error: bool
    structured: Any
    """None if the tool gives none, or if a hook replaced the content."""
    details: Mapping[str, Any]
    """Hooks that redact leave this alone, so only its counts and flags may reach a stage."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            fields["text"],
            tuple(Image(image["data"], image["mimeType"]) for image in fields["images"]),
            fields["isError"],
            fields["text"] if fields.get("structuredIsText") else fields.get("structured"),
            fields["details"],
        )

    def unless_error(self) -> Self:
        if self.is_error:
            raise ToolError(self.text or "The tool failed, and gave no reason.")
        return self


Execute = Callable[[Arguments], Awaitable[Answer]]
