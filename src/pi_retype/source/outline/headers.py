"""Recognises the row that opens a definition, in any language, by a few common shapes."""

import re
from dataclasses import dataclass
from functools import cache

from pi_retype.source.outline.definition import Kind
from pi_retype.source.outline.extent import last_row, starts_member
from pi_retype.source.outline.signatures import GENERICS, WINDOW, bare_function
from pi_retype.source.outline.structure import Structure
from pi_retype.source.outline.syntax import GO, KOTLIN, PYTHON, RUBY, RUST, C, Syntax

_NAME = r"(?:[^\W\d]|\$)[\w$]*+"
_DIMENSIONS = r"(?:\[[^\]]*\])*"
_ANNOTATIONS = (
    r"(?:@(?!interface)[\w.]+(?:\([^()]*\))?\s+|#\[[^\]]*\]\s*|extern \x01+ (?!\{)"
    rf"|template\s*{GENERICS}\s*)*"
)
_MODIFIERS = (
    r"(?:(?:export|default|declare|abstract|async|public|private|protected|internal|static|final|sealed"
    r"|non-sealed|strictfp|partial|open|override|data|inline|suspend|unsafe|safe|const|typedef|local|readonly"
    r"|return|private_class_method|module_function|ruby2_keywords"
    r"|extern(?:\s+\x01+)?|pub(?:\([^()]*\))?)\s+)*"
)
_FUNCTION_WORDS = {"def", "defp", "function", "func", "fun", "fn", "sub", "macro_rules!"}
_NAMESPACE_WORDS = {"namespace", "module", "mod", "defmodule"}
_NOT_ASSIGNED = (
    r"(?:if|elif|for|while|do|switch|return|throw|new|await|yield|using|lambda)\b(?!\??:|\s*=)"
    r"|(?:case|match)\s+[^\s=]|(?:else|try|finally|except)\s*:|export\s*=|template\s*<"
)
_TEST = (
    r"(?:RSpec\.)?(?:describe|context|suite|it|test)"
    r"(?:\.(?:describe|only|skip|todo|concurrent|sequential|serial|failing|fails|step))*"
    r"[( ] ?(\x01{3,})\s*[,) ]"
)


@dataclass(frozen=True)
class Header:
    """What a row defines. Unless it is a title, the name may carry its owner, as in `Server.start`."""

    name: str
    kind: Kind
    block: bool = False
    """Whether it ends with its body, as a function does and an assignment does not."""
    is_title: bool = False


@dataclass(frozen=True)
class _Patterns:
    keyword: re.Pattern[str]
    assignment: re.Pattern[str]
    declarer: re.Pattern[str]


@cache
def _patterns(syntax: Syntax) -> _Patterns:
    keyword = rf"{_MODIFIERS}({syntax.keywords})(?![\w$])\s*"
    declarers = "const|let|var" + "|val" * (syntax is KOTLIN) + "|static" * (syntax is RUST)
    typed = r"(?:(?:[\w:.<>,\[\]?@]+[\s*&]+)*)" if syntax.type_first else ""
    assignment = rf"{_MODIFIERS}(?:(?:{declarers})\s+)?(?:mut\s+)?{typed}"
    assignment += rf"(?P<name>#?{_NAME}(?:\.{_NAME})*){_DIMENSIONS if typed else ''}\s*"
    return _Patterns(re.compile(keyword), re.compile(assignment), re.compile(rf"\b(?:{declarers})\s"))


@cache
def nested_headers(syntax: Syntax) -> re.Pattern[str]:
    """Matches each row that could define something inside a function, and spares the rest a closer look."""
    shapes = [_patterns(syntax).keyword.pattern, r"@|#\[|template|typedef|using|#\s*define", _TEST]
    if syntax.braces and not syntax.semicolons:
        shapes.append(rf"[^=(]*?[=:]\s*(?:$|async\b|func|[(<]|{_NAME}\s*=>)|(?:const|let|var) [\w$]+:")
    if syntax.bare_functions and syntax is not C:
        shapes.append(r"(?!(?:if|for|while|switch|return) )[^=(<]*+(?:<|\((?:.*[^;]|.*\};)?$)")
    return re.compile("|".join(shapes))


