"""What the model is told on every turn."""

import re
from dataclasses import replace

from pi_retype import Retype
from pi_retype.languages import PYTHON, TYPESCRIPT
from pi_retype.tools import Tool
from pi_retype.tools.describing import describe_other_tools
from tests.gateways import both_languages, save_settings

LOOKUPS = "searchTools(query) // return these for signatures; a call gives {text, data}"


def tool(name):
    return Tool(
        name, "Does a thing. And more.", {"properties": {"id": {"type": "string"}}, "required": ["id"]}
    )


async def description(project, language):
    async with Retype(cwd=project, language=language) as retype:
        return (await retype.declarations("anthropic"))[0]["description"]


@both_languages
async def test_the_prompts_example_runs(project, language):
    (project / "tests").mkdir()
    (project / "dates.py").write_text("def parse_date(text):\n    return text\n")
    (project / "tests/test_dates.py").write_text("def test_it():\n    pass\n")
    (project / "CHANGES.md").write_text("# Unreleased\n")
    example = (await description(project, language)).partition("Example: ")[2]
    async with Retype(cwd=project, language=language) as retype:
        assert (await retype.run(example)).text == (
            "== dates.py:1-2 parse_date\ndef parse_date(text):\n    return text\n---\n"
            "== CHANGES.md:1 to the end\n# Unreleased\n"
            "== tests/test_dates.py:1-2\ndef test_it():\n    pass"
        )


async def test_the_prompt_names_the_users_limit(project, agent_dir):
    assert "cut at 50 KB." in await description(project, "python")
    save_settings(agent_dir / "retype.json", maxOutputBytes=2048000)
    assert "cut at 2000 KB." in await description(project, "python")


def test_the_standard_tools_and_the_resource_tools_add_nothing():
    assert describe_other_tools([tool("read"), tool("read_mcp_resource")], {}, TYPESCRIPT) == []


def test_a_few_tools_and_servers_get_a_line_each():
    ruled = replace(tool("todo"), guidelines=("Keep one task open.",), output_schema={"type": "integer"})
    tools = [tool("deploy"), ruled, tool("mcp__shop__order"), tool("mcp__shop__refund")]
    servers = {"mcp__slow": "# Slow\nTracks tickets. Call list first."}
    assert describe_other_tools(tools, servers, TYPESCRIPT) == [
        "tools.todo({id}) → data: integer // Does a thing\n- Keep one task open.",
        "tools.deploy({id}) // Does a thing",
        "tools.mcp__shop__*",
        "tools.mcp__slow__* // Tracks tickets",
        f'describeTools(["mcp__shop__*", …]), {LOOKUPS}',
    ]
    assert describe_other_tools([tool("deploy")], {}, PYTHON) == [
        "tools.deploy(id=) # Does a thing",
        "describe_tools([name, …]), " + LOOKUPS.replace("Tools", "_tools").replace("//", "#"),
    ]


def test_any_number_of_tools_and_servers_takes_bounded_room():
    tools, servers = [tool(f"tool_{n}") for n in range(5000)], {f"mcp__s{n}": "Serves." for n in range(200)}
    lines = describe_other_tools(tools, servers, TYPESCRIPT)
    assert len("\n".join(lines)) < 2800
    assert lines[-2].startswith("More tools: mcp__s")
    assert lines[-2].endswith(", …")


@both_languages
async def test_without_the_standard_tools_the_prompt_teaches_none_of_them(project, language):
    def deploy() -> None: ...

    async with Retype([deploy], cwd=project, standard_tools=False, language=language) as retype:
        text = (await retype.declarations("anthropic"))[0]["description"]
    assert language in text.lower()
    assert re.findall(r"\bsrc\.|\bsh\(|tools\.\w+|\{\w+\}", text) == ["tools.deploy"]
