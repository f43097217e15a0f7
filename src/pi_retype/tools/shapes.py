"""Infers the shape of a tool's results, and remembers it for the project. A shape holds no data."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pi_retype.tools import Tool
from pi_retype.tools.catalog import words

IsRecord = Callable[[Sequence[dict[str, Any]]], bool]
"""Whether objects at one place have field names as keys. Otherwise they are maps, whose keys are data."""

_SAMPLES = 200
_KEYS = 40
_DEPTH = 12
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}
_FIELD_NAME = re.compile(r"_*[A-Za-z][A-Za-z_]{0,39}\d?")
_COMMON_WORDS = """id name title text type kind key value url path status state message description content
    body count total page next cursor more item result data record row entries entry node edge list error"""


def _has_few_keys(objects: Sequence[dict[str, Any]]) -> bool:
    return len({key for each in objects for key in each}) <= _KEYS or _has_mixed_values(objects)


def _has_mixed_values(objects: Sequence[dict[str, Any]]) -> bool:
    return len({_TYPES.get(type(v), type(v)) for each in objects for v in each.values()} - {"null"}) > 1


def infer_schema(values: Sequence[Any], is_record: IsRecord = _has_few_keys, depth: int = _DEPTH) -> Any:
    """One JSON Schema for all of these values."""
    if not depth:
        return {}
    values = values[:: 1 + len(values) // _SAMPLES]
    options: list[dict[str, Any]] = []
    if (objects := [value for value in values if isinstance(value, dict)]) and is_record(objects):
        keys = dict.fromkeys(key for each in objects for key in each)
        fields = {
            key: infer_schema([each[key] for each in objects if key in each], is_record, depth - 1)
            for key in keys
        }
        required = [key for key in keys if all(key in each for each in objects)]
        options.append({"properties": fields, "required": required})
    elif objects:
        items = [item for each in objects for item in each.values()]
        options.append({"type": "object", "additionalProperties": infer_schema(items, is_record, depth - 1)})
    if lists := [value for value in values if isinstance(value, list)]:
        items = [item for each in lists for item in each]
        options.append({"items": infer_schema(items, is_record, depth - 1) if items else []})
    kinds = dict.fromkeys(_TYPES[type(value)] for value in values if type(value) in _TYPES)
    return {"anyOf": options + [{"type": kind} for kind in kinds]}


class LearnedShapes:
    """Stands in for the output schemas that a project's tools do not declare."""

    def __init__(self, folder: Path, project: Path) -> None:
        self._folder = folder
        self._project = project

    def learn(self, tool: Tool, values: Sequence[Any]) -> None:
        """Keeps the fuller of the old shape and the new: an empty list tells nothing of its items."""
        vocabulary = words(f"{_COMMON_WORDS} {tool.name} {tool.description} {tool.parameters}")

        def is_record(objects: Sequence[dict[str, Any]]) -> bool:
            """A user's name can look like a field's, so keys are kept only if some are known words."""
            keys = {key for each in objects for key in each}
            if len(keys) > _KEYS or not all(map(_FIELD_NAME.fullmatch, keys)):
                return False
            known = sum(bool(words(key) & vocabulary) for key in keys)
            return known == len(keys) or (known > 0 and _has_mixed_values(objects))

        text = json.dumps(infer_schema(values, is_record))
        if len(text) > len(json.dumps(self.completed(tool).output_schema)):
            with contextlib.suppress(OSError):  # a full disk must not fail the stage
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                self._file(tool).write_text(text)

    def completed(self, tool: Tool) -> Tool:
        """The tool, with the shape that was learned if it declares none."""
        with contextlib.suppress(OSError, ValueError):
            schema = tool.output_schema or json.loads(self._file(tool).read_bytes())
            return replace(tool, output_schema=schema)
        return tool

    def _file(self, tool: Tool) -> Path:
        """The file that holds a tool's learned shape. A changed declaration gets a new file."""
        identity = json.dumps([str(self._project), tool.name, tool.description, tool.parameters])
        return self._folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"
