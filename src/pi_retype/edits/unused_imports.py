"""Finds the imports that a run has left unused, and plans `src.pruneImports`."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.targets import check_exact
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import Change
from pi_retype.source.file import BOM, CallTool, read
from pi_retype.source.find.hits import grep, read_files
from pi_retype.source.find.query import SearchQuery
from pi_retype.source.imports import Import, imports_of, left_unused, parse_importer, unused_names
from pi_retype.source.outline.parsing import why_unparsed
from pi_retype.source.outline.syntax_check import new_syntax_error
from pi_retype.tools import ToolError

_NEXT_LINE_DIRECTIVE = re.compile(
    rb"(?m)^[ \t]*// *(?:@ts-expect-error|eslint-disable-next-line|(?:@ts|biome)-ignore)(?!\S).*\n\Z"
)


def imports_left_unused(changes: Sequence[Change]) -> dict[str, list[str]]:
    """By path, the imported names that a file used before its change and does not use after it."""
    readable = (change for change in changes if change.exact and not change.private)
    found = {c.path: left_unused(c.path, c.before, c.after) for c in readable if c.before and c.after}
    return {path: names for path, names in found.items() if names}


def describe(imports: Mapping[str, Sequence[str]]) -> str:
    return name_files([f"{path} ({', '.join(names)})" for path, names in imports.items()], most=20)


async def plan_prune(call: CallTool, wanted: Mapping[str, set[str]]) -> Plan:
    """Removes those of the imported names that are still unused."""
    if reason := why_unparsed("any.py", ""):
        raise ToolError(reason)
    changes, removed, kept = [], {}, {}
    for path, names in wanted.items():
        try:
            file = await read(call, path)
        except ToolError as error:
            if error.kind == "missing":
                continue
            raise
        check_exact(file)
        if path.endswith((".py", ".pyi")) and (exports := await _exports(call, PurePosixPath(path), names)):
            kept[path] = sorted(exports)
        text, gone = await asyncio.to_thread(_pruned, path, file.text, names.difference(kept.get(path, ())))
        if gone:
            changes.append(Change(path, file.text, text))
            removed[path] = gone
    summary = f"Removed imports: {describe(removed)}" if removed else "No import to remove."
    if kept:
        summary += f"\nKept, since other files may get them from there: {describe(kept)}"
    return Plan(tuple(changes), summary, [{"path": path, "names": names} for path, names in removed.items()])


async def _exports(call: CallTool, file: PurePosixPath, names: set[str]) -> set[str]:
    """Those of the names that the project's code or docs get through a Python module or package."""
    is_package = file.stem == "__init__"
    module = re.escape(file.parent.name if is_package else file.stem)
    dotted = rf"\b{module}[.:]({'|'.join(names)})\b"  # an entry point has a colon
    relative = r"|\.+" if is_package else ""
    importing = rf"from\s+(?:[\w.]*\b{module}{relative})\s+import\b"
    renaming = rf"\b{module}\s+as\s+(\w+)"
    found = await grep(call, SearchQuery(f"{dotted}|{importing}|{renaming}", ["."])) if module else None
    if not found or found.truncated:  # the search may have missed users of the module
        return names
    texts = {path: "\n".join(hits.values()) for path, hits in found.lines.items()}
    goes_on = (path for path, text in texts.items() if re.search(rf"{importing}.*[(*\\]|{renaming}", text))
    texts |= {path: whole.text for path, whole in (await read_files(call, goes_on)).items() if whole.text}
    used: set[str] = set()
    for text in texts.values():
        used.update(re.findall(dotted, text))
        for listed in re.findall(rf"{importing}\s*(\([^)]*|(?:.*\\\r?\n)*.*)", text):
            used.update(re.findall(r"\w+", text if "*" in listed else listed))
        for alias in re.findall(renaming, text):
            used.update(re.findall(rf"\b{alias}\.(\w+)", text))
    return names & used


def _pruned(path: str, text: str, names: set[str]) -> tuple[str, list[str]]:
    parsed, gone = parse_importer(path, text), []
    for name in sorted(names & unused_names(parsed)) if parsed else ():
        if (shorter := _without(path, text, name)) != text:
            text = shorter
            gone.append(name)
    return text, gone


def _without(path: str, text: str, name: str) -> str:
    """The text without the imports of a name, except any whose removal would break the syntax."""
    bom, text = text[:1] if text.startswith(BOM) else "", text.removeprefix(BOM)
    while parsed := parse_importer(path, text):
        imports = imports_of(parsed)
        choices = (_cut(parsed.source, each, imports).decode() for each in imports if each.name == name)
        pruned = next((each for each in choices if not new_syntax_error(path, text, each)), None)
        if pruned is None:
            break
        text = pruned
    return bom + text


def _cut(source: bytes, unused: Import, imports: Sequence[Import]) -> bytes:
    """Takes out the largest node that holds no other import, with its comma, or with its lines."""
    node, others = unused.node, [each.node.start_byte for each in imports if each is not unused]
    while node != unused.statement and (parent := node.parent):
        if any(parent.start_byte <= start < parent.end_byte for start in others):
            break
        node = parent
    before, after = source[: node.start_byte], source[node.end_byte :]
    if comma := re.match(rb"\s*[,;][ \t]*", after):
        after = after[comma.end() :]
    elif node.prev_sibling and node.prev_sibling.type == ",":
        before = source[: node.prev_sibling.start_byte] + source[node.prev_sibling.end_byte : node.start_byte]
        before = before if before.rstrip(b" \t").endswith(b"\n") else before.rstrip(b" \t")

    above = before.rstrip(b" \t")
    rest = re.match(rb"[ \t]*(?:(?:#|//).*)?\r?(?:\n|\Z)", after)
    if not rest:
        return before + after
    if above and not above.endswith(b"\n"):  # the line keeps other code
        return above + (b"  " if rest[0].strip() and comma else b"") + after
    above, below = _NEXT_LINE_DIRECTIVE.sub(b"", above), after[rest.end() :]
    # If the import was a group of its own, one of the gaps around it goes too.
    if not above or above.rstrip(b"\r\n").endswith(b"("):
        below = below.lstrip(b"\r\n")
    elif above.endswith((b"\n\n", b"\n\r\n")) and re.match(rb"\r?\n|\)|\Z", below):
        above = above.removesuffix(b"\n").removesuffix(b"\r")
    return above + below
