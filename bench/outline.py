"""Grades the outline against tree-sitter on published source.

Run `python -m bench.outline`; add a language's name to list its disagreements.
"""

import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from pi_retype.source.file import SourceFile

ROOT = Path(__file__).parent.parent
PYTHON = Path(sysconfig.get_path("purelib"))
NODE = ROOT / "node_modules"
CORPUS = ROOT / ".tools/corpus"


@dataclass(frozen=True)
class Subject:
    """A language, the tree-sitter nodes that count as its definitions, and the folders to grade it on."""

    suffixes: Sequence[str]
    nodes: Sequence[str]
    tuned_on: Sequence[Path]
    held_out: Sequence[Path]


def _named(kinds: str, rest: str = "") -> list[str]:
    return [f"({kind} name: (_) @name {rest})" for kind in kinds.split()]


_C_NODES = [
    "(function_definition declarator: (_) @name)",
    *_named("struct_specifier union_specifier enum_specifier", "body: (_)"),
]
SUBJECTS = {
    "python": Subject(
        [".py"],
        _named("function_definition class_definition"),
        [PYTHON / "_pytest", PYTHON / "rich", PYTHON / "pydantic"],
        [PYTHON / "matplotlib", PYTHON / "hypothesis"],
    ),
    "typescript": Subject(
        [".ts"],
        [
            *_named("function_declaration generator_function_declaration method_definition"),
            *_named("class_declaration abstract_class_declaration interface_declaration enum_declaration"),
            *_named(
                "variable_declarator public_field_definition",
                "value: [(arrow_function) (function_expression)]",
            ),
        ],
        [NODE / "openai/src", NODE / "zod/src"],
        [NODE / "ajv/lib", NODE / "@earendil-works/pi-coding-agent/examples", NODE / "lovely-mermaid"],
    ),
    "go": Subject(
        [".go"],
        _named("function_declaration method_declaration type_spec"),
        [CORPUS / "go/net", CORPUS / "go/go", CORPUS / "go/text"],
        [CORPUS / "go/cmd/vendor/github.com", CORPUS / "go/cmd/vendor/golang.org/x/tools"],
    ),
    "rust": Subject(
        [".rs"],
        _named("function_item function_signature_item struct_item enum_item union_item trait_item"),
        [CORPUS / "rust-src/alloc", CORPUS / "rust-src/std"],
        [
            CORPUS / f"rust-src/{crate}"
            for crate in ("backtrace", "compiler-builtins", "portable-simd", "test")
        ],
    ),
    "java": Subject(
        [".java"],
        [
            *_named("method_declaration constructor_declaration"),
            *_named("class_declaration interface_declaration enum_declaration record_declaration"),
        ],
        [CORPUS / "react-native"],
        [CORPUS / "cordova-android"],
    ),
    "c": Subject([".c"], _C_NODES, [PYTHON / "mypyc"], [PYTHON / "numpy"]),
    "cpp": Subject(
        [".cpp", ".h"],
        [*_C_NODES, *_named("class_specifier", "body: (_)")],
        [CORPUS / "react-native"],
        [ROOT / ".tools/conda/include/node/cppgc", ROOT / ".tools/conda/include/unicode"],
    ),
    "ruby": Subject(
        [".rb"],
        _named("method singleton_method class module"),
        [CORPUS / "ruby/rubygems", CORPUS / "ruby/net"],
        [CORPUS / "ruby/bundler", CORPUS / "react-native"],
    ),
}


@dataclass(frozen=True)
class Grade:
    definitions: int
    misses: Sequence[str]

    @property
    def agreement(self) -> float:
        return 1 - len(self.misses) / self.definitions


def grade(language: str, *, held_out: bool = False, every: int = 1) -> Grade:
    """How many of tree-sitter's definitions have the same name and last line in the outline.

    Definitions that tree-sitter cannot parse are left out, since it gives no reference for them.
    """
    subject = SUBJECTS[language]
    grammar = import_module(f"tree_sitter_{language}")
    parsed = Language(grammar.language_typescript() if language == "typescript" else grammar.language())
    query = Query(parsed, "\n".join(f"{node} @definition" for node in subject.nodes))
    folders = subject.held_out if held_out else subject.tuned_on
    paths = sorted(
        path for folder in folders for path in folder.rglob("*") if path.suffix in subject.suffixes
    )
    total, misses = 0, []
    for path in paths[::every]:
        source = path.read_bytes()
        root = Parser(parsed).parse(source).root_node
        ours = {(d.name, d.end) for d in SourceFile(path.name, source.decode(errors="replace")).definitions}
        for _, captured in QueryCursor(query).matches(root):
            node = captured["definition"][0]
            if _is_misparsed(node):
                continue
            name, end = _name(captured["name"][0]), _last_line(node)
            total += 1
            if (name, end) not in ours:
                misses.append(f"{path}:{node.start_point[0] + 1}-{end} {name}")
    return Grade(total, misses)


def _is_misparsed(node: Node) -> bool:
    """An error in the node, or in a block around it, means that the parser was guessing."""
    while node.parent and node.parent.parent:
        node = node.parent
    return node.has_error or bool(node.parent and node.parent.is_error)


def _name(node: Node) -> str:
    """The name inside a C declarator, without its scope."""
    while node.type.endswith("declarator") or node.type in ("qualified_identifier", "scope_resolution"):
        node = (
            node.child_by_field_name("declarator")
            or node.child_by_field_name("name")
            or node.named_children[-1]
        )
    if node.type in ("template_type", "template_function"):
        node = node.named_children[0]
    return (node.text or b"").decode()


def _last_line(node: Node) -> int:
    """The last line with code: Python's grammar counts the comments after a block as part of it."""
    while code := [child for child in node.children if child.type != "comment"]:
        node = code[-1]
    return node.end_point[0] + 1


def main(arguments: Sequence[str]) -> None:
    if arguments:
        print("\n".join(grade(arguments[0]).misses))
        return
    print("| Language | Source tuned on | Held-out source |\n|---|---|---|")
    for language in SUBJECTS:
        grades = (grade(language), grade(language, held_out=True))
        print(f"| {language} | {' | '.join(f'{g.agreement:.2%} of {g.definitions:,}' for g in grades)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