def header_at(structure: Structure, row: int, within: Kind | None) -> Header | None:
    """The definition that a row opens, given the kind of the one whose body it is directly in."""
    syntax, code = structure.syntax, structure.rows[row][:WINDOW]
    patterns = _patterns(syntax)
    skipped = re.match(_ANNOTATIONS, code)
    column = skipped.end() if skipped else 0
    code = code[column:]
    if not re.match(r"[\w$@#*&~\[<]|::", code):
        return None
    keyword = patterns.keyword.match(code)
    start = structure.start_of(row) + column
    may_be_bare = syntax.bare_functions and not (keyword and keyword[1] in ("record", "class"))
    if may_be_bare and syntax.type_first and (name := bare_function(structure, row, start, within)):
        return Header(name, "function", block=True)
    header = (
        (_by_keyword(structure, row, keyword) if keyword else None)
        or (_macro_or_alias(structure, row, code) if syntax.type_first else _test_block(structure, row))
        or _assignment(structure, row, start, within)
    )
    if (
        may_be_bare
        and not (header or syntax.type_first)
        and (name := bare_function(structure, row, start, within))
    ):
        return Header(name, "function", block=True)
    return header


def group_member(structure: Structure, row: int) -> Header | None:
    """What a row of Go's `const (…)`, `var (…)` or `type (…)` defines."""
    code = structure.rows[row]
    if not (name := re.match(r"\w+", code)) or structure.rows[row - 1].endswith(","):
        return None
    return Header(name[0], "class" if re.search(r"\b(?:struct|interface)\b", code) else "value")


def _by_keyword(structure: Structure, row: int, keyword: re.Match[str]) -> Header | None:
    word, code = keyword[1], keyword.string
    rest = code[keyword.end() :]
    if word in _FUNCTION_WORDS:
        name = _function_name(word, rest)
        return Header(name, "function", block=True) if name else None
    if word == "impl":
        holder = structure.holders[row]  # among arguments, `impl` starts a type
        return _implementation(structure, row) if holder is None or structure.code[holder] != "<" else None
    if structure.syntax.type_first and word not in _NAMESPACE_WORDS:
        return None if code.startswith("typedef") else _declared_type(structure, row, keyword.end(), code)
    named = re.match(rf"(?:::)?({_NAME}(?:(?:::|\.){_NAME})*)\s*(.?)", rest)
    if not named or named[1] in ("extends", "implements", "in", "as", "is", "instanceof"):
        return None
    if named[2] in (",", "}") or (named[2] == ";" and word == "mod"):
        return None
    if word == "type" and (not named[2] or rest.startswith("as ", named.start(2))):  # in an import list
        return None
    kind: Kind = "namespace" if word in _NAMESPACE_WORDS else "class"
    return Header(named[1].replace("::", "."), kind, block=word != "type")


def _function_name(word: str, rest: str) -> str | None:
    if word == "func" and (method := re.match(rf"\((?:\w+\s+)?\*?(\w+)[^()]*\)\s*({_NAME})\s*[(\[]", rest)):
        return f"{method[1]}.{method[2]}"
    if word == "def":
        match = re.match(r"(?:self\.)?((?:\w+\.)?(?:\w+(?:[?!]|=(?=[( ]))?|[-+*/%<=>!~^&|@`\[\]]+))", rest)
    else:
        match = re.match(rf"(?:\*\s*|r#|{GENERICS}\s*)?({_NAME}(?:[.:]{_NAME})*)", rest)
    return match[1] if match else None


def _opening(structure: Structure, row: int) -> str:
    """The code from a row on, as far as a header can reach."""
    start = structure.start_of(row)
    return structure.code[start : start + WINDOW]


def _implementation(structure: Structure, row: int) -> Header | None:
    """Rust's `impl Trait for Type` goes by the name of the type."""
    head = _opening(structure, row).replace("->", "")
    for _ in range(4):
        head = re.sub(r"<[^<>]*>", " ", head)
    head = re.split(r"[{+]|\bwhere\b", head)[0]
    names = re.findall(r"(?<![\w'])\$?\w+", head)
    if names and names[-1] in ("for", "impl"):  # a type such as `()`
        names = head.rpartition(names[-1])[2].split()
    return Header(names[-1], "class", block=True) if names else None


def _declared_type(structure: Structure, row: int, column: int, code: str) -> Header | None:
    """`struct EXPORTED name : base {`, but neither `struct name;` nor `struct name variable = {`."""
    opening = _opening(structure, row)
    rest = opening[opening.find(code) + column :]
    name = re.match(
        r"\s*(?:[A-Z_][A-Z\d_]+\s+(?=\w)(?!final|extends|implements|permits))*([\w:$]*[\w$])", rest
    )
    if not name or not re.match(r"\s*(?:[{:<(]|(?:final|extends|implements|permits)\b)", rest[name.end() :]):
        return None
    if re.match(r"[^{;]*;", rest) and "(" not in code:
        return None
    return Header(name[1].replace("::", "."), "class", block=structure.syntax is not C)


