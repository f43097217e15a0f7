"""Shortens an old answer or an old message of the user. What is left says how to recall the rest."""

import re

_KEPT_SENTENCE_BYTES = 800
_MARKER = re.compile(r'^\[(?:Retype cut [^\n]*recall\("[\w-]+"\)|…)\]$\n?', re.MULTILINE)
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) +(?=[A-Z])|(?<=[。\uff01])")
_PROSE = re.compile(r"(?:[-*] |\d+\. )?[^\W\d_][^\s\d]*(?: \S+){3,}[.!?:]|[^\x00-\x7f].{3,}[。\uff01]")
_ORDER = re.compile(
    r"\b(?:always|never|must|from now on|do not|don.t|make sure|remember|whenever|please|important|rule)\b"
    r"|务必|必须|不要|始终|以后|记住",
    re.IGNORECASE,
)


def shorten_answer(text: str, size: int, id: str) -> str:
    """An answer's first lines, in about `size` bytes."""
    start = _start(_MARKER.sub("", text), size)
    return text if start == text else f'{start.rstrip()}\n[Retype cut the rest: recall("{id}")]'.lstrip()


def shorten_message(text: str, size: int, id: str) -> str:
    """A message's start and end in about `size` bytes, and the sentences between that may be orders."""
    if _bytes(text) <= size:
        return text
    text = _MARKER.sub("", text)
    start = _start(text, size // 2)
    end = _start(text[len(start) :][::-1], size // 2)[::-1]
    # A sentence that is split between the middle and an end counts as a whole.
    sentences = [each for each in _orders(text) if each not in start and each not in end]
    marker = f'[Retype cut the middle, which may hold instructions: recall("{id}")]'
    return "\n".join([start.rstrip(), marker, *(f"{each}\n[…]" for each in sentences), end.lstrip()]).strip()


def _orders(text: str) -> list[str]:
    """The sentences to keep: all if they are few, as in a pasted log, or else those worded as orders."""
    by_shape: dict[str, list[str]] = {}
    for line in map(str.strip, _SENTENCE_END.split(text)):
        if _bytes(line) <= _KEPT_SENTENCE_BYTES and (_PROSE.fullmatch(line) or _ORDER.search(line)):
            by_shape.setdefault(re.sub(r"\w*\d\w*", "", line), []).append(line)
    # Lines that differ only in their numbers come from a program.
    sentences = [lines[0] for lines in by_shape.values() if len(set(lines)) == 1]
    if sum(map(_bytes, sentences)) > _KEPT_SENTENCE_BYTES:
        sentences = list(filter(_ORDER.search, sentences))
    kept, spent = set(), 0
    for sentence in sorted(sentences, key=lambda each: not _PROSE.fullmatch(each)):
        if (spent := spent + _bytes(sentence)) <= _KEPT_SENTENCE_BYTES:
            kept.add(sentence)
    return [sentence for sentence in sentences if sentence in kept]


def _start(text: str, size: int) -> str:
    """The start of `text`, cut after a line or a word: a redacting hook would miss half of a secret."""
    if _bytes(text) <= size:
        return text
    start = text.encode(errors="replace")[:size].decode(errors="ignore")
    line_end = start.rfind("\n")
    return start[:line_end] if line_end >= len(start) // 2 else re.sub(r"[!-~]+\Z", "", start)


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
