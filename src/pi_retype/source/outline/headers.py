"""Recognises the row that opens a definition, in any language, by a few common shapes."""

import re
from dataclasses import dataclass

from pi_retype.source.outline.definition import Kind
from pi_retype.source.outline.structure import Structure

_WINDOW = 400
"""How much of a row is looked at. It bounds what any pattern here can cost."""
_NAME = r"(?:[^\W\d]|\$)[\w$]*"
_ANNOTATIONS = (
    r"(?:@(?!interface)[\w.]+(?:\([^()]*\))?\s+|#\[[^\]]*\]\s*|extern \x01+ (?!\{)|template\s*<[^{;]*>\s*)*"
)
_MODIFIERS = (
    r"(?:(?:export|default|declare|abstract|async|public|private|protected|internal|static|final|sealed"
    r"|non-sealed|strictfp|partial|open|override|data|inline|suspend|unsafe|const|typedef|local|readonly|return"
    r"|private_class_method|extern(?:\s+\x01+)?|pub(?:\([^()]*\))?)\s+)*"
)
_GENERICS = r"<(?:[^<>]|(?<=[=-])>|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*(?<![=-])>"
_UP_TO_PARENTHESIS = rf"(?>(?:operator\s*(?:\(\)|[^\w\s(]+)|{_GENERICS}|[^(){{}};=\x01\n])*)(?:\n\s*)?\("
_FUNCTION_WORDS = {"def", "defp", "function", "func", "fun", "fn", "sub", "macro_rules!"}
_NAMESPACE_WORDS = {"namespace", "module", "mod", "defmodule"}
_STATEMENT = r"(?:if|else|for|foreach|while|do|switch|case|try|return|throw|new|await|yield|synchronized)\b"
_NEVER_NAMES = {
    "if",
    "for",
    "foreach",
    "while",
    "switch",
    "function",
    "async",
    "super",
    "sizeof",
    "constexpr",
}
_STATEMENT_NAMES = {"catch", "with", "using", "lock", "synchronized", "try", "return", "await", "throw"}
_DECORATIONS = {"__attribute__", "__declspec", "decltype", "alignas"}


@dataclass(frozen=True)
class Header:
    """What a row defines. The name may carry its owner, as in `Server.start`."""

    name: str
    kind: Kind


def header_at(structure: Structure, row: int, within: Kind | None) -> Header | None:
    """The definition that a row opens, given the kind of the one whose body it is directly in."""
    code = structure.rows[row][:_WINDOW]
    skipped = re.match(_ANNOTATIONS, code)
    column = skipped.end() if skipped else 0
    code = code[column:]
    if not re.match(r"[\w$@#*&~\[<]|::", code):
        return None
    bare = _bare_function(structure, row, column, within) if structure.syntax.bare_functions else None
    if bare and structure.syntax.type_first and not re.match(rf"{_MODIFIERS}(?:record|class)\s", code):
        return bare
    return (
        _by_keyword(structure, row, code)
        or _test_block(structure, row)
        or _assignment(structure, row, code, within)
        or bare
    )


def _by_keyword(structure: Structure, row: int, code: str) -> Header | None:
    if structure.syntax.type_first and (macro := re.match(r"#\s*define\s+(\w+)", code)):
        return Header(macro[1], "value")
    match = re.match(rf"{_MODIFIERS}({structure.syntax.keywords})(?![\w$])\s*", code)
    if not match:
        return _type_alias(structure, row, code) if structure.syntax.type_first else None
    word, rest = match[1], code[match.end() :]
    if word in _FUNCTION_WORDS:
        name = _function_name(word, rest)
        return Header(name, "function") if name else None
    if word == "impl":
        return _implementation(structure, row)
    if structure.syntax.type_first and word not in _NAMESPACE_WORDS:
        return _type_alias(structure, row, code) or _declared_type(structure, row, match.end(), code)
    named = re.match(rf"({_NAME}(?:(?:::|\.){_NAME})*)\s*(.?)", rest)
    if not named or named[1] in ("extends", "in", "as", "is", "instanceof"):
        return None
    if named[2] in (",", "}") or (named[2] == ";" and word == "mod"):
        return None
    if word == "type" and not named[2]:  # the last name of an import list
        return None
    return Header(named[1].replace("::", "."), "namespace" if word in _NAMESPACE_WORDS else "class")