def _macro_or_alias(structure: Structure, row: int, code: str) -> Header | None:
    if named := re.match(r"#\s*define\s+(\w+)|using\s+(\w+)\s*=", code):
        return Header(named[1] or named[2], "value")
    if not code.startswith("typedef"):
        return None
    last = structure.rows[last_row(structure, row)[0]][-WINDOW:]
    pointer = (
        None
        if "{" in code or not re.search(r"[)\]]\s*;", last)
        else re.match(r"[^(]*\((?:[\w\s:]*\*)?\s*(\w+)\s*\)\s*[(\[]|[^(<]*?\(?(\w+)\)?\s*\(", code)
    )
    name = pointer or re.search(
        r"\b(\w+)\s*(?:\[[^\]]*\]\s*)*[;,]", last.rpartition("}")[2].rpartition(">")[2]
    )
    return Header(name[name.lastindex or 0], "class" if "}" in last else "value") if name else None


def _test_block(structure: Structure, row: int) -> Header | None:
    """`describe("title", …)` and its kin go by their titles."""
    test = None if structure.syntax in (PYTHON, GO, RUST) else re.match(_TEST, structure.rows[row][:WINDOW])
    if not test:
        return None
    start = structure.start_of(row)
    title = structure.text[start + test.start(1) + 1 : start + test.end(1) - 1]
    return Header(title, "function", is_title=True) if "\n" not in title else None


def _assignment(structure: Structure, row: int, start: int, within: Kind | None) -> Header | None:
    """A function bound to a name anywhere, or a value outside functions."""
    syntax = structure.syntax
    code = structure.code[start : min(start + WINDOW, structure.offsets[row + 1] - 1)].rstrip()
    match = _patterns(syntax).assignment.match(code)
    if not match or re.match(_NOT_ASSIGNED, code):
        return None
    name = re.sub(r"^(?:module\.)?exports\.|^this\.|\.prototype\b", "", match["name"])
    lead, rest = code[: match.start("name")], code[match.end() :]
    declares = bool(_patterns(syntax).declarer.search(lead)) and not syntax.type_first
    annotated = syntax is not RUBY and not syntax.type_first and bool(re.match(r"[?!]?:(?!:)", rest))
    value = _value_start(structure, start + match.end()) if annotated or rest[:1] == "=" else None
    if (
        syntax.type_first
        and not lead
        and ("." in name or code.endswith(";") or value is None or code[-1] in "(={")
    ):
        return None  # without a type, only the member of an enum is declared
    if not declares and not starts_member(structure, row, assigned=value is not None):
        return None
    bound = start + match.end() + 1 if value is None and rest[:1] == ":" and not declares else value
    if bound and syntax.braces and not syntax.type_first and _is_function(structure, bound):
        return Header(name, "function")
    is_field = within == "class" and annotated and rest.lstrip("?!:")
    if syntax is RUBY and structure.indents[row] and not name[0].isupper():
        return None  # a local variable of a block
    if within in ("class", "namespace") and (value or declares or is_field):
        return Header(name, "value")
    return None


def _value_start(structure: Structure, position: int) -> int | None:
    """The offset after the `=` that follows a name, past a type that may take many rows."""
    code, search = structure.code, re.compile(r"=[=>~]|[=;,({\[<)}\]]|\n(?!\s*[|&=])").search
    while stop := search(code, position, position + WINDOW):
        if stop[0] == "=":
            return stop.end()
        if stop[0] == "<":
            position = structure.type_arguments_end(stop.start())
        elif stop.start() in structure.closer_of:
            position = structure.closer_of[stop.start()] + 1
        elif stop[0] == "=>" and code[stop.start() - 2 : stop.start()].rstrip().endswith(")"):
            position = stop.end()
        else:
            break
    return None


def _is_function(structure: Structure, start: int) -> bool:
    code = structure.code
    value = re.compile(rf"\s*(?:async\b\s*)?(?:(function\b|func\(|{_NAME}\s*=>)|[(<])").match(code, start)
    if not value or value[1]:
        return bool(value)
    opener = value.end() - 1
    closer = structure.closer_of.get(structure.type_arguments_end(opener) if code[opener] == "<" else opener)
    return closer is not None and bool(re.compile(r"\s*=>|:").match(code, closer + 1))
