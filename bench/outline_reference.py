"""What tree-sitter takes for the definitions of a file: the reference by which the outline is graded."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from pi_retype.source.outline.definition import is_file_directive


@dataclass(frozen=True)
class Reference:
    """A definition. Lines count from 1, and `start` takes in decorators and the comments that touch it."""

    name: str
    start: int
    end: int
    alone: bool
    """Whether its lines hold no other code."""
    required: bool
    """An outline must list functions, methods and types. It may list fields, constants and tests."""


@dataclass(frozen=True)
class Parsed:
    references: Sequence[Reference]
    misparsed: Sequence[range]
    """The lines of each outermost statement in which the parser met an error, and of Rust's macros."""


def _nodes(kinds: str, rest: str = "", field: str = "name") -> list[str]:
    return [f"({kind} {field}: (_) @name {rest})" for kind in kinds.split()]


_FUNCTION = "[(arrow_function) (function_expression) (generator_function)]"
_TEST = '(#match? @runner "^(RSpec.)?(describe|context|suite|it|test)")'
_SCRIPT_REQUIRED = [
    *_nodes("function_declaration generator_function_declaration method_definition class_declaration"),
    *_nodes("variable_declarator", f"value: {_FUNCTION}"),
    "(program (lexical_declaration (variable_declarator name: (identifier) @name) @required))",
    "(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @required))",
]
_SCRIPT_ALLOWED = [
    *_nodes("variable_declarator function_expression generator_function class"),
    *_nodes("assignment_expression", field="left"),
    *_nodes("pair", field="key"),
    f"(call_expression function: (_) @runner arguments: (arguments . (_) @name) {_TEST})",
]
_TYPESCRIPT = (
    [
        *_SCRIPT_REQUIRED,
        *_nodes("abstract_class_declaration interface_declaration enum_declaration type_alias_declaration"),
        *_nodes("public_field_definition", f"value: {_FUNCTION}"),
    ],
    [
        *_SCRIPT_ALLOWED,
        *_nodes("public_field_definition property_signature method_signature abstract_method_signature"),
        *_nodes("function_signature internal_module module enum_assignment"),
    ],
)
_C_REQUIRED = [
    *_nodes("function_definition", field="declarator"),
    *_nodes("struct_specifier union_specifier enum_specifier", "body: (_)"),
]
_C_ALLOWED = [
    *_nodes("preproc_def preproc_function_def enumerator"),
    *_nodes("type_definition declaration field_declaration", field="declarator"),
]
# For each grammar, the patterns of the definitions that an outline must list, and of those that it may.
_PATTERNS = {
    "python": (
        _nodes("function_definition class_definition"),
        _nodes("assignment type_alias_statement", field="left"),
    ),
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "javascript": (
        [*_SCRIPT_REQUIRED, *_nodes("field_definition", f"value: {_FUNCTION}", "property")],
        [*_SCRIPT_ALLOWED, *_nodes("field_definition", field="property")],
    ),
    "go": (
        _nodes("function_declaration method_declaration type_spec"),
        [
            *_nodes("type_alias const_spec var_spec method_elem field_declaration"),
            *_nodes("assignment_statement short_var_declaration", field="left"),
            *_nodes("keyed_element", field="key"),
        ],
    ),
    "rust": (
        _nodes("function_item function_signature_item struct_item enum_item union_item trait_item"),
        [
            *_nodes("mod_item type_item associated_type const_item static_item macro_definition"),
            *_nodes("field_declaration enum_variant"),
            *_nodes("impl_item", field="type"),
        ],
    ),
    "java": (
        [
            *_nodes("method_declaration constructor_declaration"),
            *_nodes("class_declaration interface_declaration enum_declaration record_declaration"),
        ],
        [
            *_nodes("annotation_type_declaration annotation_type_element_declaration enum_constant"),
            *_nodes("variable_declarator compact_constructor_declaration"),
        ],
    ),
    "c": (_C_REQUIRED, _C_ALLOWED),
    "cpp": (
        [*_C_REQUIRED, *_nodes("class_specifier", "body: (_)")],
        [
            *_C_ALLOWED,
            *_nodes("namespace_definition namespace_alias_definition alias_declaration concept_definition"),
        ],
    ),
    "ruby": (
        _nodes("method singleton_method class module"),
        [
            *_nodes("assignment", field="left"),
            f"(call method: (_) @runner arguments: (argument_list . (string) @name) {_TEST})",
        ],
    ),
}
_WRAPPERS = re.compile(
    r"(?:export|expression)_statement|(?:decorated|type)_definition|linkage_specification|declaration"
    r"|(?:lexical|variable|ambient|template|friend|field|constant|type|const|var)_declaration"
)
"""The nodes that make a whole statement of the definition inside them."""


@cache
def _grammar(name: str) -> tuple[Parser, Query]:
    module = import_module(f"tree_sitter_{'typescript' if name == 'tsx' else name}")
    language = Language((getattr(module, f"language_{name}", None) or module.language)())
    required, allowed = _PATTERNS[name]
    comments = "[(line_comment) (block_comment)]" if name in ("rust", "java") else "(comment)"
    patterns = [
        *(pattern if "@required" in pattern else f"{pattern} @required" for pattern in required),
        *(f"{pattern} @allowed" for pattern in allowed),
        f"{comments} @comment",
        *(["(macro_invocation) @macro (macro_rule) @macro"] if name == "rust" else []),
    ]
    return Parser(language), Query(language, "\n".join(patterns))


