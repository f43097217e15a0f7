"""A command's output and exit status, from Pi's `bash`."""

import re

from pi_retype.toolboxes import Result
from pi_retype.toolboxes.pi.answer import Answer

_STATUS = re.compile(r"Command exited with code (-?\d+)\s*")
_CUT = re.compile(r"\[Showing (lines \d+-\d+|last .+) of .*[Ff]ull output: .*\]")


def command_result(answer: Answer) -> Result:
    text, exit_code = answer.text, 0
    if answer.is_error:
        text, _, last = text.rpartition("\n\n")
        if not (status := _STATUS.fullmatch(last)):
            raise answer.error()
        exit_code = int(status[1])
    tail, _, last = text.rpartition("\n\n")
    is_cut = bool(_CUT.fullmatch(last))
    match answer.structured:
        # The whole output counts only while it agrees with the text, which a hook may have redacted.
        case {"output": str(output)} if output.rstrip().endswith(tail.rstrip()) if is_cut else output == text:
            return Result(output, exit_code=exit_code, truncated=bool(answer.structured.get("truncated")))
    if is_cut:
        return Result(tail, exit_code=exit_code, truncated=True)
    return Result("" if text == "(no output)" else text, exit_code=exit_code)
