"""Finds tools by name or by topic, and writes their signatures."""

import difflib
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pi_retype.languages import Language
from pi_retype.toolboxes import STANDARD_TOOLS, Tool, ToolError

_SEARCH_RESULTS = 5
_SIGNATURE_DEPTH = 3
_ENUM_VALUES = 12
_LISTED_NAMES = 40


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.removeprefix("mcp__").removeprefix("mcp.").lower())


def resolve(name: str, tools: Sequence[Tool], language: Language) -> Tool:
    """The tool of exactly that name, or else the only one whose name differs just in spelling."""
    alike = [tool for tool in tools if tool.name == name]
    alike = alike or [tool for tool in tools if _spelling(tool.name) == _spelling(name)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise ToolError(f"{name} could be {' or '.join(tool.name for tool in alike)}. Use the exact name.")
    if name in STANDARD_TOOLS:
        raise ToolError(f"The {name} tool is switched off here.")
    if len(family := [tool.name for tool in tools if tool.name.startswith(f"{name.rstrip('_*.')}_")]) > 1:
        more = f", +{len(family) - _LISTED_NAMES} more" if len(family) > _LISTED_NAMES else ""
        raise ToolError(f"No tool is named {name}. There are: {', '.join(family[:_LISTED_NAMES])}{more}")
    by_spelling = {_spelling(tool.name): tool for tool in tools}
    near = [known for known in by_spelling if known.endswith(_spelling(name))][:3]
    near = near or difflib.get_close_matches(_spelling(name), by_spelling, n=3)
    if not near:
        raise ToolError(f"No tool is named {name}. {language.spell('searchTools')}(query) finds tools.")
    nearest = ", ".join(signature(by_spelling[known], language) for known in near)
    raise ToolError(f"No tool is named {name}. Nearest: {nearest}")


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[^\W_a-z]+", text)}


def search(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """The best few: rare words count most, and in a name more than in a description."""
    indexed = [(_words(tool.name), _words(tool.description)) for tool in tools]
    scores = [0.0] * len(tools)
    for word in _words(query):
        weights = [3 if word in name else int(word in description) for name, description in indexed]
        rarity = math.log(1 + len(tools) / (1 + sum(map(bool, weights))))
        scores = [score + weight * rarity for score, weight in zip(scores, weights, strict=True)]
    ranked = sorted(zip(scores, tools, strict=True), key=lambda pair: (-pair[0], len(pair[1].name)))
    return [tool for score, tool in ranked[:_SEARCH_RESULTS] if score]


def signature(tool: Tool, language: Language) -> str:
    """Such as `tools.read({path, offset?: number})`. What has no type is a string."""
    access = f".{tool.name}" if tool.name.isidentifier() else f'["{tool.name}"]'
    fields = _fields(tool.parameters, 0) if parameter_names(tool) else []
    return language.signature(f"tools{access}", (), [(n, "" if s == "string" else s) for n, s in fields])


def _fields(schema: Mapping[str, Any], depth: int) -> list[tuple[str, str]]:
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    return [
        (name if name in required else f"{name}?", _shape(inner, depth + 1))
        for name, inner in schema["properties"].items()
    ]


def parameter_names(tool: Tool) -> list[str]:
    properties = tool.parameters.get("properties")
    return list(properties) if isinstance(properties, Mapping) else []


def _shape(schema: Any, depth: int) -> str:
    if not isinstance(schema, Mapping) or depth > _SIGNATURE_DEPTH:
        return "any"
    if isinstance(choices := schema.get("enum", [schema["const"]] if "const" in schema else None), list):
        shown = [f'"{choice}"' if isinstance(choice, str) else str(choice) for choice in choices]
        return "|".join(shown[:_ENUM_VALUES] + ["…"] * (len(shown) > _ENUM_VALUES))
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        return "|".join(dict.fromkeys(_shape(option, depth + 1) for option in options))
    if isinstance(schema.get("properties"), Mapping):
        fields = (name if shape == "string" else f"{name}: {shape}" for name, shape in _fields(schema, depth))
        return "{" + ", ".join(fields) + "}"
    kind = schema.get("type", "any")
    if kind == "array":
        return f"[{_shape(schema.get('items'), depth + 1)}]"
    return "|".join(map(str, kind)) if isinstance(kind, list) else str(kind)