def parse(grammar: str, source: bytes) -> Parsed:
    parser, query = _grammar(grammar)
    root, lines = parser.parse(source).root_node, source.split(b"\n")
    matches = [captured for _, captured in QueryCursor(query).matches(root)]
    every_comment = [comment for captured in matches for comment in captured.get("comment", ())]
    comments = {_last_row(c): c for c in every_comment if _is_alone(c, c, lines)}
    runs_on_to = {c.start_point[0]: _last_row(c) for c in every_comment}
    found: dict[tuple[str, int], Reference] = {}
    for captured in sorted((m for m in matches if "name" in m), key=lambda m: "required" in m):
        node = (captured.get("required") or captured["allowed"])[0]
        whole, name = _statement(node), _name(captured["name"][0])
        first, last = _first_decorator(whole), _last_token(whole)
        start = _first_comment(first, comments, by_indentation=grammar in ("python", "ruby"))
        alone = _is_alone(first, last, lines) and not _declares_several(node)
        end = runs_on_to.get(_last_row(last), _last_row(last))
        # `typedef struct tag {…} name;` is one definition, which goes by its last name.
        required = "required" in captured
        if whole.type == "type_definition":
            required = node == whole and b"{" in (node.text or b"")
        found[name, node.id] = Reference(name, start + 1, end + 1, alone, required)
    broken = [root] if root.is_error else [node for node in root.children if node.has_error]
    broken += [node for captured in matches for node in captured.get("macro", ())]
    return Parsed(list(found.values()), [range(n.start_point[0] + 1, n.end_point[0] + 2) for n in broken])


def _statement(node: Node) -> Node:
    while parent := node.parent:
        if parent.type == "argument_list" and node.type.endswith("method") and parent.parent:
            return parent.parent  # Ruby's `private def`
        if not _WRAPPERS.fullmatch(parent.type) or any(child.type == "(" for child in parent.children):
            break
        node = parent
    return node


def _declares_several(node: Node) -> bool:
    statement = node.parent if node.type == "variable_declarator" and node.parent else node
    return statement.type.endswith(("declaration", "_spec")) and any(
        c.type == "," for c in statement.children
    )


def _first_decorator(node: Node) -> Node:
    above = node.prev_named_sibling
    while above and (above.type in ("decorator", "attribute_item") or above.type.endswith("comment")):
        node = node if above.type.endswith("comment") else above
        above = above.prev_named_sibling
    return node


def _first_comment(node: Node, comments: Mapping[int, Node], *, by_indentation: bool) -> int:
    row, column = node.start_point
    while comment := comments.get(row - 1):
        trails_the_block_above = by_indentation and comment.start_point[1] > column
        if trails_the_block_above or any(map(is_file_directive, _text(comment).split("\n"))):
            break
        row = comment.start_point[0]
    return row


def _last_token(node: Node) -> Node:
    """Python's grammar counts the comments after a block as part of it, and Ruby's leaves a heredoc out."""
    later = node.next_sibling
    while later and later.type in ("heredoc_body", "comment"):
        node, later = later if later.type == "heredoc_body" else node, later.next_sibling
    while not node.type.startswith(("raw_string", "preproc")) and (
        code := [c for c in node.children if c.type != "comment"]
    ):
        # In code without semicolons, one that opens a line only guards the bracket after it.
        guards = len(code) > 1 and code[-1].type == ";" and _opens_next_statement(node)
        node = code[-2] if guards else code[-1]
    return node


def _opens_next_statement(node: Node) -> bool:
    """Whether a statement's semicolon stands on a later row, directly before the next statement."""
    following, (*_, last, semicolon) = node.next_sibling, node.children
    following = following or (node.parent and node.parent.next_sibling)
    touches = following is not None and following.start_byte == semicolon.end_byte
    return touches and _last_row(last) < _last_row(semicolon)


def _last_row(node: Node) -> int:
    row, column = node.end_point
    return row - (column == 0)


def _is_alone(first: Node, last: Node, lines: Sequence[bytes]) -> bool:
    before = lines[first.start_point[0]][: first.start_point[1]]
    after = lines[last.end_point[0]][last.end_point[1] :] if last.end_point[1] else b""
    leads = re.fullmatch(rb"(?:\xef\xbb\xbf)?\s*(?:/\*.*\*/\s*)?", before)
    return bool(leads and re.match(rb"[\s;,]*(?:$|//|/\*|#)", after))


def _name(node: Node) -> str:
    """The last part of a name, without its scope, its type arguments or the rest of a C declarator."""
    if node.type in ("string", "template_string"):
        return _text(node)[1:-1]
    while node.named_children and node.type not in ("computed_property_name", "destructor_name", "setter"):
        if node.type == "function_declarator" and node.parent and node.parent.type == node.type:
            return _text(node)  # a macro makes the name
        if node.type.startswith("operator"):
            return _text(node).partition("(")[0] if node.type == "operator_cast" else _text(node)
        fields = ("declarator", "name", "property", "attribute", "field", "method", "type")
        inner = next(filter(None, map(node.child_by_field_name, fields)), None)
        node = inner or node.named_children[0 if node.type == "bounded_type" else -1]
    return _text(node).removeprefix("r#")


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
