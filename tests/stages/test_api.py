"""The names that a stage sees."""

import json
import re
import shlex
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SHOP = "def total(items):\n    net = sum(items)\n    tax = net * 0.2\n    return net + tax\n"
FAILING_TESTS = """import pytest

@pytest.mark.parametrize("n", range(12))
def test_price(n):
    for i in range(12):
        print("DEBUG pricing item", i)
    assert n < 0, "price is wrong"

def test_name():
    assert "a" == "b"

@pytest.mark.parametrize("n", range(60))
def test_fine(n):
    pass
"""
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -v --tb=short --color=yes -p no:cacheprovider"


async def test_a_tool_gives_text_and_data_and_its_error_can_be_caught(stages):
    text = await stages.reply(
        """const r = await tool("github.search", {query: "q"});
try { await tools.ls({path: "gone"}) } catch (error) { return [r.text, r.data, error.message] }""",
        """r = await tool("github.search", query="q")
try: await tools.ls(path="gone")
except ToolError as error: return [r.text, r.data, str(error)]""",
    )
    assert text == '["github.search",{"asked":{"query":"q"}},"ENOENT: gone does not exist."]'


async def test_a_stage_runs_in_the_project(stages, project):
    assert await stages.reply("return process.cwd()", "return os.getcwd()") == str(project)


async def test_own_variables_may_shadow_the_api(stages):
    names = ["tools", "tool", "sh", "src", "texts", "state", "recall", "require"]
    declarations = "\n".join(f"{stages.pick('const ', '')}{name} = 1" for name in names)
    await stages.reply('state["kept"] = 1')
    assert await stages.reply(f"{declarations}\nreturn {' + '.join(names)}") == "8"
    assert stages.gateway.state == {"kept": 1}


