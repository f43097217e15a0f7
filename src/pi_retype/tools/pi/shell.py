"""A command's output and exit status, from Pi's `bash`."""

import re

from pi_retype.tools import Result, cut_mark
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.overflow import fetch_whole

_STATUS = re.compile(r"Command exited with code (-?\d+)\s*")
_CUT = re.compile(r"\[Showing (lines \d+-\d+|last .+) of .*[Ff]ull output: .*\]")
_MIDDLE = re.compile(r"(?<=\n\n)\[\.\.\. (\d+ bytes) omitted \.\.\.\](?=\n\n)")


async def command_result(execute: Execute, answer: Answer) -> Result:
    text, exit_code = answer.text, 0
    if answer.is_error:
        text, _, last = text.rpartition("\n\n")
        if not (status := _STATUS.fullmatch(last)):
            raise answer.error()
        exit_code = int(status[1])
    structured = answer.structured if isinstance(answer.structured, dict) else {}
    output = structured.get("output")
    tail, _, last = text.rpartition("\n\n")
    if not _CUT.fullmatch(last):
        text = "" if text == "(no output)" and output != text else text
        is_untouched = answer.structured == answer.text or str(output).rstrip() == text.rstrip()
        return Result(text, exit_code=exit_code, exact=is_untouched)

    def agrees(whole: str) -> bool:
        return whole.rstrip().endswith(tail.rstrip())

    # Pi's longer copy counts only while it agrees with the text, which a hook may have redacted.
    kept = output if isinstance(output, str) and agrees(output) else None
    if kept is not None and not structured.get("truncated"):
        return Result(kept, exit_code=exit_code)
    if (whole := await fetch_whole(execute, answer, agrees, was_rewritten=kept is None)) is not None:
        return Result(whole, exit_code=exit_code, exact=kept is not None)
    if kept is None:
        return Result(f"{cut_mark('the start is missing')}\n{tail}", exit_code=exit_code, truncated=True)
    marked = _MIDDLE.sub(lambda gap: cut_mark(f"{gap[1]} are missing"), kept)
    return Result(marked, exit_code=exit_code, truncated=True)
