"""Where a definition starts and ends, and whether that is certain. Rows count from 0.

The end is found by the language's own rule for ending a statement, and checked against the indentation. If
the two disagree, or a bracket or a string of the file is not closed, the range is the wider one and a guess.
"""

import re
from typing import NamedTuple

from pi_retype.source.outline.definition import is_file_directive
from pi_retype.source.outline.structure import Structure
from pi_retype.source.outline.syntax import RUBY, C

_MAX_DOUBTED_ROWS = 10
"""Past these a statement is given up, or each row of a list of macros would be read to the list's end."""
_STOP = r"[][(){};,<\n]"
_RUBY_STOP = r"[][(){};,\n]|\b(?:def|class|module|case|begin|do|for|if|unless|while|until|end|and|or)\b"
_UNFINISHED = r"(?:[=*/%&|^,.<\\]|(?<!\+)\+|(?<!-)-|=>|\s[?>]|^\?|:)\Z"
"""The end of a row that cannot end a statement."""
_RESUMES = r"[?=|&>,]|\.(?!\.)|:\s|(?:extends|implements|throws|as|satisfies|where|requires)(?:\s+[^\s=(:]|$)"
"""The start of a row that cannot start a statement."""
_MAY_RESUME = r"[-+*%(<\[`]|/(?![/*])|(?:in|instanceof)\s"
"""The start of a row that JavaScript joins to the one above, whatever its author meant."""
_AWAITS_OPERAND = r"(?<![\w$.])(?:new|await|typeof|keyof|in|instanceof|as|satisfies|extends)\Z"
_HANGS = r"[{>=.]|:(?!:)|(?:where|rescue|ensure|requires)\b(?!\s*(?:=[^>]|\())|else$"
"""The start of a row that belongs to a definition though it stands as far left."""
_DECLARES = r"(?:(?:export|declare)\s+)*(?:const|let|var|val|type)\s"
_BEFORE_PATTERN = r"(?:[(,\[]|\b(?:const|let|var))\s*\Z"
"""What stands before the brace of a destructuring, in which `name = …` only gives a default."""
_DOES_MORE = r"return |[^=(<]*=\s*[\w$.]+\s*=(?![=>~])"
"""A row that also returns what it defines, or gives it a second name."""
_GOVERNS = r"(?:\} )?(?:else|if|for|while)\b"
"""The start of a statement whose body may follow without braces."""
_HAS_BASES = r"\b(?:struct|class) [\w:<> ]+(?::|$)"
_RETURN_TYPE = r"\[.*\]|(?:__\w+\(.*\)\s*)?\w[\w\s:,*&.?@\[\]]*(?:<.*>[\s\w:*&]*)?"
_DECORATOR = r"@(?!interface|end\b)|#\[|template\s*<"


class Extent(NamedTuple):
    first: int
    last: int
    certain: bool


def extent_of(structure: Structure, header: int, floor: int, *, block: bool) -> Extent:
    """The rows of the definition that a row opens, from `floor` on. A `block` ends with its body."""
    lead = _first_code_row(structure, header, floor)
    last, certain = last_row(structure, header, block=block)
    certain &= not (re.match(_DOES_MORE, structure.rows[header][:400]) or structure.starts_masked(lead))
    while last + 1 < len(structure.rows) and structure.starts_masked(last + 1):  # a last comment runs on
        last += 1
        certain &= not structure.rows[last]
    while not _starts_statement(structure, lead):
        certain = False
        if lead <= max(floor, header - 10) or not (structure.syntax.semicolons and structure.rows[lead - 1]):
            break
        lead -= 1
    if structure.syntax is C and lead < header and re.fullmatch(r"[A-Z\d_]+", structure.rows[lead]):
        # A macro may be a statement by itself.
        certain &= not re.match(r"\w+[ *&]+\w", structure.rows[lead + 1])
    if certain and structure.syntax is C:
        certain = _conditionals_nest(structure.text, structure.offsets[lead], structure.offsets[last + 1])
    return Extent(_first_comment_row(structure, lead, floor), last, certain)


