"""Finds the parts of a text that are not code, in the languages for which one pattern can.

A scanner is given text that ends in a newline. A string that is never closed takes in the newline of its
row, or the last one of the text, and is known by that. No pattern fails once started, so time is linear.
"""

import re
from collections.abc import Callable

COMMENT, STRING, UNCLOSED, MARKUP = " ", "\x01", "\x02", "\x03"
"""What stands in masked code for each character of a comment, a string, either if it has no end, and JSX."""

Span = tuple[int, int, str]
"""The start and the end of what is not code, and the character that masks it."""
Scanner = Callable[[str], list[Span]]

SLASHES = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"


def quoted(quote: str, *, multiline: bool = False) -> str:
    stop = "" if multiline else r"\n"
    return rf"{quote}(?:[^{quote}\\{stop}]+|\\\r?[\s\S])*+(?:[{quote}\n]|\Z)"


def triple_quoted(quote: str) -> str:
    return rf"{quote * 3}(?:[^{quote}\\]+|\\[\s\S]|{quote}(?!{quote * 2}))*+(?:{quote * 3})?"


def span_of(match: re.Match[str], mask: str) -> Span:
    start, end = match.span()
    return (start, end - 1, UNCLOSED) if match.string[end - 1] == "\n" else (start, end, mask)


def scanner(comment_marks: str, *patterns: str) -> Scanner:
    """A scanner of comments, which start with one of `comment_marks`, and of strings.

    A search is several times quicker if each pattern starts with a plain character.
    """
    pattern = "|".join(patterns)
    return lambda text: [
        span_of(match, COMMENT if text[match.start()] in comment_marks else STRING)
        for match in re.finditer(pattern, text)
    ]
