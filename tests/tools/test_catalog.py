import pytest

from pi_retype.languages import TYPESCRIPT
from pi_retype.tools import Tool, ToolError
from pi_retype.tools.catalog import matching, resolve, search

TICKET = Tool("file-ticket", "Files a ticket.", {})


def test_a_pattern_names_a_group_and_a_wrong_one_gets_the_groups():
    tools = [Tool(name, "", {}) for name in ("mcp__my_shop__a", "mcp__my_shop__b-c", "mcp__hub__a")]
    assert matching("mcp__my-shop__*", tools, TYPESCRIPT) == tools[:2]
    assert matching("*__a", tools, TYPESCRIPT) == tools[::2]
    with pytest.raises(ToolError, match=r"There are: mcp__my_shop__\*, mcp__hub__\*$"):
        matching("mcp__shop__*", tools, TYPESCRIPT)


def test_a_standard_tool_that_is_missing_was_switched_off():
    with pytest.raises(ToolError, match=r"^The bash tool is switched off here\.$"):
        resolve("bash", [TICKET], TYPESCRIPT)


def test_a_search_among_hundreds_gives_a_few_with_the_rarest_word_first():
    tools = [Tool(f"get_thing_{n}", "Gets a thing.", {}) for n in range(500)]
    found = search("get tickets", [*tools, TICKET])
    assert (found[0], len(found)) == (TICKET, 5)
    assert search("weather", tools) == []


def test_a_search_for_two_things_finds_tools_for_both():
    names = [
        f"{verb}_{kind}" for kind in ("issue", "comment", "team") for verb in ("create", "update", "get")
    ]
    names += ["list_issues", "list_comments", "list_teams"]
    tools = [Tool(f"mcp__tracker__{name}", name.replace("_", " "), {}) for name in names]
    found = [tool.name.split("__")[-1] for tool in search("get issue, issue comments", tools)]
    assert found[:4] == ["get_issue", "get_comment", "list_issues", "list_comments"]
