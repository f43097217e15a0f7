"""The results of Pi's `bash` and of tools that are not standard ones, with a mark where Pi cut them."""

import re

from pi_retype.tools import Result, cut_mark
from pi_retype.tools.pi.answer import Answer

_COMMAND_CUT = re.compile(r"\[Showing (lines \d+-\d+|last .+) of .*[Ff]ull output: .*\]")
_MCP_CUT = re.compile(
    r"Warning: truncated output \(original token count: \d+\)\nTotal output lines: \d+\n\n"
    r"(.*)…(\d+) chars truncated…(.*?)(?:\n\n\[(?:Full output|Could not save the full output): [^\n]*\])?",
    re.DOTALL,
)


def command_result(answer: Answer) -> Result:
    if answer.exit_code is None:
        answer.unless_error()
    text, is_cut = answer.without_exit_status(), answer.details.get("isPartial", False)
    tail, _, last = text.rpartition("\n\n")
    if _COMMAND_CUT.fullmatch(last):  # the extension could not put the rest back
        text, is_cut = f"{cut_mark('the start is missing')}\n{tail}", True
    if text == "(no output)" and answer.details.get("outputChars") != len(text):
        text = ""
    return Result(text, exit_code=answer.exit_code or 0, truncated=is_cut, exact=not answer.is_rewritten)


def other_result(answer: Answer) -> Result:
    text, is_cut = answer.unless_error().text, answer.details.get("isPartial", False)
    if cut := _MCP_CUT.fullmatch(text):  # the extension could not put the rest back
        head, missing, tail = cut.groups()
        text, is_cut = f"{head}{cut_mark(f'{missing} characters are missing')}{tail}", True
    return Result(
        text, answer.structured, truncated=is_cut, images=answer.images, exact=not answer.is_rewritten
    )