async def test_describe_tools_gives_the_real_schemas(stages):
    describe = stages.pick("describeTools", "describe_tools")
    dump = stages.pick("JSON.stringify", '__import__("json").dumps')
    [tool] = json.loads(await stages.reply(f'return {dump}(await {describe}(["github_search"]))'))
    assert tool == {
        "name": "github.search",
        "description": "Search code.",
        "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    }
    assert (
        await stages.reply("return (await describeTools()).length", "return len(await describe_tools())")
        == "12"
    )


async def test_an_unknown_name_costs_only_its_own_description(stages):
    describe = stages.pick("describeTools", "describe_tools")
    problem = "No tool is named mcp__jira. There are: mcp__jira__create-ticket, mcp__jira__close-ticket"
    assert await stages.reply(f'return (await {describe}("ls", "mcp__jira"))[0].name') == f"ls\n[{problem}]"
    assert (await stages.failure(f'await {describe}("mcp__jira")')).endswith(f"\n{problem}")


async def test_search_tools_puts_the_best_first(stages):
    search = stages.pick("searchTools", "search_tools")
    assert await stages.reply(f'return (await {search}("bug report"))[0].name') == "mcp__jira__create-ticket"


async def test_state_is_saved_only_by_a_run_that_succeeds(stages):
    await stages.reply('state["a"] = [1]\nstate["b"] = 2')
    await stages.failure('state["b"] = 3\nawait tools.nope()')
    assert await stages.reply("return state") == '{"a":[1],"b":2}'
    await stages.reply("state.a.push(2); delete state.b", 'state["a"].append(2); del state["b"]')
    assert stages.gateway.state == {"a": [1, 2]}


async def test_state_holds_json_and_awaited_calls(typescript):
    await typescript.reply('state.a = {gone: undefined, out: sh("printf x").text}')
    assert typescript.gateway.state == {"a": {"out": "x"}}


async def test_a_late_job_saves_only_the_keys_that_it_changed(stages):
    await stages.reply('state["a"] = 1')
    slow = 'await sh("until [ -e go ]; do sleep 0.02; done")\nstate["late"] = 1'
    job = await stages.gateway.run(slow, timeout_ms=1)
    await stages.reply('state["a"] = 2')
    await stages.reply('await sh("touch go")')
    await stages.gateway.job("wait", job.run_id)
    assert stages.gateway.state == {"a": 2, "late": 1}


async def test_recall_has_the_value_the_logs_and_the_calls(stages):
    run = await stages.run(
        'console.log("p"); await sh("printf c"); return [1]', 'print("p"); await sh("printf c"); return [1]'
    )
    code = f'r = await recall("{run.run_id}")\nreturn [r.value, r.logs[0], r.calls[0].text, r.calls[0].args]'
    assert await stages.reply(code) == '[[1],"p","c",{"command":"printf c"}]'
    assert (await stages.failure('await recall("../x")')).endswith("\nNo such run: ../x")


async def test_src_prints_nothing_twice(stages, project):
    (project / "shop.py").write_text(SHOP)
    text = await stages.reply('return [await src.find("total"), await src.show("shop.py#total")]')
    assert text == f"== shop.py:1-4 total\n{SHOP}---\n== shop.py:1-4 total (shown above)"


async def test_src_says_when_a_search_was_capped(typescript, project):
    (project / "many.txt").write_text("hit\n" * 100_001)
    reply = await typescript.reply('const r = await src.find("hit"); return [r.truncated, r.data.length]')
    assert reply == "[true,100000]\n[src.find hit: the result is not whole. Narrow the search.]"


async def test_src_works_through_the_toolbox(stages, project):
    (project / "shop.py").write_text(SHOP)
    reply = await stages.run('await src.insert("shop.py", "TAX = 1", {"before": "#total"})')
    names = [call["name"] for call in stages.gateway.records.calls(reply.run_id)]
    assert names == ["src.insert", "read", "read", "edit", "read"]


async def test_inserts_and_edits_at_once_all_land(stages, project):
    (project / "a.txt").write_text("first\n")
    edit = 'tools.edit({"path": "a.txt", "edits": [{"oldText": "first", "newText": "1st"}]})'
    await stages.reply(f'return [src.insert("a.txt", "one"), {edit}, src.insert("./a.txt", "two")]')
    assert (project / "a.txt").read_text().split() == ["1st", "one", "two"]


@pytest.mark.parametrize(
    ("in_typescript", "in_python"),
    [
        ("return r", None),
        ('return {"tests": [r.text]}', None),
        ("return `Tests:\\n${r.text.trim()}!`", 'return f"Tests:\\n{r.text.strip()}!"'),
        ("console.log(r.text)", "print(r.text)"),
        ("console.log(r.text); null.x", "print(r.text); None.x"),
        ("throw new Error(r.text)", "raise ValueError(r.text)"),
        ("null.x", "None.x"),
    ],
)
async def test_a_test_log_is_folded_wherever_the_stage_put_it(stages, project, log, in_typescript, in_python):
    (project / "test.sh").write_text(f"cat {shlex.quote(str(log))}; exit 1")
    reply = await stages.run(f'r = await sh("sh test.sh")\n{stages.pick(in_typescript, in_python)}')
    assert "test_fine[30]" not in reply.text and "[cut " not in reply.text
    assert "\x1b" not in reply.text
    assert reply.text.count("13 failed") == 1
    assert all(
        fact in reply.text for fact in ("price is wrong", "test_shop.py:7", "'a' == 'b'", "test_shop.py:10")
    )
    assert "[exit 1" in reply.text
    [source] = re.findall(r"\[\d+ lines left out: (.*\.text)\]", reply.text)
    assert await stages.reply(f"return {source} == texts.log", log=log.read_text()) == "true"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """300 lines from the real pytest, in colour."""
    folder = tmp_path_factory.mktemp("log")
    (folder / "test_shop.py").write_text(FAILING_TESTS)
    output = subprocess.run(PYTEST, shell=True, cwd=folder, capture_output=True, text=True).stdout
    assert output.count("\n") > 300 and "\x1b" in output
    (folder / "log").write_text(output)
    return folder / "log"
