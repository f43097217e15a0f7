"""A server that the user names is described at once, in the real Pi."""

from tests.driver import Rpc, request_text, say, script, stage
from tests.tools.servers import SHOP, SILENT, bare

HEADING = "[From Retype, not the user: the tools that mcp__my_shop declares.]"
CONNECT = stage('return (await describeTools(["mcp__*"])).length', timeout_ms=60_000)


def last_request(model):
    return request_text(model.requests[-1].body)


def connected(rpc, model):
    model.respond = script(CONNECT)
    rpc.prompt()
    model.respond = lambda _: say("ok")


def test_a_named_server_is_described_once_in_a_conversation(pi, model):
    pi.configure("mcp.json", mcpServers={"my-shop": SHOP})
    with Rpc(pi) as rpc:
        connected(rpc, model)
        rpc.prompt("Fix my-shop.py, src/my_shop/a.py, my_shops, my-shop-2 and https://my-shop.example/a.")
        assert HEADING not in last_request(model)
        rpc.prompt("What does a pear cost at My Shop?")
        assert "tools.mcp__my_shop__order({fruit, count: integer})" in last_request(model)
        rpc.prompt("Ask my-shop again.")
    with Rpc(pi, "-c") as rpc:
        rpc.prompt("And my-shop once more.")
    assert last_request(model).count(HEADING) == 1


def test_a_server_that_is_too_large_or_a_fourth_one_is_not_described(pi, model, project):
    tools = [{"name": f"tool_{n}", "inputSchema": {"type": "object"}} for n in range(300)]
    pi.configure("mcp.json", mcpServers={"large": bare(project, tools), **dict.fromkeys("abcd", SHOP)})
    with Rpc(pi) as rpc:
        connected(rpc, model)
        rpc.prompt("Use large.")
        rpc.prompt("Compare a, b, c and d.")
        assert "From Retype" not in last_request(model)
        rpc.prompt("Use large and b.")
        assert last_request(model).count("From Retype") == 1
        rpc.prompt("Use c and d.")
        rpc.prompt("Use a.")
    assert [name for name in "abcd" if f"tools.mcp__{name}__order(" in last_request(model)] == [*"bcd"]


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
        connected(rpc, model)
        rpc.send("prompt", message="/retype off")
        rpc.expect("response", command="prompt")
        rpc.prompt("Ask my-shop.")
    assert "Ask my-shop." in last_request(model)
    assert HEADING not in last_request(model)
