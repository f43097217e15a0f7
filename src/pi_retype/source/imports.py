"""Finds a file's unused imports, in Python, TypeScript, JavaScript, Go and Java. If unsure, it keeps one."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from pi_retype.source.outline.grammars import grammar_of
from pi_retype.source.outline.parsing import Parsed, try_parse
from pi_retype.source.uses import Occurrence, occurrences

if TYPE_CHECKING:
    from tree_sitter import Node

_LANGUAGES = ("python", "typescript", "tsx", "javascript", "go", "java")
_STATEMENTS = ("import_statement", "import_from_statement", "import_declaration")
_LISTS = ("import_clause", "named_imports", "import_spec_list")
_NAMING = ("_definition", "_declaration", "keyword_argument")
"""The ends of the types of nodes that give something a name, and so do not use an import of that name."""
_MEMBERS = ("property_identifier", "private_property_identifier")
_DOC_TAG = re.compile(rb"(?:@(?:see|throws|exception|jsx\w*)|type:)\s.*\Z")
_QUOTED_TYPE = re.compile(rb"(?!.*\w \w)[\w\s.|]+|[\w\s.|]*\w\[.*\][\w\s.|]*", re.DOTALL)
_DOCTEST = re.compile(rb"(?:>>>|\n\s*\.\.\.) .*\Z")
_KEPT_ON_PURPOSE = re.compile(rb"#.*(?:F401|unused-import)")


class Import(NamedTuple):
    name: str
    """The name that the import binds. Empty if it binds none, as with a wildcard."""
    node: "Node"
    statement: "Node"


def parse_importer(path: str, text: str) -> Parsed | None:
    grammar = grammar_of(path, text)
    return try_parse(path, text) if grammar and grammar.name in _LANGUAGES else None


def imports_of(parsed: Parsed) -> list[Import]:
    found = []
    for keyword in occurrences(parsed, ["import"]):
        if (statement := keyword.node.parent) and statement.type in _STATEMENTS and not statement.has_error:
            found += [Import(_bound_name(parsed, node), node, statement) for node in _items(statement)]
    return found


def _items(node: "Node") -> Iterator["Node"]:
    if node.type == "import_declaration" and not node.named_children[-1].type.startswith("import_spec"):
        yield node  # Java has one name in a statement
    elif listed := node.children_by_field_name("name"):  # Python
        yield from listed
    else:
        for child in node.named_children:
            if child.type in _LISTS:
                yield from _items(child)
            elif child.type in ("identifier", "import_specifier", "namespace_import", "import_spec"):
                yield child


def _bound_name(parsed: Parsed, node: "Node") -> str:
    text = parsed.text_of(node)
    if node.type == "dotted_name":
        return text.partition(".")[0]
    if node.type == "import_spec":  # Go: if the name is guessed wrong, the import is simply kept
        name = re.match(r"(\w+)\s", text) or re.match(r'"(?:.*?/)??(\w+)(?:[./]v\d+)?"', text)
    else:
        is_reexport = parsed.grammar.name == "python" and re.fullmatch(r"(\w+) as \1", text)
        name = None if is_reexport else re.search(r"([\w$]+)[\s;]*$", text)
    return name[1] if name else ""


def unused_names(parsed: Parsed) -> set[str]:
    for_effect = ("", "_", "C") if parsed.grammar.name == "go" else ("",)
    imports = [each for each in imports_of(parsed) if each.name not in for_effect]
    kept = {each.name for each in imports if _is_kept_on_purpose(parsed, each.statement)}
    unused = {each.name for each in imports} - kept
    starts = [each.statement.start_byte for each in imports]
    for use in occurrences(parsed, unused.copy()) if unused else ():
        index = bisect_right(starts, use.offset) - 1
        is_in_import = index >= 0 and use.offset < imports[index].statement.end_byte
        if use.name in unused and not is_in_import and _needs_import(parsed, use):
            unused.remove(use.name)
    if parsed.grammar.name in ("tsx", "javascript") and re.search(rb"/>|</", parsed.source):
        unused -= {"React", "h"}  # JSX may compile to calls of these
    return unused


def _is_kept_on_purpose(parsed: Parsed, statement: "Node") -> bool:
    end = parsed.source.find(b"\n", statement.end_byte)
    return bool(_KEPT_ON_PURPOSE.search(parsed.source[statement.start_byte : end if end > 0 else None]))


def _needs_import(parsed: Parsed, use: Occurrence) -> bool:
    language, source, node = parsed.grammar.name, parsed.source, use.node
    before = source[max(use.offset - 200, 0) : use.offset]
    if language == "go" and not (use.kind == "code" and source.startswith(b".", node.end_byte)):
        return False  # a package's name stands only before a dot
    if use.kind == "comment":
        in_node = source[node.start_byte : use.offset]
        return in_node.count(b"{") > in_node.count(b"}") or bool(_DOC_TAG.search(before[-len(in_node) :]))
    if use.kind == "string":
        if language != "python":
            return False
        string, line = node.parent, source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
        is_key = string and string.parent and string == string.parent.child_by_field_name("key")
        may_be_type = _QUOTED_TYPE.fullmatch(source, *node.byte_range) or before.endswith((b"['", b'["'))
        is_code = may_be_type or b"__all__" in line or _DOCTEST.search(before)
        return bool(is_code) and not is_key
    parent = node.parent
    if parent and parent.type.endswith(_NAMING) and node == parent.child_by_field_name("name"):
        return False
    return node.type not in _MEMBERS and (not before.endswith(b".") or before.endswith(b"..."))


def left_unused(path: str, before: str, after: str) -> list[str]:
    """The imported names that `before` used and `after` does not."""
    new = parse_importer(path, after) if "import" in after else None
    unused = unused_names(new) if new else set()
    if not unused or not (old := parse_importer(path, before)):
        return []
    return sorted(unused & ({each.name for each in imports_of(old)} - unused_names(old)))
