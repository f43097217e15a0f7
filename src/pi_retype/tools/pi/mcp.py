"""The whole result of an MCP tool or resource. Pi gives the model only the two ends of one over 20 KB."""

import json
import re
from typing import Any

from pi_retype.tools import Result, cut_mark
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.overflow import fetch_whole

_CUT = re.compile(
    r"Warning: truncated output \(original token count: \d+\)\nTotal output lines: \d+\n\n"
    r"(.*)…(\d+) chars truncated…(.*?)(?:\n\n\[(?:Full output|Could not save the full output): [^\n]*\])?",
    re.DOTALL,
)


async def other_result(execute: Execute, name: str, answer: Answer) -> Result:
    """For any tool that is not a standard one."""
    data, text, is_cut = answer.structured, answer.text, False
    if name.startswith("mcp__") and isinstance(data, dict):  # Pi gives the whole MCP result
        data = data.get("structuredContent")
    if cut := _CUT.fullmatch(text):
        head, missing, tail = cut.groups()

        def agrees(whole: str) -> bool:
            return whole.startswith(head) and whole.endswith(tail)

        # Pi's whole copy counts only while it agrees with the text, which a hook may have redacted.
        whole = _text_of(answer.structured)
        if whole is None or not agrees(whole):
            is_plain = not isinstance(answer.structured, dict) or _only_texts(answer.structured)
            data = None if is_plain else data
            whole = await fetch_whole(execute, answer, agrees, was_rewritten=is_plain)
        is_cut = whole is None
        text = f"{head}{cut_mark(f'{missing} characters are missing')}{tail}" if whole is None else whole
    elif (
        name.startswith("mcp__")
        and _only_texts(answer.structured)
        and _text_of(answer.structured) not in ("", text)
    ):
        data = None  # a hook changed the text in place, and the data still has what it removed
    is_untouched = not name.startswith("mcp__") or _text_of(answer.structured) == text
    return Result(text, data, truncated=is_cut, images=answer.images, exact=is_untouched)


def _blocks(structured: Any) -> list[Any] | None:
    blocks = structured.get("content", structured.get("contents")) if isinstance(structured, dict) else None
    return blocks if isinstance(blocks, list) and all(isinstance(b, dict) for b in blocks) else None


def _only_texts(structured: Any) -> bool:
    """Whether Pi shows the result as it is. It words other blocks, such as links, in its own way."""
    blocks = _blocks(structured)
    return blocks is not None and all(block.get("type", "text") in ("text", "image") for block in blocks)


def _text_of(structured: Any) -> str | None:
    if (blocks := _blocks(structured)) is None:  # a list of resources is shown as its JSON
        return json.dumps(structured, ensure_ascii=False, separators=(",", ":")) if structured else None
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))