def _function_name(word: str, rest: str) -> str | None:
    if word == "func" and (method := re.match(rf"\((?:\w+\s+)?\*?(\w+)[^()]*\)\s*({_NAME})\s*[(\[]", rest)):
        return f"{method[1]}.{method[2]}"
    if word == "def":
        match = re.match(r"(?:self\.)?((?:\w+\.)?(?:\w+(?:[?!]|=(?=[( ]))?|[-+*/%<=>!~^&|@\[\]]+))", rest)
    else:
        match = re.match(rf"(?:\*\s*|r#|{_GENERICS}\s*)?({_NAME}(?:[.:]{_NAME})*)", rest)
    return match[1] if match else None


def _opening(structure: Structure, row: int) -> str:
    """The code from a row on, as far as a header can reach."""
    start = structure.start_of(row)
    return structure.code[start : start + _WINDOW]


def _implementation(structure: Structure, row: int) -> Header | None:
    """Rust's `impl Trait for Type` goes by the name of the type."""
    head = re.split(r"\{|\bwhere\b", _opening(structure, row))[0].replace("->", "")
    for _ in range(4):
        head = re.sub(r"<[^<>]*>", " ", head)
    names = re.findall(r"(?<![\w'])\w+", head)
    return Header(names[-1], "class") if names else None


def _declared_type(structure: Structure, row: int, column: int, code: str) -> Header | None:
    """`struct EXPORTED name : base {`, but neither `struct name;` nor `struct name variable = {`."""
    opening = _opening(structure, row)
    rest = opening[opening.find(code) + column :]
    name = re.match(r"\s*(?:[A-Z_][A-Z\d_]+\s+(?=\w)(?!final|extends|implements|permits))*([\w:]*\w)", rest)
    if not name or not re.match(r"\s*(?:[{:<(]|(?:final|extends|implements|permits)\b)", rest[name.end() :]):
        return None
    if re.match(r"[^{;]*;", rest) and "(" not in code:
        return None
    return Header(name[1].replace("::", "."), "class")


def _type_alias(structure: Structure, row: int, code: str) -> Header | None:
    if alias := re.match(r"using\s+(\w+)\s*=", code):
        return Header(alias[1], "value")
    if not code.startswith("typedef"):
        return None
    last = structure.rows[structure.last_row(row)][-_WINDOW:]
    pointer = None if "{" in code else re.search(r"\(\s*\*\s*(\w+)\s*\)", code)
    name = pointer or re.search(
        r"\b(\w+)\s*(?:\[[^\]]*\]\s*)?[;,]", last.rpartition("}")[2].rpartition(">")[2]
    )
    return Header(name[1], "class" if "}" in last else "value") if name else None


def _bare_function(structure: Structure, row: int, column: int, within: Kind | None) -> Header | None:
    """`name(…) {`, or `name(…);` in a class."""
    start = structure.start_of(row) + column
    code = structure.code[start : start + _WINDOW]
    for _ in range(3):  # the first parentheses may belong to an attribute or to a macro for the return type
        head = re.match(_UP_TO_PARENTHESIS, code)
        closer = structure.closer_of.get(start + head.end() - 1) if head else None
        if not head or closer is None:
            return None
        name, prefix = _split_name(head[0][:-1])
        after = structure.code[closer + 1 : closer + _WINDOW]
        decorates = name in _DECORATIONS or (name.isupper() and re.match(r"[ *]+\w[\w *]*\(", after))
        if not (decorates and structure.syntax.type_first):
            break
        code, start = after.partition("\n")[0], closer + 1
    if not name or name in _NEVER_NAMES or prefix.endswith((".", "->", ",", "@", "!", "|", "?")):
        return None
    if within == "class" and not structure.syntax.type_first:
        return Header(name, "function") if ":" not in prefix else None
    if prefix.endswith(":") or (re.match(_STATEMENT, prefix) and not prefix.startswith("synchronized")):
        return None
    if name in _STATEMENT_NAMES and not (prefix == "async" or (prefix and within == "class")):
        return None
    if (within == "class" and prefix) or re.match(r"[\w\s]*= (?:default|delete);", after):
        return Header(name, "function")
    trailer = r"\s*(?:[{:]|->|[A-Za-z_&\[])" if structure.syntax.type_first else r"\s*\{|:"
    if not re.match(trailer, after):
        return None
    has_body = structure.rows[structure.last_row(row)].endswith(("}", "};", "},"))
    return Header(name, "function") if has_body else None


