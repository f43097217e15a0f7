"""Finds Ruby's comments, strings, regular expressions and heredocs, and the words that act as brackets."""

import re

from pi_retype.source.outline.literals import COMMENT, STRING, UNCLOSED, Span, span_of

_TOKEN = (
    r"""#.*|=(?<![^\n]=)begin\b[\s\S]*?(?:\n=end.*|\Z)|_(?<![^\n]_)_END__\r?(?=\n)[\s\S]*(?=\n)|\$[^\w\s{]"""
    r"""|\?(?<![\w)\]}"'?]\?)(?:\\.|[^\w\s])|:(?<![\w:]:)(?:\w+=(?![=>~])|\[\]=?|[-+*/%<=>!~^&|`]+@?)|"|'|`|/|%[qQwWiIrsx]?[^\w\s=]|\{|\}"""
    r"""|<<(?:[~-]|(?=["'`A-Z]))(?:(["'`])(.+?)\1|(\w+))"""
)
_BEFORE_VALUE = (
    r"(?:\A|[\n(,=\[!&|?;{~<>+*-]|: |\b(?:if|elsif|unless|when|while|until|and|or|not|then|return))[ \t]*\Z"
)
_ENDLESS = r"def +[^\s(;]+(?:\((?:[^()]|\([^()]*\))*+\) *| +)=(?![=~>(])"
_CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}
_MAX_NESTING = 60


class _Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.spans: list[Span] = []

    def code(self, position: int, nesting: int) -> int:
        """Scans code to the end of the text or, if it is nested, to just after its closing brace."""
        text, braces, search = self.text, 0, re.compile(_TOKEN).search
        bodies: Span | None = None  # of the heredocs that the current row has opened
        while nesting < _MAX_NESTING:
            match = search(text, position)
            if bodies and (not match or match.start() >= bodies[0]):
                self.spans.append((max(bodies[0], position), max(bodies[1], position), bodies[2]))
                position, bodies = self.spans[-1][1], None
                continue
            if not match:
                break
            start, position = match.span()
            mark = text[start]
            if mark in "{}":
                braces += 1 if mark == "{" else -1
                if braces < 0 and nesting:
                    return position
            elif mark in "#=_$?:":
                self.spans.append(span_of(match, STRING if mark in "$?:" else COMMENT))
            elif not self._opens_literal(match):
                position = start + 1
            elif mark == "<":
                bodies = self._heredoc(match, bodies)
            else:
                position = self._delimited(match, nesting)
        return len(text)

    def _opens_literal(self, match: re.Match[str]) -> bool:
        """Whether a mark such as `/` opens a literal, rather than being an operator or a method's name."""
        if match[0][0] in "\"'" or match[0].startswith("<<~"):
            return True
        start = match.start()
        before = self.text[max(start - 100, 0) : start]
        if before.endswith(("def ", ".")) or (before.endswith(":") and not re.search(r"\w:\Z", before)):
            return False
        is_argument = re.search(r"\w \Z", before[-2:]) and self.text[start + 1] not in " ="
        return match[0] == "`" or bool(is_argument or re.search(_BEFORE_VALUE, before))

    def _heredoc(self, opener: re.Match[str], earlier: Span | None) -> Span:
        """The bodies of a row's heredocs so far, from the newline that ends the row."""
        self.spans.append((*opener.span(), STRING))
        start, end, _ = earlier or (row_end := self.text.index("\n", opener.end()), row_end, "")
        indent = r"[ \t]*" if opener[0][2] in "~-" else ""
        tag = re.escape(opener[2] or opener[3])
        closer = re.compile(rf"\n{indent}{tag}(?=\r?\n)").search(self.text, end)
        return (start, closer.end(), STRING) if closer else (start, len(self.text) - 1, UNCLOSED)

    def _delimited(self, opening: re.Match[str], nesting: int) -> int:
        opener, outer, depth = opening[0][-1], len(self.spans), 1
        closer = _CLOSER_OF.get(opener, opener)
        interpolation = "" if opening[0].startswith(("'", "%q", "%w", "%i", "%s")) else r"#\{|"
        search = re.compile(rf"{interpolation}\\[\s\S]|{re.escape(opener)}|{re.escape(closer)}").search
        position = opening.end()
        while depth and (stop := search(self.text, position)):
            position = self.code(stop.end(), nesting + 1) if stop[0] == "#{" else stop.end()
            depth += -1 if stop[0] == closer else stop[0] == opener
        end = len(self.text) - 1 if depth else position
        self.spans[outer:] = [(opening.start(), end, UNCLOSED if depth else STRING)]
        return end


def scan_ruby(text: str) -> list[Span]:
    scan = _Scan(text)
    scan.code(0, 0)
    return scan.spans


def ruby_blocks(code: str) -> list[tuple[int, bool]]:
    """In masked code, the offset of each word that opens a block (True) and of each `end`'s last letter."""
    marks: list[tuple[int, bool]] = []
    loop_row_end = -1  # up to here, a `do` belongs to a `while`, an `until` or a `for`
    words = r"(?<![\w@$])(?<!(?<!\.)\.)(?<!(?<![\w ]):)(?<! :)(?<!def )"
    words += r"(def|class|module|case|begin|do|for|if|unless|while|until|end)(?![\w?!]|:(?!:))"
    for match in re.finditer(words, code):
        word, start = match[0], match.start()
        if word == "end":
            marks.append((match.end() - 1, False))
            continue
        if word in ("if", "unless", "while", "until"):
            before = code[max(start - 200, 0) : start].rstrip(" \t")
            leads = r"(?:\A|(?<!\\)(?<!\\\r)\n|[(,=\[{;|&:]|\s[-+*?!]|<<|=>|\b(?:then|else|do|and|or|not))\Z"
            if not re.search(leads, before[-6:]):
                continue  # a modifier, as in `return if done`
        is_endless = word == "def" and re.compile(_ENDLESS).match(code, start)
        if not is_endless and not (word == "do" and start < loop_row_end):
            marks.append((start, True))
        if word in ("while", "until", "for"):
            row_end = re.compile(r"(?<![&|,\\\r])\r?\n").search(code, start)
            loop_row_end = row_end.start() if row_end else start
    return marks