def last_row(structure: Structure, header: int, *, block: bool = False) -> tuple[int, bool]:
    """The last row of the statement that starts on a row, and whether that is certain."""
    rows, indents, syntax = structure.rows, structure.indents, structure.syntax
    if not structure.sound or not (syntax.braces or syntax is RUBY):
        last = _last_indented_row(structure, header)
        return last, structure.sound and not (last == header and re.search(r";\s*\S", rows[last]))
    if rows[header][0] == "#" and syntax is C:
        return structure.last_closed[header], True
    end, certain = _statement_end(structure, header, block=block)
    last = structure.row_at(end - 1)
    following = structure.code_row(last, 1)
    if following is not None and indents[following] > indents[header] and not rows[last].endswith((";", "}")):
        certain = False
    if block and (syntax is RUBY or not syntax.exact) and indents[last] != indents[header]:
        certain = False
    if certain:
        return last, not structure.code[end : structure.offsets[last + 1]].strip(" \t\r\n;")
    return max(last, _last_indented_row(structure, header)), False


def _statement_end(structure: Structure, header: int, *, block: bool) -> tuple[int, bool]:
    """The offset after a statement's last character, and whether nothing on the way was in doubt."""
    code, syntax, opening = structure.code, structure.syntax, structure.rows[header]
    search = re.compile(_RUBY_STOP if syntax is RUBY else _STOP).search
    declares = not re.match(r"\w+\s*=", opening) if syntax.type_first else re.match(_DECLARES, opening)
    holder = structure.holders[header]
    in_list = not (block or declares or syntax is RUBY or holder is None) and code[holder or 0] == "{"
    position, certain, after_body = structure.start_of(header), True, False
    doubted_rows = 0
    while stop := search(code, position):
        mark, between = stop[0], code[position : stop.start()].strip()
        if after_body and between:
            after_body, certain = False, certain and between[0] in "|&>?:="  # only a type goes on like this
        at, position = stop.span()
        if at in structure.closer_of:
            position = structure.closer_of[at] + 1
            after_body = block and (mark == "{" if syntax.braces else mark.isalpha())
        elif mark == ";" or (mark == "," and (in_list or (after_body and not syntax.type_first))):
            return position, certain
        elif mark == ",":  # in a declaration, it adds another name
            certain &= block or syntax is RUBY or bool(re.search(_HAS_BASES, opening))
        elif mark == "<":
            position = structure.type_arguments_end(at)
        elif mark == "\n":
            row = structure.row_at(at)
            row = row if structure.rows[row] else structure.code_row(row, -1) or 0
            following = structure.code_row(row, 1)
            if following is None or (in_list and structure.rows[following][0] == "}"):
                return structure.offsets[row + 1] - 1, certain
            goes_on, sure = _goes_on(structure, header, row, following, after_body=after_body)
            certain, doubted_rows = certain and sure, doubted_rows + (not sure)
            if not goes_on or doubted_rows > _MAX_DOUBTED_ROWS:
                return structure.offsets[row + 1] - 1, certain
            position = structure.start_of(following)
        elif mark.isalpha():  # Ruby's `if` or `or` after a statement, or a `def` that needs no `end`
            certain &= mark == "def"
        elif mark in ")]}" and re.search(syntax.brackets, mark):
            return position, False
    return len(code) - 1, False


def _goes_on(
    structure: Structure, header: int, row: int, following: int, *, after_body: bool
) -> tuple[bool, bool]:
    """Whether a statement goes on from one row to the following one, and whether the indentation agrees."""
    syntax, code = structure.syntax, structure.rows[following]
    deeper = structure.indents[following] > structure.indents[header]
    if after_body:
        # The braces may have been a return type or a member's initializer, with the body still to come.
        goes_on = syntax.braces and following == row + 1 and code[0] in "{,|&"
        return goes_on, not goes_on or deeper or structure.indents[row] > structure.indents[header]
    goes_on = bool(
        syntax.semicolons
        or re.search(_UNFINISHED, structure.rows[row][-2:])
        or re.match(_RESUMES, code)
        or (syntax.braces and (code[0] == "{" or (deeper and code[0] in "+-*/%(<[")))
    )
    if goes_on:
        sure = deeper or bool(re.match(_HANGS, code))
        is_macro = syntax is C and following > row + 1 and structure.rows[row].endswith(")")
        return sure or not is_macro, sure
    opening = structure.lines[following].lstrip()[:20]
    may_go_on = re.match(_MAY_RESUME, opening) or re.search(_AWAITS_OPERAND, structure.rows[row][-12:])
    return False, not (syntax.braces and may_go_on)


