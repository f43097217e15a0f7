"""Tells the model the shape of a tool's result, after its stage has failed by misreading that result."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pi_retype.limits import clip
from pi_retype.runs.run import Run
from pi_retype.tools import STANDARD_TOOLS
from pi_retype.tools.notation import Notation
from pi_retype.tools.shapes import infer_schema

_TRIPPED = re.compile(r"(Type|Key|Attribute|Index|JSONDecode)Error|SyntaxError: .*JSON")
_TOOLS = 3
_SHAPE_CHARS = 600
_TEXT_CHARS = 100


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
            schema = infer_schema([result.data for result in given])
            yield f"{name} gave .data: {Notation(run.language, _SHAPE_CHARS).shape(schema)}"
        else:
            start = json.dumps(clip(given[0].text, _TEXT_CHARS), ensure_ascii=False)
            yield f"{name} gave no .data, only .text: {start}"
