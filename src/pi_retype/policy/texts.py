"""Refuses a stage that uses a text which it was not given, before any of its commands has run."""

import re

from pi_retype.languages import Language
from pi_retype.policy.rules import Admitted, Rejected

_USE = re.compile(r"""(?<![\w.$])texts(?:\.([A-Za-z_]\w*)\b(?!\s*\()|\[["'](\w+)["']\])""")
# A stage that binds the name, sets a text or may skip the use can be right all the same.
_PROVIDES = re.compile(
    r"(?<![\w.$])texts\b(?![.\[])|\b__texts\b|\btexts(?:\.\w+|\[[^\]]*\])\s*[?|]*=(?!=)|\btexts\.\w+\("
)
_BRANCHES = re.compile(r"\b(?:if|case|try|and|or|while|function|def|lambda)\b|\?|&&|\|\|")


def check_texts(stage: Admitted, language: Language) -> None:
    missing = [use for use in _USE.finditer(stage.code) if (use[1] or use[2]) not in stage.texts]
    if not missing:
        return
    from pi_retype.edits.planning.code import masked_lines
    from pi_retype.source.file import SourceFile

    code = "\n".join(masked_lines(SourceFile(f"stage{language.suffixes[0]}", stage.code)))
    for use in () if _PROVIDES.search(code) else missing:
        if _BRANCHES.search(code, 0, (code + "\n").index("\n", use.start())):
            return
        is_interpolated = stage.code[use.start() - 1 : use.end() + 1] == f"{{{use[0]}}}"
        if code.startswith("texts", use.start()) or is_interpolated:
            name, given = use[1] or use[2], ", ".join(stage.texts) or "none"
            fix = f'Pass it beside code: {{"code": "…", "texts": {{"{name}": "…"}}}}'
            raise Rejected(f"texts.{name} was not given (given: {given}). {fix}")
