"""Parses a stage with tree-sitter. Only a stage that some check has flagged gets here."""

from typing import TYPE_CHECKING

from pi_retype.packages import load

if TYPE_CHECKING:
    from tree_sitter import Node

_GRAMMAR_FUNCTIONS = {"typescript": "language_typescript", "python": "language"}


def nodes_of(source: bytes, language: str) -> list["Node"]:
    """All named nodes, the root first. Raises `packages.Unavailable`."""
    tree_sitter = load("tree_sitter")
    grammar = getattr(load(f"tree_sitter_{language}"), _GRAMMAR_FUNCTIONS[language])()
    nodes = [tree_sitter.Parser(tree_sitter.Language(grammar)).parse(source).root_node]
    for node in nodes:  # the list grows as it is read
        nodes += node.named_children
    return nodes
