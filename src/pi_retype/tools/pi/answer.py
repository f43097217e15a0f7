"""What Pi answers to a call, with the text that hooks added set apart from the tool's own."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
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
_EXIT_STATUS = re.compile(r"(?:\A|\n\n)Command exited with code (-?\d+)\s*\Z")


@dataclass(frozen=True)
class Answer:
    text: str
    """The tool's text as the hooks left it, without what they added."""
    images: tuple[Image, ...]
    is_error: bool
    structured: Any
    """The tool's structured result. None if it gives none, or if a hook would hide some of it."""
    details: Mapping[str, Any]
    """The tool's own counts and flags."""
    notes: tuple[str, ...] = ()
    """What hooks added, such as a linter's findings."""
    is_rewritten: bool = False
    """Whether a hook changed the tool's own text."""
    has_failed: bool = False
    """Whether the tool itself reported an error. A hook can set or clear `is_error`."""
    exit_code: int | None = None
    """The exit status, if this is a command that failed."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        own = fields.get("beforeHooks", fields["texts"])
        own_text = "\n".join(own)
        text, notes = split_notes(own, fields["texts"])
        status = _EXIT_STATUS.search(own_text[-100:]) if fields["hasFailed"] else None
        is_rewritten = text != own_text
        return cls(
            text,
            tuple(Image(image["data"], image["mimeType"]) for image in fields["images"]),
            fields["isError"],
            text if fields["structuredIsText"] and not is_rewritten else fields.get("structured"),
            fields["details"],
            notes,
            is_rewritten,
            fields["hasFailed"],
            int(status[1]) if status else None,
        )

    def without_exit_status(self) -> str:
        return _EXIT_STATUS.sub("", self.text) if self.exit_code else self.text

    def unless_error(self) -> Self:
        if self.is_error:
            raise self.error()
        return self

    def error(self) -> ToolError:
        if not self.has_failed:
            return ToolError(f"It ran, but a hook made it an error. {self.text}".strip(), kind="stopped")
        if self.text.startswith("Validation failed for tool "):
            # The model has just written the arguments, so Pi's echo of them is dropped.
            errors = self.text.partition("Received arguments")[0].partition(":")[2].splitlines()
            return ToolError("; ".join(filter(None, (e.strip(" -.") for e in errors))), kind="arguments")
        for kind, wording in _KINDS.items():
            if re.match(wording, self.text):
                return ToolError(self.text, kind=kind)
        return ToolError(self.text or "The tool failed, and gave no reason.")


Execute = Callable[[str, Arguments], Awaitable[Answer]]
"""Calls one of Pi's tools."""


def split_notes(own: Sequence[str], shown: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The result's text and what hooks added, from its text blocks before and after the hooks."""
    own_text = "\n".join(own)
    if own == shown:
        return own_text, ()
    lines = set(own_text.split("\n"))

    def likeness(start: int) -> tuple[bool, int]:
        text = "\n".join(shown[start : start + len(own)])
        return text == own_text, len(lines.intersection(text.split("\n")))

    start = max(range(max(1, len(shown) - len(own) + 1)), key=likeness)
    end = start + len(own)
    before, text, after = _split_block(own_text, "\n".join(shown[start:end]))
    notes = (*shown[:start], before, after, *shown[end:])
    return text, tuple(note.strip() for note in notes if note.strip())


def _split_block(own: str, shown: str) -> tuple[str, str, str]:
    """For a hook that adds to the tool's block of text: what it put before, the text, and what follows."""
    if not (core := own.strip()):
        return "", own, shown
    before, found, after = shown.partition(core)
    if found and not before[-1:].strip() and not after[:1].strip():
        return before, own, after
    # The text was rewritten. It ends at its last line if that is unchanged, or else after as many lines.
    last, ending = core.rpartition("\n")[2], own[len(own.rstrip()) :]
    if shown.count(last) == own.count(last):
        text = shown[: shown.rindex(last) + len(last)]
    else:
        text = "\n".join(shown.split("\n")[: own.rstrip().count("\n") + 1]).removesuffix("\r")
    after = shown[len(text) :]
    is_added = after.strip() and after.startswith(("\n", "\r\n"))
    return ("", text + ending, after) if is_added else ("", shown, "")
