import pytest

from pi_retype.api.catalog import resolve, search, signature
from pi_retype.languages import PYTHON, TYPESCRIPT
from pi_retype.toolboxes import Tool, ToolError

TICKET = Tool(
    "file-ticket",
    "Files a ticket.",
    {
        "properties": {
            "title": {"type": "string"},
            "kind": {"enum": ["bug", "idea"]},
            "links": {"type": "array", "items": {"properties": {"url": {"type": "string"}}}},
            "due": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        },
        "required": ["title"],
    },
)


def test_a_signature_is_written_in_the_stages_language():
    assert signature(TICKET, TYPESCRIPT) == (
        'tools["file-ticket"]({title, kind?: "bug"|"idea", links?: [{url?}], due?: integer|null})'
    )
    assert signature(TICKET, PYTHON) == (
        'tools["file-ticket"](title=, kind?="bug"|"idea", links?=[{url?}], due?=integer|null)'
    )


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [({}, ""), ({"properties": []}, ""), ({"properties": {"a": True}, "required": 1}, "{a?: any}")],
)
def test_a_broken_schema_still_has_a_signature(schema, arguments):
    assert signature(Tool("t", "", schema), TYPESCRIPT) == f"tools.t({arguments})"


def test_a_standard_tool_that_is_missing_was_switched_off():
    with pytest.raises(ToolError, match=r"^The bash tool is switched off here\.$"):
        resolve("bash", [TICKET], TYPESCRIPT)


def test_a_search_among_hundreds_gives_a_few_with_the_rarest_word_first():
    tools = [Tool(f"get_thing_{n}", "Gets a thing.", {}) for n in range(500)]
    found = search("get tickets", [*tools, TICKET])
    assert (found[0], len(found)) == (TICKET, 5)
    assert search("weather", tools) == []
