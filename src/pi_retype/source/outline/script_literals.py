"""Finds the comments, strings, regular expressions and JSX of JavaScript and TypeScript."""

import re

from pi_retype.source.outline.literals import (
    COMMENT,
    MARKUP,
    SLASHES,
    STRING,
    UNCLOSED,
    Span,
    quoted,
    span_of,
)

_TOKEN = "|".join([SLASHES, r"#(?<![\s\S]#)!.*", quoted('"'), quoted("'"), "`", "/", r"<(?=[\w$>])"])
_TOKEN_OR_BRACE = rf"{_TOKEN}|\{{|\}}"
_REGEX = r"/(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,500}+\]){1,2000}+/"
_BEFORE_VALUE = (
    r"(?:[(,=:\[&|?;{~*%^]|=>|\.\.\.|(?<![\w)\]])!|(?<!\+)\+|(?<!-)-"
    r"|(?<![\w$.])(?:return|typeof|case|default|yield|await|else|in|of))\Z"
)
_TAG_NAME = r"<\s*(/?)\s*([\w$.:-]*)(?:<(?:[^<>]|=>|<(?:[^<>]|<[^<>]*>)*+>)*?(?<!=)>)?"
_ATTRIBUTES = rf"""(?:[\s\w$:=.-]+|"[^"]*"|'[^']*'|(?>{SLASHES}))*+(\{{|/?\s*>)"""
_TYPE_PARAMETERS = r"<(?:const\s+)?[\w$]+\s*(?:[,=:]|extends\b|>\s*\()"
_MAX_NESTING = 60


class _Scan:
    def __init__(self, text: str, *, jsx: bool) -> None:
        self.text = text
        self.spans: list[Span] = []
        self._patience = 4 * len(text) if jsx else 0
        """How many characters may still be read in vain, as JSX that proves to be something else."""

    def code(self, position: int, nesting: int) -> int:
        """Scans code to the end of the text or, if it is nested, to just after its closing brace."""
        text, braces = self.text, 0
        search = re.compile(_TOKEN_OR_BRACE if nesting else _TOKEN).search
        while nesting < _MAX_NESTING and (match := search(text, position)):
            start, position = match.span()
            mark = text[start]
            if mark in "{}":
                braces += 1 if mark == "{" else -1
                if braces < 0:
                    return position
            elif mark == "`":
                position = self._template(start, nesting)
            elif position - start > 1:
                self.spans.append(span_of(match, COMMENT if mark in "/#" else STRING))
            elif mark == "<":
                if self._patience > 0 and self._expects_value(start):
                    position = self._element_or_type(start, nesting)
            elif self._expects_value(start) and (regex := re.compile(_REGEX).match(text, start)):
                position = regex.end()
                self.spans.append((start, position, STRING))
        return len(text)

    def _expects_value(self, position: int) -> bool:
        """Whether a `/` or a `<` here starts a value. After a value, it is an operator."""
        index = len(self.spans) - 1
        while True:
            while position and self.text[position - 1].isspace():
                position -= 1
            if index < 0 or self.spans[index][1] < position:
                return not position or bool(
                    re.compile(_BEFORE_VALUE).search(self.text, max(position - 8, 0), position)
                )
            if self.spans[index][2] != COMMENT:
                return False
            position, index = self.spans[index][0], index - 1

    def _template(self, start: int, nesting: int) -> int:
        """Masks a template whole, with the code inside it."""
        outer, position = len(self.spans), start + 1
        while stop := re.compile(r"\\[\s\S]|`|\$\{").search(self.text, position):
            position = self.code(stop.end(), nesting + 1) if stop[0] == "${" else stop.end()
            if stop[0] == "`":
                self.spans[outer:] = [(start, position, STRING)]
                return position
        self.spans[outer:] = [(start, len(self.text) - 1, UNCLOSED)]
        return len(self.text)

    def _element_or_type(self, start: int, nesting: int) -> int:
        outer = len(self.spans)
        end, closed = self._element(start, nesting)
        if closed:
            return end
        del self.spans[outer:]
        self._patience -= end - start
        if self._patience <= 0 or not re.compile(_TYPE_PARAMETERS).match(self.text, start):
            self.spans.append((start, start + 1, UNCLOSED))
        return start + 1

    def _element(self, start: int, nesting: int) -> tuple[int, bool]:
        """Masks an element but for the code in its braces. Gives how far it read, and whether it closed.

        The first and the last character become square brackets, which hold the element's rows together.
        """
        text, position, unmasked = self.text, start, start + 1
        self.spans.append((start, start + 1, "["))
        open_tags: list[str] = []

        def braces(opener: int) -> int:
            nonlocal unmasked
            self.spans.append((unmasked, opener, MARKUP))
            unmasked = self.code(opener + 1, nesting + 1)
            return unmasked

        while tag := re.compile(_TAG_NAME).match(text, position):
            position = tag.end()
            while (stop := re.compile(_ATTRIBUTES).match(text, position)) and stop[1] == "{":
                position = braces(stop.start(1))
            if not stop or (tag[1] and (not open_tags or open_tags.pop() != tag[2])):
                break
            position = stop.end()
            if not tag[1] and stop[1][0] != "/":
                open_tags.append(tag[2])
            if not open_tags:
                self.spans += [(unmasked, position - 1, MARKUP), (position - 1, position, "]")]
                return position, True
            while (stop := re.compile(r"[<{}]").search(text, position)) and stop[0] == "{":
                position = braces(stop.start())
            position = stop.start() if stop else len(text)
        return position, False


def scan_script(text: str, *, jsx: bool = False) -> list[Span]:
    scan = _Scan(text, jsx=jsx)
    scan.code(0, 0)
    return scan.spans


def scan_component(text: str) -> list[Span]:
    """Scans the `<script>` elements of a Vue or Svelte file, and masks the rest."""
    spans: list[Span] = []
    kept = 0
    for script in re.finditer(r"(?ms)^<script\b[^\n]*(.*?)(?:</script>|\Z)", text):
        first, last = script.span(1)
        spans.append((kept, first, MARKUP))
        spans += [(first + start, first + end, mask) for start, end, mask in scan_script(script[1] + "\n")]
        kept = last
    return [*spans, (kept, max(kept, len(text) - 1), MARKUP)] if spans else scan_script(text)
