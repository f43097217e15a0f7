"""The real Claude Code and Codex, set up by the blocks of docs/mcp.md, with a scripted model."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.driver.pi import ROOT
from tests.hosts.clients.model import scripted
from tests.hosts.clients.programs import User
from tests.tools.servers import bare, servers_file

pytestmark = pytest.mark.slow

WRITE = {"code": "await tools.write({path: 'made.txt', content: 'x'}); return 6 * 7", "timeout_ms": 45_000}
PROMPT_END = (ROOT / "prompts/retype.md").read_text().strip().splitlines()[-1]


def documented(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs/mcp.md").read_text())


@pytest.fixture
def converse(tmp_path, project):
    @contextmanager
    def start(*answers):
        with scripted(*answers) as model:
            yield User(tmp_path / "home", project, model), model
        assert model.other_traffic == []

    return start


def ask_claude_code(converse, set_up, arguments):
    """The description of `retype` in the first request, and the reply to one stage."""
    use = {"type": "tool_use", "id": "t", "name": "mcp__retype__retype", "input": arguments}
    with converse(use) as (user, model):
        user.types(set_up)
        user.types("claude -p Go --allowedTools mcp__retype")
    first, last = model.requests
    tools = {tool["name"]: tool for tool in first["tools"]}
    assert "ToolSearch" in tools
    assert not tools["mcp__retype__retype"].get("defer_loading")
    return tools["mcp__retype__retype"]["description"], last["messages"][-1]["content"][0]["content"][0][
        "text"
    ]


def test_in_claude_code_the_model_sees_the_prompt_and_runs_a_stage(converse, project):
    description, reply = ask_claude_code(converse, documented("sh")[0], WRITE)
    assert description.endswith(PROMPT_END)
    assert (reply, (project / "made.txt").read_text()) == ("42", "x")


def test_in_claude_code_with_only_servers_a_stage_has_their_tools_and_no_others(converse, project):
    servers_file(project, hub={**bare(project, [{"name": "echo"}]), "description": "Echoes"})
    code = "return [(await tools.mcp__hub__echo({a: 1})).data.a, await sh('true').catch(String)]"
    description, reply = ask_claude_code(converse, documented("sh")[1], {"code": code, "timeout_ms": 45_000})
    assert "mcp__hub__* // Echoes" in description
    assert not re.search(r"\bsrc\.|\bsh\(|tools\.(edit|read|write)", description)
    assert re.fullmatch(r'\[1,".*bash tool is switched off.*"\]', reply)


@pytest.mark.parametrize("approved", [True, False])
def test_in_codex_the_model_sees_the_prompt_and_an_approved_stage_can_write(converse, project, approved):
    table, approval = documented("toml")
    call = {"type": "function_call", "call_id": "c", "namespace": "mcp__retype", "name": "retype"}
    with converse({**call, "arguments": json.dumps(WRITE)}) as (user, model):
        with (user.home / ".codex/config.toml").open("a") as config:
            config.write(table + (approval if approved else ""))
        user.types("git init -q; codex exec --sandbox read-only Go")
    first, last = model.requests
    [ours] = [group for group in first["input"][0]["tools"] if group["name"] == "mcp__retype"]
    assert ours["tools"][0]["description"].endswith(PROMPT_END)
    reply = last["input"][-1]["output"][-1]["text"]
    assert reply == "42" if approved else "cancelled" in reply
    assert (project / "made.txt").exists() == approved
