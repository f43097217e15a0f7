"""Keeps a file valid after lines have gone: a last comma in JSON, an empty block in Python, shell or YAML."""

import re
from collections.abc import Iterator, Set
from itertools import groupby

from pi_retype.edits.planning.code import language, masked_lines
from pi_retype.edits.planning.keys import is_item
from pi_retype.edits.planning.splicing import Splice, line_splice
from pi_retype.source.file import SourceFile

_OPENS_SHELL_BLOCK = re.compile(r"(?:^|[\s;])(?:then|else|do|[{(])$")
_CLOSES_SHELL_BLOCK = re.compile(r"\s*(?:(?:fi|else|elif|done)\b|[})])")


def repairs(file: SourceFile, gone: Set[int]) -> Iterator[Splice]:
    code = ["", *(line.rstrip() for line in masked_lines(file))]
    filled = [number for number, line in enumerate(code) if line]
    runs = [list(numbers) for _, numbers in groupby(filled, gone.__contains__)]
    for above, removed, below in zip(runs, runs[1:], [*runs[2:], [0]], strict=False):
        if removed[0] not in gone:
            continue
        header, following = above[-1], below[0]
        end = file.offsets[header - 1] + len(code[header])
        if language(file) in ("json", "json5"):
            is_last = code[following].lstrip().startswith(("]", "}")) and not code[removed[-1]].endswith(",")
            if is_last and code[header].endswith(","):
                yield Splice(end - 1, end)
        elif language(file) == "yaml" and code[header].endswith(":"):
            # Without a value, the key would be null.
            key = next((d for d in reversed(file.definitions) if d.line == header), None)
            if key and key.end <= removed[-1] and (members := file.members(key)):
                yield Splice(end, end, " []" if is_item(file, members[0]) else " {}")
        elif language(file) == "python" and code[header].endswith(":"):
            indent = file.indent(removed[0])
            is_emptied = not following or len(file.indent(following)) < len(indent)
            above_text = "".join(code[: header + 1])
            is_in_brackets = sum(map(above_text.count, "([{")) > sum(map(above_text.count, ")]}"))
            if is_emptied and not is_in_brackets:
                yield line_splice(file, removed[0], removed[0], [f"{indent}pass"])
        elif language(file) == "shell" and _OPENS_SHELL_BLOCK.search(code[header]):
            is_emptied = bool(_CLOSES_SHELL_BLOCK.match(code[following]))
            if is_emptied:
                yield line_splice(file, removed[0], removed[0], [f"{file.indent(removed[0])}:"])
