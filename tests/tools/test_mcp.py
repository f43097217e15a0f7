import asyncio
import json
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer

import pytest

from pi_retype.tools import CallOptions, Image, ToolError
from pi_retype.tools.mcp import connection
from pi_retype.tools.mcp.servers_file import FRONTED_VARIABLE, ServerEntry, read_servers
from tests.tools.servers import SHOP, SILENT, STATELESS, bare, servers_file, shop_over
from tests.tools.waiting import is_gone, until

pytestmark = pytest.mark.slow


def call(toolbox, name, on_output=lambda _: None, **arguments):
    return toolbox.call(f"mcp__{name}", arguments, CallOptions(on_output=on_output))


async def names(toolbox, wait_for=""):
    return [tool.name for tool in await toolbox.tools(wait_for) if tool.name.startswith("mcp__")]


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_results_errors_progress_and_cancellation_pass_through(front, project, monkeypatch, transport):
    monkeypatch.setenv("SECRET", "s3")
    with nullcontext(SHOP) if transport == "stdio" else shop_over(transport) as entry:
        shop = front(shop={**entry, "env": {"TOKEN": "${SECRET}"}, "headers": {"x-token": "${env:SECRET}"}})
        prices = await call(shop, "shop__list_prices")
        assert prices.data == json.loads(prices.text) == {"apple": 3, "pear": 5}
        assert (await call(shop, "shop__whoami")).data["token"] == "s3"
        assert (await call(shop, "shop__logo")).images == (Image("R0lGODlh", "image/gif"),)
        with pytest.raises(ToolError, match="pear is sold out"):
            await call(shop, "shop__order", fruit="pear", count=1)
        with pytest.raises(ToolError, match=r"^arguments: 'count' is a required property") as raised:
            await call(shop, "shop__order", fruit="pear")
        assert raised.value.kind == "arguments"
        await call(shop, "shop__expand")
        assert (await call(shop, "shop__juice")).text == "fresh"

        progress = []
        waiting = asyncio.create_task(call(shop, "shop__ripen", progress.append, marker=str(project / "m")))
        await until(lambda: progress == ["half ripe"])
        waiting.cancel()
        await until((project / "m").exists)
        await shop.close()


async def test_slow_dead_and_misconfigured_servers_do_not_hold_up_the_rest(front, project):
    toolbox = front(
        slow=SILENT,
        missing={"command": "no-such-program"},
        quits={"command": "false"},
        unset={"command": "${RETYPE_TEST_UNSET}"},
        typo={"command": "true", "args": "-x"},
        empty={},
        good=bare(project, [{"name": "echo", "inputSchema": {"type": "object"}}]),
    )
    assert (await call(toolbox, "good__echo", a=1)).data == {"name": "echo", "a": 1}
    assert await names(toolbox, None) == ["mcp__good__echo"]
    for server, cause in {
        "missing": "No such file",
        "quits": "Connection closed",
        "unset": "RETYPE_TEST_UNSET is not set",
        "typo": "args: Input should be",
        "empty": 'needs a "command" or a "url"',
    }.items():
        with pytest.raises(ToolError, match=f"MCP server {server} is unavailable: .*{cause}"):
            await call(toolbox, f"{server}__anything")


