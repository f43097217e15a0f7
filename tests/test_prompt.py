"""What the model is told on every turn."""

from pi_retype import Retype
from pi_retype.languages import TYPESCRIPT
from pi_retype.prompt import describe_other_tools
from pi_retype.toolboxes import Tool
from tests.gateways import both_languages, save_settings

LOOKUPS = (
    "searchTools(query), describeTools([name]) "
    "// full schemas; call as tools[name](args), giving {text, data}"
)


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
    assert "cut at 16 KB." in await description(project, "python")
    save_settings(agent_dir / "retype.json", maxOutputBytes=2048000)
    assert "cut at 2000 KB." in await description(project, "python")


def test_the_standard_tools_add_nothing():
    assert describe_other_tools([tool("read")], [], TYPESCRIPT) == []


def test_a_few_tools_get_a_line_each_and_a_server_one_name():
    tools = [tool("deploy"), tool("mcp__shop__order"), tool("mcp__shop__refund")]
    assert describe_other_tools(tools, ["mcp__slow"], TYPESCRIPT) == [
        "tools.deploy({id}) // Does a thing",
        "More tools: mcp__shop__*, mcp__slow__*",
        LOOKUPS,
    ]


def test_any_number_of_tools_takes_bounded_room():
    lines = describe_other_tools([tool(f"tool_{n}") for n in range(5000)], [], TYPESCRIPT)
    assert len("\n".join(lines)) < 1800
    assert lines[-2].endswith(", …")
