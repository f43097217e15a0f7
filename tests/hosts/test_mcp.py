import asyncio
import base64
import json
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.driver import Pi, call, count_tokens, say
from tests.hosts.cli.installed import PROGRAM, pi_retype
from tests.tools.conformance_cases import PNG
from tests.tools.servers import SHOP, SILENT, bare, filesystem, servers_file, shop_over
from tests.tools.waiting import is_gone, until

pytestmark = pytest.mark.slow

JOIN = """
const [prices, basket] = await Promise.all([
  tools.mcp__shop__list_prices(),
  tools.mcp__files__read_text_file({ path: "basket.txt" }),
]);
return basket.text.split(" ").reduce((sum, fruit) => sum + prices.data[fruit], 0);
"""


@pytest.fixture
def serve(project):
    @asynccontextmanager
    async def connect(*, mode="auto", argv=(PROGRAM,), **servers):
        arguments = [
            *argv[1:],
            "mcp",
            *(["--servers", str(servers_file(project, **servers))] if servers else []),
        ]
        program = StdioServerParameters(command=argv[0], args=arguments, env=dict(os.environ), cwd=project)
        async with Client(program, mode=mode) as client:
            yield client

    return connect


async def reply(client, tool="retype", **arguments):
    return (await client.call_tool(tool, arguments)).content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_offers_the_two_tools_and_survives_bad_calls(serve, project, mode):
    (project / "dot.png").write_bytes(base64.b64decode(PNG))
    async with serve(mode=mode) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["retype", "retype_job"]
        for name, arguments, message in [
            ("read", {}, "retype"),
            ("retype", {}, "code"),
            ("retype", {"code": "1", "texts": {"a": 1}}, "texts"),
            ("retype_job", {"action": "get", "id": "../../x"}, "No such job"),
            ("retype", {"code": "throw new Error('\\ud800 half')"}, "half"),
        ]:
            answer = await client.call_tool(name, arguments)
            assert answer.is_error
            assert message in answer.content[0].text
        assert await reply(client, code="await sh('cat; echo noise'); return '\\ud800'") == "\ufffd"
        picture = await client.call_tool("retype", {"code": "return tools.read({path: 'dot.png'})"})
        assert (picture.content[-1].data, picture.structured_content) == (PNG, None)


async def test_a_stage_joins_two_servers_beside_a_slow_and_a_dead_one(serve, project):
    (project / "basket.txt").write_text("apple pear pear")
    with shop_over("http") as shop:
        async with serve(
            shop=shop, files=filesystem(project), slow=SILENT, dead={"command": "false"}
        ) as client:
            assert await reply(client, code=JOIN, timeout_ms=45_000) == "13"
            assert "MCP server dead is unavailable" in await reply(client, code="await tools.mcp__dead__a()")


def test_the_real_pi_as_the_client_joins_two_servers(agent_dir, project, model):
    (project / "basket.txt").write_text("apple pear pear")
    file = servers_file(project, shop=SHOP, files=filesystem(project))
    pi = Pi(agent_dir, project, model)
    retype = {"command": PROGRAM, "args": ["mcp", "--servers", str(file)], "exposure": "direct"}
    pi.configure("mcp.json", mcpServers={"retype": retype})

    def respond(request):
        if "mcp__retype__retype" not in request.tools:  # on a busy machine, Pi has stopped waiting for it
            return call("bash", command="sleep 1")
        return (
            say("done")
            if "13" in request.replies
            else call("mcp__retype__retype", code=JOIN, timeout_ms=45_000)
        )

    assert pi.play(*[respond] * 30)[-1] == "13"


@pytest.mark.parametrize("language", ["typescript", "python"])
async def test_500_upstream_tools_cost_under_1000_tokens_and_can_be_found(
    serve, project, agent_dir, language
):
    (agent_dir / "retype.json").write_text(json.dumps({"language": language}))
    schema = {"type": "object", "properties": {"id": {"type": "string", "description": "Which one to get"}}}
    tools = [
        {"name": f"get_thing_{n}", "description": f"Gets thing {n}.", "inputSchema": schema}
        for n in range(499)
    ]
    tools.append({"name": "refund", "description": "Pays an invoice back.", "inputSchema": schema})
    async with serve(erp=bare(project, tools)) as client:
        search = "searchTools" if language == "typescript" else "search_tools"
        assert "mcp__erp__refund" in await reply(client, code=f"return await {search}('invoice')")
        declared = (await client.list_tools()).tools
    [tokens] = count_tokens(
        [json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in declared])]
    )
    assert tokens < 1000
    assert "mcp__erp__*" in declared[0].description
    assert len(declared[0].description) <= 4096  # where Claude Code cuts it


async def test_progress_and_cancellation_reach_through_to_the_upstream_server(serve, project):
    messages = []

    async def on_progress(progress, total, message):
        messages.append(message)

    async with serve(shop=SHOP) as client:
        arguments = {"code": "await tools.mcp__shop__ripen({marker: 'cancelled'})", "timeout_ms": 45_000}
        waiting = asyncio.create_task(client.call_tool("retype", arguments, progress_callback=on_progress))
        await until(lambda: any("half ripe" in message for message in messages))
        waiting.cancel()
        await until((project / "cancelled").exists)
        assert await reply(client, code="return 1") == "1"


async def test_no_call_blocks_past_the_limit_and_a_job_s_reply_rides_on_a_later_one_once(serve, project):
    impatient = "from pi_retype.hosts import cli, mcp; mcp.BLOCK_SECONDS = 0.3; cli.main()"
    async with serve(argv=(sys.executable, "-c", impatient)) as client:
        code = "await sh('until [ -e go ]; do sleep 0.05; done'); return 6 * 7 + ' at last'"
        assert "job" in (await reply(client, code=code, timeout_ms=600_000)).lower()
        assert "at last" not in await reply(client, "retype_job", action="wait")
        (project / "go").touch()
        await until(lambda: "succeeded" in pi_retype("runs", cwd=project).stdout)
        assert "42 at last" in await reply(client, code="return 1")
        assert "42 at last" not in await reply(client, code="return 2")


@pytest.mark.parametrize("ending", ["end of input", signal.SIGTERM, signal.SIGKILL])
async def test_nothing_outlives_the_server(project, ending):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    stage = {"name": "retype", "arguments": {"code": "await sh('touch begun; sleep 100')"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": stage},
    ]
    argv = [PROGRAM, "mcp", "--servers", servers_file(project, slow=SILENT)]
    with subprocess.Popen(
        argv, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as server:
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        await until((project / "begun").exists)
        family = psutil.Process(server.pid).children(recursive=True)
        server.stdin.close() if ending == "end of input" else server.send_signal(ending)
        server.wait(30)
    await until(lambda: all(is_gone(process.pid) for process in family))


def test_only_servers_needs_servers(project):
    done = pi_retype("mcp", "--only-servers", cwd=project)
    assert (done.returncode, "--servers FILE" in done.stderr) == (2, True)


def test_an_unusable_servers_file_stops_the_start_with_the_cause(project):
    done = pi_retype("mcp", "--servers", "gone.json", cwd=project)
    assert done.returncode == 2
    assert "Cannot read gone.json" in done.stderr