async def test_a_server_that_never_answers_is_given_up(front, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with pytest.raises(ToolError, match=r"no answer in 0\.2 s"):
        await call(front(slow=SILENT), "slow__anything")


async def test_a_tool_with_a_broken_schema_can_still_be_called(front, project):
    schemas = [
        None,
        "text",
        {},
        {"properties": []},
        {"properties": {"a": {"type": "int"}}},
        {"$ref": "#/gone"},
    ]
    tools = [{"name": f"t{n}", "inputSchema": schema, "outputSchema": 1} for n, schema in enumerate(schemas)]
    toolbox = front(odd=bare(project, [*tools, {"description": "nameless"}]))
    for tool in tools:
        assert (await call(toolbox, f"odd__{tool['name']}", a=1)).data == {"name": tool["name"], "a": 1}


async def test_names_become_identifiers_unless_two_would_clash(front, project):
    tools = [{"name": name} for name in ("list-issues", "list_issues", "repo.search")]
    toolbox = front(hub=bare(project, tools))
    assert await names(toolbox) == ["mcp__hub__list-issues", "mcp__hub__list_issues", "mcp__hub__repo_search"]
    assert (await call(toolbox, "hub__list-issues")).data == {"name": "list-issues"}


async def test_a_server_can_add_tools_crash_and_come_back_and_ends_with_the_toolbox(front):
    shop = front(shop=SHOP)
    await call(shop, "shop__expand")
    assert "mcp__shop__juice" in await names(shop)
    with pytest.raises(ToolError, match="Lost MCP server shop"):
        await call(shop, "shop__crash")
    pid = (await call(shop, "shop__whoami")).data["pid"]
    await shop.close()
    assert is_gone(pid)


async def test_a_server_of_protocol_2026_07_28_alone_is_reached_and_heard(front):
    toolbox = front(new=STATELESS)
    [tool] = await toolbox.tools("")
    assert tool.output_schema == {"type": "array"}
    while (await call(toolbox, "new__grow")).data != [True]:
        pass  # until the subscription has arrived
    assert await names(toolbox) == ["mcp__new__grow", "mcp__new__grown"]


@pytest.mark.parametrize("path", ["mcp", "sse"])
async def test_a_401_names_the_two_ways_to_sign_in(front, path):
    class Locked(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_error(401)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        toolbox = front(hub={"url": f"http://127.0.0.1:{server.server_port}/{path}"})
        with pytest.raises(ToolError, match=r'hub is unavailable: it answered 401 .*"headers".*mcp-remote'):
            await call(toolbox, "hub__anything")
        server.shutdown()


async def test_a_server_is_described_by_its_entry_or_else_by_its_instructions(front):
    toolbox = front(shop=SHOP, slow={**SILENT, "description": "Tickets"})
    instructions = "Sells fruit.\nPrices are in cents."
    assert await toolbox.descriptions(60) == {"mcp__shop": instructions, "mcp__slow": "Tickets"}
    assert (await toolbox.tools())[0].instructions == instructions


def test_servers_that_are_off_and_retype_itself_are_left_out(project):
    file = servers_file(
        project,
        on={"command": "a"},
        off={"command": "a", "enabled": False},
        disabled={"command": "a", "disabled": True},
        retype={"command": "pi-retype", "args": ["mcp", "--servers", "servers.json"]},
    )
    assert [entry.name for entry in read_servers(file)] == ["on"]


def test_a_retype_that_is_itself_an_upstream_server_fronts_nothing(project, monkeypatch):
    monkeypatch.setenv(FRONTED_VARIABLE, "1")
    assert read_servers(servers_file(project, wrapped={"command": "./start-retype"})) == []


def test_variables_are_expanded_as_each_client_writes_them(project, monkeypatch):
    monkeypatch.setenv("SET", "yes")
    args = ["${SET}", "${env:SET}", "${RETYPE_TEST_UNSET:-no}", "${workspaceFolder}", "$SET", 8080]
    address = ServerEntry("a", {"command": "a", "args": args, "exposure": "direct"}).address(project)
    assert address.args == ("yes", "yes", "no", str(project), "$SET", "8080")


def test_a_file_with_a_bom_and_crlf_is_read(project):
    (project / "s.json").write_bytes('\ufeff{\r\n"mcpServers": {"店": {"command": "a"}}}\r\n'.encode())
    assert read_servers(project / "s.json") == [ServerEntry("店", {"command": "a"})]


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "not JSON"), ('{"a": 1,}', "line 1"), ('{"servers": {}}', 'no "mcpServers"')],
)
def test_an_unusable_file_is_refused_with_the_cause(project, content, message):
    (project / "s.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_servers(project / "s.json")


@pytest.mark.parametrize(
    ("switches", "left"),
    [
        ({"exposure": "hidden"}, []),
        ({"exposure": "hidden", "toolExposure": {"get": "direct"}}, ["get"]),
        ({"toolExposure": {"delete_*": "hidden", "delete_draft": "codemode"}}, ["get", "delete_draft"]),
        ({"disabledTools": ["get", "delete_all"]}, ["delete_draft"]),
    ],
)
async def test_tools_that_the_file_switches_off_cannot_be_called(front, project, switches, left):
    tools = [{"name": name} for name in ("get", "delete_draft", "delete_all")]
    toolbox = front(hub={**bare(project, tools), **switches})
    assert await names(toolbox) == [f"mcp__hub__{name}" for name in left]
    with pytest.raises(ToolError, match="not found"):
        await call(toolbox, "hub__delete_all")


async def test_a_server_that_dies_is_quoted(front, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    script = 'seq 3000 >&2; echo "no key in $0" >&2'
    with pytest.raises(ToolError, match=r"(?s)unavailable.*\n3000\nno key in /home/someone/key$") as raised:
        await call(front(hub={"command": "sh", "args": ["-c", script, "~/key"]}), "hub__anything")
    assert len(str(raised.value)) < 200


def test_cursor_s_path_variables_are_expanded(project):
    entry = ServerEntry("a", {"command": "${workspaceFolderBasename}${/}bin${pathSeparator}a"})
    assert entry.address(project).command == "my project/bin/a"


async def test_a_price_in_cents_is_sent(front, project):
    schema = {"type": "object", "properties": {"price": {"type": "number", "multipleOf": 0.01}}}
    toolbox = front(hub=bare(project, [{"name": "sell", "inputSchema": schema}]))
    assert (await call(toolbox, "hub__sell", price=19.99)).data["price"] == 19.99
    with pytest.raises(ToolError, match=r"price: .* is not of type 'number'"):
        await call(toolbox, "hub__sell", price="19.99")


@pytest.mark.parametrize("status", [400, 404])
async def test_a_dropped_session_is_replaced_unnoticed_and_no_call_runs_twice(front, status):
    sessions, ran = ["dropped"], []

    class Forgetful(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if request["method"] == "initialize":
                sessions.append(f"s{len(sessions)}")
                about = {"name": "forgetful", "version": "1"}
                result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
            elif self.headers["mcp-session-id"] != sessions[-1]:
                return self.answer(status, id=None, error={"code": -32000, "message": "No valid session ID"})
            elif request["method"] == "tools/list":
                result = {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]}
            elif request["method"] != "tools/call":
                return self.answer(202)
            elif not (arguments := request["params"]["arguments"]):
                return self.answer(400, id=None, error={"code": -32602, "message": "n is missing"})
            else:
                ran.append(arguments["n"])
                result = {"content": [{"type": "text", "text": sessions[-1]}]}
            return self.answer(200, id=request["id"], result=result)

        def answer(self, code, **fields):
            self.send_response(code)
            self.send_header("content-type", "application/json")
            self.send_header("mcp-session-id", sessions[-1])
            self.end_headers()
            self.wfile.write(json.dumps({"jsonrpc": "2.0", **fields}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        toolbox = front(hub={"url": f"http://127.0.0.1:{server.server_port}/mcp"})
        with pytest.raises(ToolError, match="n is missing"):
            await call(toolbox, "hub__pay")
        assert (await call(toolbox, "hub__pay", n=0)).text == "s1"
        sessions.append("dropped")
        results = await asyncio.gather(*(call(toolbox, "hub__pay", n=n) for n in (1, 2, 3)))
        assert [result.text for result in results] == ["s3"] * 3 and sorted(ran) == [0, 1, 2, 3]
        await toolbox.close()
        server.shutdown()


@pytest.mark.parametrize(
    ("switches", "message"),
    [
        ({"disabled": "true"}, "disabled: Input should be a valid boolean"),
        ({"enabled": 0}, "enabled: Input should be a valid boolean"),
        ({"exposure": "hiden"}, "exposure: Input should be .*'hidden'"),
        ({"disabled_tools": ["delete_all"]}, '"disabled_tools". Write "disabledTools"'),
        ({"disabledTools": ["delete-all"]}, 'switches off "delete-all".*write "delete_all"'),
        ({"toolExposure": {"deleteall": "hidden"}}, 'switches off "deleteall".*write "delete_all"'),
    ],
)
async def test_a_mistyped_switch_leaves_nothing_on(front, project, switches, message):
    toolbox = front(hub={**bare(project, [{"name": "delete_all"}]), **switches})
    with pytest.raises(ToolError, match=message):
        await call(toolbox, "hub__delete_all")


def test_pi_s_values_are_read_as_pi_reads_them_or_refused(project, monkeypatch):
    def header(value):
        return ServerEntry("a", {"url": "u", "headers": {"x-key": value}}).address(project).headers["x-key"]

    monkeypatch.setenv("SET", "yes")
    assert [*map(header, ["$SET", "Bearer $SET", "pa$word"])] == ["yes", "Bearer yes", "pa$word"]
    with pytest.raises(ValueError, match="RETYPE_TEST_UNSET is not set"):
        header("$RETYPE_TEST_UNSET")
    for value in ("!echo secret", "pa$$secret"):
        with pytest.raises(ValueError, match=r"x-key .*write \$\{NAME\}") as raised:
            header(value)
        assert "secret" not in str(raised.value)
