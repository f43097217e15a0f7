"""Finds tools by name, by pattern or by topic."""

import difflib
import fnmatch
import math
import re
from collections.abc import Sequence

from pi_retype.languages import Language
from pi_retype.limits import clip
from pi_retype.tools import STANDARD_TOOLS, Tool, ToolError
from pi_retype.tools.notation import signature

_SEARCH_RESULTS = 5
_LISTED_CHARS = 1500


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
        raise ToolError(f"No tool is named {name}. There are: {clip(', '.join(family), _LISTED_CHARS)}")
    by_spelling = {_spelling(tool.name): tool for tool in tools}
    near = [known for known in by_spelling if known.endswith(_spelling(name))][:3]
    near = near or difflib.get_close_matches(_spelling(name), by_spelling, n=3)
    if not near:
        raise ToolError(f"No tool is named {name}. {language.spell('searchTools')}(query) finds tools.")
    nearest = ", ".join(signature(by_spelling[known], language) for known in near)
    raise ToolError(f"No tool is named {name}. Nearest: {nearest}")


def matching(pattern: str, tools: Sequence[Tool], language: Language) -> list[Tool]:
    """The tools whose names fit a pattern with `*`. As in a name, `-` and `_` are alike."""
    loose = re.sub(r"[^\w*]", "_", pattern)
    if found := [tool for tool in tools if fnmatch.fnmatchcase(re.sub(r"\W", "_", tool.name), loose)]:
        return found
    servers = ", ".join(dict.fromkeys(f"{tool.server}__*" for tool in tools if tool.server))
    fix = f"There are: {servers}" if servers else f"{language.spell('searchTools')}(query) finds tools."
    raise ToolError(f"No tool matches {pattern}. {fix}")


def search(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """The best few: rare words count most, and in a name three times as much as in a description."""
    asked = words(query)
    weights = [
        dict.fromkeys(words(tool.description) & asked, 1) | dict.fromkeys(words(tool.name) & asked, 3)
        for tool in tools
    ]
    worth = {word: math.log(1 + len(tools) / (1 + sum(word in each for each in weights))) for word in asked}
    left = [index for index, each in enumerate(weights) if each]

    def rank(index: int) -> tuple[float, int]:
        return math.fsum(worth[word] * n for word, n in weights[index].items()), -len(tools[index].name)

    found: list[Tool] = []
    while left and len(found) < _SEARCH_RESULTS:
        left.remove(best := max(left, key=rank))
        found.append(tools[best])
        # A query often asks for several things, and the tools for one must not crowd out the others.
        for word in words(tools[best].name) & asked:
            worth[word] /= 2
    return found


def words(text: str) -> set[str]:
    """In lower case and singular, with `camelCase` and `snake_case` names split."""
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]+|[^\W_a-z]+", text)}
