"""A file's outline: its definitions, sections or keys, in order, with their line ranges."""

import re
from dataclasses import replace

from pi_retype.source.outline.captures import definitions
from pi_retype.source.outline.definition import Definition, DefinitionKind, span
from pi_retype.source.outline.parsing import try_parse
from pi_retype.source.outline.sections import captured_headings, plain_headings, sections

__all__ = ["Definition", "DefinitionKind", "outline", "span"]


def outline(path: str, text: str) -> list[Definition]:
    """The definitions in a text, each before those inside it. The path only tells the language.

    It is empty if the language has no grammar, or if the grammar is not installed.
    """
    parsed = try_parse(path, text)
    headings = captured_headings(parsed) if parsed else plain_headings(path, text)
    found = definitions(parsed) if parsed and not headings else sections(headings, text)
    # A lone carriage return ends a line for the language, but not for the tools.
    return [replace(each, certain=False) for each in found] if re.search(r"\r[^\r\n]", text) else found
