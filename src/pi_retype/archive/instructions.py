"""Instructions outlive the stage that read them: skills, `AGENTS.md`, and Markdown that the user named."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pi_retype.limits import tokens_in

_INSTRUCTIONS = re.compile(
    r"\b(?:AGENTS|CLAUDE|GEMINI|SKILL)(?:\.\w+)?\.md\b|\bcopilot-instructions\.md\b|\.cursorrules\b"
    r"|\.cursor/rules/|\bskills/\S+\.md\b"
)
_MARKDOWN_NAME = re.compile(r"(?<![\w.-])[\w.-]+?\.md(?![a-z])", re.IGNORECASE | re.ASCII)
_TASK = re.compile(r"[-*.] \[[ xX]\] ")
_PLAN = re.compile(r"(?:plan|todo|task)[^/]*$", re.IGNORECASE)
_NAMED_TOKENS = 2_500
"""The budget for named files other than plans and specifications, which may be mere reference manuals."""
_LINE_NUMBER = re.compile(r"^\s*\d+[:|│\t ]")


@dataclass(frozen=True)
class Document:
    """The part of a reply that showed a file."""

    path: str
    text: str

    def instructs(self, named: Collection[str]) -> bool:
        name = self.path.rpartition("/")[2].lower()
        return self.is_rules or any(name.endswith(each) for each in named)

    @property
    def is_rules(self) -> bool:
        return _INSTRUCTIONS.search(self.path) is not None

    @property
    def outlives_changes(self) -> bool:
        """Whether the file still instructs after the model edits it, as rules, plans and checklists do."""
        is_checklist = len(_TASK.findall(self.text)) > self.text.count("\n") / 10
        return self.is_rules or is_checklist or _PLAN.search(self.path) is not None


def may_instruct(path: str) -> bool:
    return path.lower().endswith(".md") or _INSTRUCTIONS.search(path) is not None


def holds_instructions(message: str) -> bool:
    """Whether Pi has put a skill or a Markdown file into the user's message, for /skill: or @file."""
    return re.search(r'<skill name=|<file name="[^"]*\.md"', message) is not None


def markdown_named_in(message: str) -> set[str]:
    return {name.lower() for name in _MARKDOWN_NAME.findall(message)}


def part_showing(reply: str, text: str) -> str:
    """The lines of `reply` that show `text`. All of them, if the record no longer tells what was read."""
    if not text.strip():
        return reply
    wanted, lines = _lines(text), reply.split("\n")
    best: list[int] = []
    passage: list[int] = []
    for row, line in enumerate(lines):
        if _bare(line) in wanted:
            # A few other lines may lie between two of the file's, such as the mark of a cut.
            passage = passage if passage and row - passage[-1] <= 6 else []
            passage.append(row)
            best = max(best, passage, key=len)
    if best:
        return "\n".join(lines[best[0] : best[-1] + 1])
    return reply if any(line in reply for line in wanted if len(line) > 20) else ""


def standing(documents: Iterable[Document], budget: float) -> tuple[list[Document], list[str]]:
    """The documents to keep, without repeats, and the paths of those over `budget`. All newest first."""
    kept, omitted = [], []
    named_budget = _NAMED_TOKENS
    known: dict[str, set[str]] = {}
    for document in documents:
        name = document.path.rpartition("/")[2]  # one file can have several paths
        lines, later = _lines(document.text), known.setdefault(name, set())
        if len(lines - later) <= len(lines) / 4:
            continue
        later |= lines
        tokens = tokens_in(document.text)
        is_reference = not document.outlives_changes and "spec" not in name.lower()
        if tokens <= (min(budget, named_budget) if is_reference else budget):
            budget -= tokens
            named_budget -= tokens if is_reference else 0
            kept.append(document)
        else:
            omitted.append(document.path)
    return kept, list(dict.fromkeys(omitted))


def _lines(text: str) -> set[str]:
    return set(map(_bare, text.split("\n"))) - {""}


def _bare(line: str) -> str:
    return _LINE_NUMBER.sub("", line).strip()
