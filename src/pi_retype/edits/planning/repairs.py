"""Keeps a file valid after lines have gone: a last comma in JSON, an empty block in Python, shell or YAML."""

import re
from collections.abc import Iterator, Set
from itertools import groupby

from pi_retype.edits.planning.keys import is_item
from pi_retype.edits.planning.splicing import Splice, with_ending
from pi_retype.source.file import SourceFile


def repairs(file: SourceFile, gone: Set[int]) -> Iterator[Splice]:
    code = ["", *file.code]
    filled = [number for number, line in enumerate(code) if line]
    runs = [list(numbers) for _, numbers in groupby(filled, gone.__contains__)]
    for above, removed, below in zip(runs, runs[1:], [*runs[2:], [0]], strict=False):
        if removed[0] not in gone:
            continue
        header, following = above[-1], below[0]
        if file.language in ("json", "json5"):
            is_last = code[following].lstrip().startswith(("]", "}")) and not code[removed[-1]].endswith(",")
            if is_last and code[header].endswith(","):
                yield with_ending(file, header, "")
        elif file.language == "yaml" and code[header].endswith(":"):
            # Without a value, the key would be null.
            key = next((d for d in reversed(file.definitions) if d.line == header), None)
            if key and key.end <= removed[-1] and (members := file.members(key)):
                yield with_ending(file, header, " []" if is_item(file, members[0]) else " {}")
        elif file.language == "python" and code[header].endswith(":"):
            indent = file.indent(removed[0])
            is_emptied = not following or len(file.indent(following)) < len(indent)
            above_text = "".join(code[: header + 1])
            is_in_brackets = sum(map(above_text.count, "([{")) > sum(map(above_text.count, ")]}"))
            if is_emptied and not is_in_brackets:
                yield Splice(removed[0], removed[0], [f"{indent}pass"])
        elif file.language == "shell" and _is_empty_shell_block(code[header], code[following]):
            yield Splice(removed[0], removed[0], [f"{file.indent(removed[0])}:"])


def _is_empty_shell_block(upper: str, lower: str) -> bool:
    opens = re.search(r"(?:^|[\s;])(?:then|else|do|[{(])$", upper)
    return bool(opens and re.match(r"\s*(?:(?:fi|else|elif|done)\b|[})])", lower))
