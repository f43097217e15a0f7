"""What Pi answers to a call, once its hooks have had their say."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pi_retype.tools import Arguments, ErrorKind, Image, ToolError

# Pi's errors differ only in wording. Each pattern is anchored, because messages quote the caller's own text.
_KINDS: dict[ErrorKind, str] = {
    "missing": r"ENOENT: |Path not found: |Could not edit file: .*\. Error code: ENOENT\.$|File not found: ",
    "folder": r"EISDIR: ",
    "mismatch": r"Could not find (the exact text|edits\[\d+\]) in |Found \d+ occurrences of ",
    "pattern": r"rg: (regex parse error|the literal )",
    "stopped": r"(?s)(.*\n\n)?(Command timed out after [^\n]+|(Command|Operation) aborted)$",
}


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
            raise self.error()
        return self

    def error(self) -> ToolError:
        if self.text.startswith("Validation failed for tool "):
            # The model has just written the arguments, so Pi's echo of them is dropped.
            faults = self.text.partition("Received arguments")[0].partition(":")[2].splitlines()
            return ToolError("; ".join(filter(None, (f.strip(" -.") for f in faults))), kind="arguments")
        for kind, wording in _KINDS.items():
            if re.match(wording, self.text):
                return ToolError(self.text, kind=kind)
        return ToolError(self.text or "The tool failed, and gave no reason.")


Execute = Callable[[str, Arguments], Awaitable[Answer]]
"""Calls one of Pi's tools."""