def _last_indented_row(structure: Structure, header: int) -> int:
    """The last row that is indented under a header, or held to it by brackets."""
    rows, indents, closed = structure.rows, structure.indents, structure.last_closed
    indent, last, held = indents[header], header, header
    row = header
    while row < len(rows):
        code = rows[row]
        if code and row > held and indents[row] <= indent:
            if indents[row] < indent:
                break
            if not structure.syntax.braces and re.match(r"end\b(?!\s*[=(:,.\[])", code):
                return row
            if not (re.match(_HANGS, code) or (code[0] in ")]}" and not structure.sound)):
                break
        if code:
            last = row
            held = max(closed[row], row + (code[-1] == "\\"))
        row = max(held, row + 1)
    return last


def _first_code_row(structure: Structure, header: int, floor: int) -> int:
    """The first row of the decorators, attributes and return type that lead into a header."""
    first, rows, syntax = header, structure.rows, structure.syntax
    while (last := structure.code_row(first, -1)) is not None and not re.search(
        r"(?:[;{},]|(?<!:):)$", rows[last][-2:]
    ):
        above = last
        while structure.first_opened[above] < above:
            above = structure.first_opened[above]
        code = rows[above]
        decorates = syntax is not RUBY and re.match(_DECORATOR, code)
        if syntax.type_first:
            decorates = decorates or (
                last == first - 1 and re.fullmatch(_RETURN_TYPE, " ".join(rows[above : last + 1])[:400])
            )
        if above < floor or not (decorates or code in ("export", "export default")):
            break
        first = above
    return first


def _first_comment_row(structure: Structure, first: int, floor: int) -> int:
    """The first row of the comments that touch a definition, short of those about the whole file."""
    syntax, indent = structure.syntax, structure.indents[first]
    while (above := structure.comment_above(first)) is not None and above >= floor:
        lines = structure.lines[above:first]
        if syntax.type_first and lines[0].lstrip().startswith("#"):  # a directive of the preprocessor
            break
        if any(map(is_file_directive, lines)) or (not syntax.braces and structure.indents[above] > indent):
            break
        first = above
    return first


def _starts_statement(structure: Structure, first: int) -> bool:
    """Whether the code above a row is complete without it."""
    above, syntax = structure.code_row(first, -1), structure.syntax
    if above is None or syntax is RUBY or (syntax is C and structure.rows[first][0] == "#"):
        return True
    code = structure.rows[above]
    opener = structure.rows[structure.first_opened[above]]
    if syntax.braces and re.match(_GOVERNS, opener) and code.endswith((")", "else")):
        return False
    if syntax.semicolons:
        return code[-1] in ";{}:," or opener[:1] == "#" or (above < first - 1 and opener[:2].isupper())
    if code[-1] == "," and re.match(r"[\w$]+\s*=(?![=>])", structure.rows[first]):  # as in `var a = 1,`
        holder = structure.holders[first]
        return holder is not None and "enum " in structure.rows[structure.row_at(holder)]
    return code[-1] in ",:|" or not re.search(_UNFINISHED, code[-2:]) or code.endswith((" *", ".*", "..."))


def starts_member(structure: Structure, row: int, *, assigned: bool) -> bool:
    """Whether `name = …`, `name: …` or `name(…)` on a row can be a definition, by what stands before it."""
    code, holder, syntax = structure.code, structure.holders[row], structure.syntax
    if holder is not None and code[holder] != "{":
        return False
    if assigned and holder is not None and re.search(_BEFORE_PATTERN, code[max(holder - 40, 0) : holder]):
        return False
    above = structure.code_row(row, -1)
    if above is None or not syntax.braces:
        return True
    ending = structure.rows[above][-3:]
    if syntax.type_first:
        return assigned if ending[-1] == "," else not re.search(r"(?:[=.?|+]|&&|[) ]:)$", ending)
    return ending[-1] in ",:" or not (re.search(_UNFINISHED, ending) and syntax.exact)


def _conditionals_nest(text: str, start: int, end: int) -> bool:
    """Whether a stretch of C holds each of its `#if` groups whole."""
    depth = 0
    for word in re.compile(r"\n[ \t]*#[ \t]*(if|el|endif)").findall(text, start, end):
        if not depth and word != "if":
            return False
        depth += (word == "if") - (word == "endif")
    return not depth