def _split_name(head: str) -> tuple[str, str]:
    """Splits what stands before a parenthesis into the name and what precedes it."""
    head = head.rstrip().removesuffix("?").replace("=>", "")
    if operator := re.search(r"\b((?:\w+::)*)(operator\b\s*\S.*)", head):
        return operator[1].replace("::", ".") + operator[2], head[: operator.start()].strip()
    if head.endswith("]") and "[" in head:
        prefix, _, computed = head.rpartition("[")
        return ("", "") if re.search(r"[\w\]]$", prefix) else (f"[{computed}", prefix.strip())
    for _ in range(4 if "<" in head else 0):
        head = re.sub(r"<[^<>]*>", "", head)
    backwards = re.match(r"[\w$]+[~#]?(?:::\w+)*", head[::-1])
    if not backwards:
        return "", ""
    return backwards[0][::-1].replace("::", "."), head[: -backwards.end()].strip()


def _test_block(structure: Structure, row: int) -> Header | None:
    """`describe("title", …)` and its kin go by their titles."""
    if not re.match(r"(?:RSpec\.)?(?:describe|context|suite|it|test)(?:\.\w+)?[( ]\x01", structure.rows[row]):
        return None
    title = re.search(r"""(["'`])(.+?)\1""", structure.lines[row][:_WINDOW])
    return Header(title[2], "function") if title else None


def _assignment(structure: Structure, row: int, code: str, within: Kind | None) -> Header | None:
    """A function bound to a name anywhere, or a value outside functions."""
    typed = r"(?:[\w:.<>,\[\]?]+[\s*&]+)*" if structure.syntax.type_first else ""
    match = re.match(
        rf"{_MODIFIERS}(?P<declares>(?:const|let|var|val|static)\s+(?:mut\s+)?)?{typed}"
        rf"(?P<name>#?{_NAME}(?:\.{_NAME})*)(?:\[\w*\])*\s*(?P<rest>.*)",
        code,
    )
    if not match or re.match(rf"{_STATEMENT}(?!\s*[:=])", code):
        return None
    name = re.sub(r"^(?:module\.)?exports\.|^this\.|\.prototype\b", "", match["name"])
    bound = re.match(r"(?:[?!]?:(?:[^=]|=>)*?)?=(?![=>~])|:", match["rest"])
    if (
        bound
        and structure.syntax.braces
        and _is_function(structure, row, code, match.start("rest") + bound.end())
    ):
        return Header(name, "function")
    assigns = bound is not None and bound[0] != ":"
    declares = match["declares"] or (within == "class" and bound and match["rest"][1:].strip())
    if within in ("class", "namespace") and (assigns or declares):
        return Header(name, "value")
    return None


def _is_function(structure: Structure, row: int, code: str, column: int) -> bool:
    opening = _opening(structure, row)
    column += opening.find(code)
    value = re.match(
        rf"\s*(?:async\b\s*)?(?:(?P<sure>function\b|func\(|{_NAME}\s*=>)|(?:<[^(]*>\s*)?\()", opening[column:]
    )
    if not value or value["sure"]:
        return bool(value)
    closer = structure.closer_of.get(structure.start_of(row) + column + value.end() - 1)
    return closer is not None and bool(re.match(r"\s*=>|:", structure.code[closer + 1 : closer + 20]))
