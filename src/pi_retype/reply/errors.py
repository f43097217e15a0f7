"""Describes a failure: the message, the model's own line, and the fix where it is known."""

import re
from collections.abc import Iterator

from pi_retype.languages import Language
from pi_retype.limits import clip
from pi_retype.runs.run import Failure
from pi_retype.tools import STANDARD_TOOLS

_LINE_CHARS = 160
# A pattern in the message, and the fix. \1 is the pattern's group.
_FIXES = (
    (rf"(?:ReferenceError: |NameError: name ')({'|'.join(STANDARD_TOOLS)})'? is not", r"Write tools.\1."),
    (r"asyncio\.run\(\) cannot be called", "A stage is already async: write `return await main()`."),
    (r"'coroutine' object|'Answer' object|object of type '(coroutine|Answer)'", "An `await` is missing."),
    (r"(find (package|module)|module named) '[^']*(retype|\btools)'", "tools, sh and src need no import."),
    (r"TypeScript enum is not supported", 'Write const E = {A: "A"} as const'),
)
_NOT_DEFINED = re.compile(r"ReferenceError: (\w+) is not defined")
_QUOTING = re.compile(
    r"SyntaxError: (Unterminated|Expected|Expression expected|Bad character"
    r"|unterminated|invalid syntax|unexpected character)"
)
_SHADOWED = re.compile(
    r"\b(tools?|src|sh|texts|state|recall|undo|ask)\b"
    r"(?:'? before init|[.\w]* is not a function|' where it is not assoc)"
)


def describe_failure(failure: Failure, code: str, language: Language) -> str:
    lines = code.rstrip().split("\n")
    number = (
        min(failure.line, len(lines)) if failure.line and failure.line > 0 else _throwing_line(failure, lines)
    )
    message = failure.message.removeprefix("Error: ")
    if not number:
        return f"Error: {message}"
    line = lines[number - 1].strip()
    fixes = [*_fixes(failure.message[:_LINE_CHARS], code)]
    if message.startswith("SyntaxError") and re.match(language.foreign_line, line):
        fixes = [f"Stages are {language.title}."]
    return "\n".join([f"Error on line {number}: {clip(line, _LINE_CHARS)}", message, *fixes])


def _throwing_line(failure: Failure, lines: list[str]) -> int | None:
    """A thrown string or object has no stack. Its line is known if only one `throw` fits."""
    throws = [n for n, line in enumerate(lines, 1) if re.search(r"""\bthrow\s+["'`{]""", line)]
    throws = [n for n in throws if failure.message in lines[n - 1]] or throws
    return throws[0] if failure.is_bare and len(throws) == 1 else None


def _fixes(message: str, code: str) -> Iterator[str]:
    if (match := _SHADOWED.search(message)) and re.search(rf"\b{match[1]}\s*(:[^=\n]+)?=[^=]", code):
        yield f"Your own `{match[1]}` hides Retype's: rename it."
        return
    for pattern, fix in _FIXES:
        if match := re.search(pattern, message):
            yield match.expand(fix)
    if (match := _NOT_DEFINED.search(message)) and "${" + match[1] in code:
        yield f"If ${{{match[1]}}} is for the shell, write \\${{{match[1]}}}, or pass the script in `texts`."
    if _QUOTING.match(message) and re.search(r"newText|content|src\.insert", code):
        yield "Nothing ran. Text passed in `texts` needs no quoting or escapes."
