"""A command's output and exit status, from Pi's `bash`."""

import re

from pi_retype.tools import Result, cut_mark
from pi_retype.tools.pi.answer import Answer

_CUT = re.compile(r"\[Showing (lines \d+-\d+|last .+) of .*[Ff]ull output: .*\]")
_NO_OUTPUT = "(no output)"


def command_result(answer: Answer) -> Result:
    if answer.exit_code is None:
        answer.unless_error()
    text, is_cut = answer.without_exit_status(), answer.details.get("isPartial", False)
    tail, _, last = text.rpartition("\n\n")
    if _CUT.fullmatch(last):  # the extension could not put the rest back
        text, is_cut = f"{cut_mark('the start is missing')}\n{tail}", True
    if text == _NO_OUTPUT and answer.details.get("outputChars") != len(text):
        text = ""
    return Result(text, exit_code=answer.exit_code or 0, truncated=is_cut, exact=not answer.is_rewritten)
