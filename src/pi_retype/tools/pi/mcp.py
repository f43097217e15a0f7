"""The result of a tool that is not a standard one, such as an MCP server's."""

import re

from pi_retype.tools import Result, cut_mark
from pi_retype.tools.pi.answer import Answer

_CUT = re.compile(
    r"Warning: truncated output \(original token count: \d+\)\nTotal output lines: \d+\n\n"
    r"(.*)…(\d+) chars truncated…(.*?)(?:\n\n\[(?:Full output|Could not save the full output): [^\n]*\])?",
    re.DOTALL,
)


def other_result(answer: Answer) -> Result:
    text, is_cut = answer.unless_error().text, answer.details.get("isPartial", False)
    if cut := _CUT.fullmatch(text):  # the extension could not put the rest back
        head, missing, tail = cut.groups()
        text, is_cut = f"{head}{cut_mark(f'{missing} characters are missing')}{tail}", True
    return Result(
        text, answer.structured, truncated=is_cut, images=answer.images, exact=not answer.is_rewritten
    )
