"""Finds tools by name, by pattern or by topic."""

import difflib
import fnmatch
import math
import re
from collections.abc import Sequence

from pi_retype.languages import Language
from pi_retype.tools import STANDARD_TOOLS, Tool, ToolError
from pi_retype.tools.describing import signature, words

_SEARCH_RESULTS = 5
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


def matching(pattern: str, tools: Sequence[Tool], language: Language) -> list[Tool]:
    """The tools whose names fit a pattern with `*`. As in a name, `-` and `_` are alike."""
    loose = re.sub(r"[^\w*]", "_", pattern)
    if found := [tool for tool in tools if fnmatch.fnmatchcase(re.sub(r"\W", "_", tool.name), loose)]:
        return found
    servers = ", ".join(
        f"{prefix}__*" for prefix in dict.fromkeys(tool.server for tool in tools if tool.server)
    )
    fix = f"There are: {servers}" if servers else f"{language.spell('searchTools')}(query) finds tools."
    raise ToolError(f"No tool matches {pattern}. {fix}")


def search(query: str, tools: Sequence[Tool]) -> list[Tool]:
    """The best few: rare words count most, and in a name more than in a description."""
    asked = words(query)
    indexed = [(tool, words(tool.name) & asked, words(tool.description) & asked) for tool in tools]
    left = [(tool, name, description) for tool, name, description in indexed if name or description]
    worth = {
        word: math.log(
            1 + len(tools) / (1 + sum(word in name | description for _, name, description in left))
        )
        for word in asked
    }

    def rank(entry: tuple[Tool, set[str], set[str]]) -> tuple[float, int]:
        tool, name, description = entry
        return math.fsum(worth[w] * (3 if w in name else 1) for w in name | description), -len(tool.name)

    found: list[Tool] = []
    while left and len(found) < _SEARCH_RESULTS:
        left.remove(best := max(left, key=rank))
        found.append(best[0])
        # A query often asks for several things, and the tools for one must not crowd out the others.
        for word in best[1]:
            worth[word] /= 2
    return found
