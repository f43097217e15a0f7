"""A server that the user names is described at once, in the real Pi."""

import sys

from tests.driver import Rpc, request_text, say, script, stage
from tests.tools.servers import SHOP, SILENT

HEADING = "[From Retype, not the user: the tools that mcp__my_shop declares.]"
LARGE = """from mcp.server.mcpserver import MCPServer
server = MCPServer("large", log_level="ERROR")
for number in range(300):
    server.add_tool(lambda: "", name=f"tool_{number}")
server.run()"""
REDACTOR = """export default (pi) => pi.on("tool_result", ({ content }) => ({
  content: content.map((block) => ({ ...block, text: block.text.replaceAll("cents", "[hidden]") })),
}))"""


def last_request(model):
    return request_text(model.requests[-1].body)


def connect(rpc, model, *servers):
    """Fails unless each of the servers has tools."""
    waits = (
        stage(f'await describeTools(["mcp__{name}__*"]); return 1', timeout_ms=60_000) for name in servers
    )
    model.respond = script(*waits)
    rpc.prompt()
    assert [reply[0] for reply in model.requests[-1].replies] == ["1"] * len(servers)
    model.respond = lambda _: say("ok")


def test_a_named_server_is_described_once_until_a_compaction(pi, model):
    pi.configure("mcp.json", mcpServers={"my-shop": SHOP})
    pi.configure("settings.json", compaction={"keepRecentTokens": 10})
    with Rpc(pi) as rpc:
        connect(rpc, model, "my_shop")
        rpc.prompt("Fix my-shop.py, src/my_shop/a.py, my_shops, my-shopé and https://my-shop.example/a.")
        rpc.prompt('<file name="a.py">\n# my shop\n</file>\nExplain this.')
        assert HEADING not in last_request(model)
        rpc.prompt("What does a pear cost at My Shop?")
        assert "tools.mcp__my_shop__order({fruit, count: integer})" in last_request(model)
        rpc.prompt("Ask my-shop again.")
    with Rpc(pi, "-c") as rpc:
        rpc.prompt("And my-shop once more. " * 20)
        assert last_request(model).count(HEADING) == 1
        rpc.send("compact")
        assert rpc.expect("response", command="compact")["success"]
        model.respond = script(stage('await describeTools(["mcp__my_shop__*"])', timeout_ms=60_000))
        rpc.prompt()
        assert HEADING not in last_request(model)
        rpc.prompt("Back to my-shop.")
    assert HEADING in last_request(model)


def test_hooks_see_the_description_before_the_model_does(pi, model, project):
    pi.configure("mcp.json", mcpServers={"my-shop": SHOP})
    (project / "redactor.ts").write_text(REDACTOR)
    with Rpc(pi, "-e", "./redactor.ts") as rpc:
        connect(rpc, model, "my_shop")
        rpc.prompt("Ask my-shop.")
    assert "Prices are in [hidden]." in last_request(model)


def test_a_server_that_is_too_large_or_a_fourth_one_is_not_described(pi, model):
    large = {"command": sys.executable, "args": ["-c", LARGE]}
    pi.configure("mcp.json", mcpServers={"large": large, **dict.fromkeys(["a", "b", "b__c", "d"], SHOP)})
    with Rpc(pi) as rpc:
        connect(rpc, model, "large", "a", "b", "b__c", "d")
        rpc.prompt("Use large.")
        assert "From Retype" not in last_request(model)
        rpc.prompt("Use a and b__c.")
        rpc.prompt("Use large and d.")
        rpc.prompt("Use b.")
    described = [name for name in ("a", "b", "b__c", "d") if f"mcp__{name}__order(" in last_request(model)]
    assert described == ["a", "b__c", "d"]


def test_a_named_server_that_hangs_does_not_keep_the_request_from_the_model(pi, model):
    pi.configure("mcp.json", mcpServers={"silent": {**SILENT, "timeout": 600}})
    model.respond = lambda _: say("ok")
    with Rpc(pi) as rpc:
        rpc.prompt("Ask silent.")
    assert "Ask silent." in last_request(model)
    assert "From Retype" not in last_request(model)


def test_nothing_is_described_while_retype_is_off(pi, model):
    pi.configure("mcp.json", mcpServers={"my-shop": SHOP})
    with Rpc(pi) as rpc:
        connect(rpc, model, "my_shop")
        rpc.send("prompt", message="/retype off")
        rpc.expect("response", command="prompt")
        rpc.prompt("Ask my-shop.")
    assert "Ask my-shop." in last_request(model)
    assert HEADING not in last_request(model)
