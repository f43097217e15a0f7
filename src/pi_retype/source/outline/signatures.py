"""Recognises a function that no keyword announces, as in C, in Java and in a JavaScript class."""

import re

from pi_retype.source.outline.definition import Kind
from pi_retype.source.outline.extent import last_row, starts_member
from pi_retype.source.outline.structure import Structure
from pi_retype.source.outline.syntax import C

WINDOW = 400
"""How much of a row is looked at. It bounds what any pattern for a header can cost."""
GENERICS = r"<(?:[^<>]|(?<=[=-])>|<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>)*(?<![=-])>"
_UP_TO_PARENTHESIS = rf"(?>(?:operator\s*(?:\(\)|[^\w\s(]+)|{GENERICS}|[^(){{}};=\x01\n])*)(?:\n\s*)?\("
_STATEMENT = r"(?:if|else|for|foreach|while|do|switch|case|try|return|throw|new|await|yield|co_\w+)\b"
_RESERVED = "if|for|foreach|while|switch|function|async|super|sizeof|constexpr"
_STATEMENT_NAMES = {"catch", "with", "using", "lock", "synchronized", "try", "return", "await", "throw"}
_DECORATIONS = {"__attribute__", "__declspec", "decltype", "alignas"}


def bare_function(structure: Structure, row: int, start: int, within: Kind | None) -> str | None:
    """The name in `name(…) {`, or in a class's `name(…);`, if the code from an offset on is that."""
    type_first = structure.syntax.type_first
    if structure.syntax is C and within == "function":
        return None
    name, prefix, after = _signature(structure, start)
    if not name or not starts_member(structure, row, assigned=False):
        return None
    if re.fullmatch(_RESERVED, name) and not (
        within == "class" and structure.syntax.exact and not type_first
    ):
        return None
    if prefix.endswith((".", "->", ",", "@", "!", "|", "?", ":")) or (type_first and name[0] == "["):
        return None
    if within == "class" and not type_first:
        return name if ":" not in prefix and (name != "new" or prefix) else None
    is_method = prefix in ("async", "get", "set") or (prefix and within == "class")
    is_method = is_method or structure.rows[row - 1].endswith(",")
    if re.match(_STATEMENT, prefix) or (name in _STATEMENT_NAMES and not is_method):
        return None
    if (within == "class" and prefix) or re.match(r"[\w\s]*= (?:default|delete);", after):
        return name
    if not re.match(r"\s*(?:[{:]|->|[A-Za-z_&\[])" if type_first else r"\s*\{|:", after):
        return None
    if type_first and re.match(r"[\w\s\[\]]*=", after):  # a variable whose type a macro makes
        return None
    last = structure.rows[last_row(structure, row, block=True)[0]]
    return name if last.endswith(("}", "};") if type_first else ("}", "};", "},")) else None


def _signature(structure: Structure, start: int) -> tuple[str, str, str]:
    """The name before the parameters, what precedes the name, and what follows the parameters."""
    code = structure.code[start : start + WINDOW]
    for _ in range(3):  # the first parentheses may belong to an attribute or to a macro for the return type
        head = re.match(_UP_TO_PARENTHESIS, code)
        closer = structure.closer_of.get(start + head.end() - 1) if head else None
        if not head or closer is None:
            break
        name, prefix = _split_name(head[0][:-1])
        after = structure.code[closer + 1 : closer + WINDOW]
        if not structure.syntax.type_first:
            return name, prefix, after
        if re.match(r"\s*[*&^]", code[head.end() :]) or prefix.count("[") > prefix.count("]"):
            break  # a pointer to a function, or the size of an array
        if name.isupper() and (parameters_end := structure.closer_of.get(closer + 1)):  # `PREFIXED(name)(…)`
            name += structure.code[start + head.end() - 1 : closer + 1]
            return name, prefix, structure.code[parameters_end + 1 : parameters_end + WINDOW]
        is_annotation = prefix.endswith("@")
        if not (
            name in _DECORATIONS or is_annotation or (name.isupper() and re.match(r"[ *]+\w[\w *]*\(", after))
        ):
            return name, prefix, after
        code, start = after.partition("\n")[0], closer + 1
    return "", "", ""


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
