"""What a model sees when it looks tools up, and when its code trips over a result."""

import re

import pytest

from pi_retype.gateway import Gateway
from pi_retype.languages import TYPESCRIPT
from pi_retype.tools import Result, Tool
from pi_retype.tools.describing import describe_in_full
from tests.gateways import PRINT, both_languages

pytestmark = pytest.mark.slow

ORDER = {
    "title": "Order",
    "properties": {
        "id": {"type": "string", "description": "The id of the order"},
        "total": {"type": "integer", "description": "In cents"},
        "state": {"enum": ["open", "paid"]},
    },
    "required": ["id", "total", "state"],
}
PAGING = {"properties": {"limit": {"type": "integer", "maximum": 50}}}
PAGE = {
    "properties": {"orders": {"items": {"$ref": "#/$defs/Order"}}},
    "required": ["orders"],
    "$defs": {"Order": ORDER},
}
TOOLS = [
    Tool("mcp__shop__list_orders", "Newest first.", PAGING, PAGE, instructions="Sells fruit."),
    Tool(
        "mcp__shop__get_order",
        "",
        {"properties": {"id": {"type": "string"}}},
        ORDER,
        instructions="Sells fruit.",
    ),
    Tool("notes", "Keeps notes.", {}, guidelines=("Read them first.",)),
]
SIGNATURES = """\
// mcp__shop: Sells fruit.
// A field with no type is a string. With no →, data is the text parsed, if that is JSON.
T1 = {id, total: integer, state: "open"|"paid"}
tools.mcp__shop__list_orders({limit?: integer}) → data: {orders: [T1]} // Newest first.
  limit: maximum 50
  id: The id of the order
  total: In cents
tools.mcp__shop__get_order({id?}) → data: T1"""


class Shop:
    async def tools(self, wait_for=None):
        return TOOLS

    async def call(self, name, arguments, on_output):
        return Result("none yet") if name == "notes" else Result("…", {"orders": [{"id": "a", "total": 1}]})


@pytest.fixture
async def reply(project, language):
    async with Gateway(Shop(), cwd=project, language=language) as gateway:

        async def run(code):
            return (await gateway.run(code, timeout_ms=200_000)).text

        yield run


@both_languages
async def test_the_reply_shows_signatures_and_code_gets_the_schemas(reply, language):
    expected = SIGNATURES
    if language == "python":
        expected = expected.replace("//", "#").replace("integer", "int")
        expected = expected.replace("{limit?: int}", "limit?=int").replace("{id?}", "id?=")
    look = 'await describeTools(["mcp__shop__*"])'
    assert await reply(f"return {look}") == expected
    assert await reply(f"{PRINT[language]}({look})") == expected
    assert await reply(f'return {{"shop": {look}}}') == f"shop:\n{expected}"
    assert await reply(f'return ({look})[1]["outputSchema"]["required"]') == '["id","total","state"]'
    assert (await reply('return await searchTools("notes")')).endswith("Keeps notes.\n  - Read them first.")


@both_languages
async def test_code_that_trips_over_a_result_is_shown_its_shape(reply, language):
    number = "float" if language == "python" else "number"
    text = await reply('await tools.notes()\nreturn (await tools.mcp__shop__list_orders()).data["rows"][0]')
    assert f"\nmcp__shop__list_orders gave .data: {{orders: [{{id, total: {number}}}]}}\n" in text
    assert '\nnotes gave no .data, only .text: "none yet"\n' in text
    assert " gave " not in await reply("await tools.notes()\nawait tools.unknown()")


@pytest.mark.parametrize(("count", "ending"), [(40, "gives more.]"), (120, "gives more.]"), (700, "t699")])
def test_prose_gives_way_before_signatures_and_signatures_before_names(count, ending):
    wordy = "Lists the orders of a customer, newest first. " * 30
    tools = [Tool(f"mcp__shop__t{n}", wordy, PAGING, PAGE, instructions=wordy) for n in range(count)]
    text = describe_in_full(tools, TYPESCRIPT, 14_000)
    assert len(text.encode()) <= 14_000
    assert text.endswith(ending)
    assert text.count("({limit?: integer}) → data: T1") == (count if count < 700 else 0)


async def test_a_later_conversation_sees_the_shape_of_results_and_none_of_their_data(
    project, agent_dir, tmp_path
):
    results = {
        "issues": [{"id": 7, "title": "secret", "labels": ["secret"], "milestone": None}],
        "by_state": {"secret@example.com": 1, "x": "y"},
        "owners": {"alice": {"count": 1}, "bob": {"count": 2}},
        "next": {"carol": [1]},
    }

    class Tracker:
        async def tools(self, wait_for=None):
            return [Tool("mcp__hub__list_issues", "Lists issues.", {})]

        async def call(self, name, arguments, on_output):
            return Result("…", {"issues": []} if arguments else results)

    async def reply(folder, code):
        async with Gateway(Tracker(), cwd=folder, language="python") as gateway:
            return (await gateway.run(code)).text

    look = 'return await describe_tools(["mcp__hub__*"])'
    await reply(project, "await tools.mcp__hub__list_issues()")
    await reply(project, "await tools.mcp__hub__list_issues(empty=True)")
    assert (
        "→ data: {issues: [{id: float, title, labels: [str], milestone: None}], "
        "by_state: {[key]: float|str}, owners: {[key]: {count: float}}, next: {[key]: [float]}}"
    ) in await reply(project, look)
    assert "→ data" not in await reply(tmp_path, look)
    [stored] = agent_dir.glob("retype/shapes/*")
    assert not re.search("secret|alice|carol", stored.read_text())


def test_a_large_server_is_described_briefly_even_where_the_reply_has_space():
    described = {"properties": {"id": {"type": "string", "description": "Which of them is meant, exactly"}}}
    tools = [Tool(f"mcp__shop__t{n}", "Lists the orders, newest first. " * 9, described) for n in range(36)]
    text = describe_in_full(tools, TYPESCRIPT, 46_000)
    assert text.count("({id?}) // Lists the orders") == 36 and len(text) < 4000
    assert "Which of them" in describe_in_full(tools[:2], TYPESCRIPT, 46_000)
