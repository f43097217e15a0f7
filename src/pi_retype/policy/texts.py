"""Refuses a stage that uses a text which it was not given, before any of its commands has run."""

import re

from pi_retype.languages import Language
from pi_retype.policy.rules import Admitted, Rejected
from pi_retype.source.outline.parsing import Parsed, try_parse

_USE = re.compile(r"""(?<![\w.$])texts(?:\.([A-Za-z_]\w*)\b(?!\s*\()|\[["'](\w+)["']\])""")
# A missing text is no sure error if the stage binds the name `texts`, sets a text, or may skip the use.
_PROVIDES = re.compile(
    r"(?<![\w.$])texts\b(?![.\[])|\b__texts\b|\btexts(?:\.\w+|\[[^\]]*\])\s*[?|]*=(?!=)|\btexts\.\w+\("
)
_BRANCHES = re.compile(r"\b(?:if|case|try|and|or|while|function|def|lambda)\b|\?|&&|\|\|")


def check_texts(stage: Admitted, language: Language) -> None:
    missing = [use for use in _USE.finditer(stage.code) if (use[1] or use[2]) not in stage.texts]
    if not missing:
        return
    # In ASCII, an offset in bytes is one in characters.
    parsed = try_parse(f"stage{language.suffixes[0]}", re.sub(r"[^\0-\x7f]", "_", stage.code))
    if not parsed:
        return  # the stage gets the same message when it reaches the use
    code = _without_strings(parsed)
    if _PROVIDES.search(code):
        return
    for use in missing:
        if _BRANCHES.search(code, 0, (code + "\n").index("\n", use.start())):
            return
        if code.startswith("texts", use.start()):
            name, given = use[1] or use[2], ", ".join(stage.texts) or "none"
            fix = f'Pass it beside code: {{"code": "…", "texts": {{"{name}": "…"}}}}'
            raise Rejected(f"texts.{name} was not given (given: {given}). {fix}")


def _without_strings(parsed: Parsed) -> str:
    """The code with spaces for comments and for the text of strings. What a string interpolates stays."""
    masked = bytearray(parsed.source)
    for node in parsed.walk():
        if node.type in ("comment", "string_fragment", "string_content", "regex_pattern"):
            masked[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    return masked.decode()
