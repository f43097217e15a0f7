"""Shows a stage that tripped over a tool's result what shape that result has."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pi_retype.languages import Language
from pi_retype.runs.run import Run
from pi_retype.tools import STANDARD_TOOLS
from pi_retype.tools.notation import Notation

_TRIPPED = re.compile(r"(Type|Key|Attribute|Index|JSONDecode)Error|SyntaxError: .*JSON")
_TOOLS = 3
_SAMPLES = 200
_KEYS = 40
_DEPTH = 12
_SHAPE_CHARS = 600
_TEXT_CHARS = 100
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", type(None): "null"}


def shape_of(values: Sequence[Any], language: Language) -> str:
    """One shape for all of these JSON values, such as `{items: [{id, price: number}], next: null}`."""
    return Notation(language, _SHAPE_CHARS).shape(_schema(values, _DEPTH))


def explain_shapes(run: Run) -> Iterator[str]:
    """A line for each of the last few tools whose results the failed code may have misread."""
    if not any(_TRIPPED.match(failure.message) for failure in run.outcome.failures):
        return
    results: dict[str, list[Any]] = {}
    for call in reversed(run.calls):
        is_built_in = call.name in STANDARD_TOOLS or call.name.startswith("src.")
        if call.result and not call.inner and (not is_built_in or (call.result.data and "data" in run.code)):
            results.setdefault(call.name, []).append(call.result)
    for name, given in list(results.items())[:_TOOLS]:
        if any(result.data is not None for result in given):
            yield f"{name} gave .data: {shape_of([result.data for result in given], run.language)}"
        else:
            text = given[0].text
            start = json.dumps(text[:_TEXT_CHARS] + "…" * (len(text) > _TEXT_CHARS), ensure_ascii=False)
            yield f"{name} gave no .data, only .text: {start}"


def _schema(values: Sequence[Any], depth: int) -> dict[str, Any]:
    if not depth:
        return {}
    values = values[:: 1 + len(values) // _SAMPLES]
    options: list[dict[str, Any]] = []
    if objects := [value for value in values if isinstance(value, dict)]:
        keys = dict.fromkeys(key for each in objects for key in each)
        if len(keys) > _KEYS and len({type(item) for each in objects for item in each.values()}) == 1:
            items = [item for each in objects for item in each.values()]
            options.append({"type": "object", "additionalProperties": _schema(items, depth - 1)})
        else:
            fields = {key: _schema([each[key] for each in objects if key in each], depth - 1) for key in keys}
            required = [key for key in keys if all(key in each for each in objects)]
            options.append({"properties": fields, "required": required})
    if lists := [value for value in values if isinstance(value, list)]:
        items = [item for each in lists for item in each]
        options.append({"items": _schema(items, depth - 1) if items else []})
    options += [{"type": _TYPES[kind]} for kind in dict.fromkeys(map(type, values)) if kind in _TYPES]
    return {"anyOf": options}
