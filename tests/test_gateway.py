import asyncio
import gc
import json
import math
import weakref

import pytest

from pi_retype.gateway import Gateway
from pi_retype.tools import ToolError
from pi_retype.tools.local import EmbeddedToolbox
from tests.gateways import Gate, both_languages, gateway_in, save_settings
from tests.tools.waiting import until


@both_languages
async def test_stages_sent_together_run_in_order(project, language):
    stages = [
        'await sh("sleep 0.2; echo 1 >> log")',
        'await sh("echo 2 >> log")',
        'return await sh("cat log")',
    ]
    async with gateway_in(project, language) as gateway:
        *_, last = await asyncio.gather(*map(gateway.run, stages))
    assert last.text.split() == ["1", "2"]


async def test_a_stage_cancelled_while_it_waits_its_turn_never_runs_and_lets_none_jump_ahead(project):
    gate = Gate()
    async with gateway_in(project, tools=[gate.gate]) as gateway:
        stages = [f'{Gate.CALL}; state["first"] = 1', 'await sh("touch ran")', "return state"]
        first, second, third = (asyncio.create_task(gateway.run(code)) for code in stages)
        await gate.reached.wait()
        second.cancel()
        await until(lambda: "cancelled" in [each.status for each in gateway.records.summaries()])
        gate.opened.set()
        await first
        assert json.loads((await third).text) == {"first": 1}
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("retype", {}, "needs `code`"),
        ("retype", {"code": "return 1", "texts": {"a": 1}}, "`texts` must map names to strings"),
        ("retype", {"code": "return 1", "timeout_ms": "5"}, "`timeout_ms` must be a number"),
        ("retype_job", {"action": "stop"}, "list, get, wait, cancel"),
        ("bash", {"command": "ls"}, "Call it in a stage"),
    ],
)
async def test_bad_arguments_get_a_reply_with_the_fix(project, name, arguments, complaint):
    async with gateway_in(project) as gateway:
        reply = await gateway.call(name, arguments)
    assert reply.is_error
    assert complaint in reply.text


async def test_any_number_will_do_as_a_timeout(project):
    async with gateway_in(project) as gateway:
        for timeout in (None, 0, -1, 10**400, math.inf, math.nan):
            assert (await gateway.call("retype", {"code": "return 1", "timeout_ms": timeout})).text == "1"


async def test_a_watcher_that_fails_costs_no_run(project):
    async with gateway_in(project) as gateway:
        assert (await gateway.run("print(1)", watch=lambda run: 1 / 0)).text == "1"


async def test_a_toolbox_that_fails_costs_only_that_run(project):
    faults = [RuntimeError("no tools today")]

    class Flaky(EmbeddedToolbox):
        async def tools(self, wait_for=None):
            if faults:
                raise faults.pop()
            return await super().tools()

    async with Gateway(Flaky(project), cwd=project, language="python") as gateway:
        assert "no tools today" in (await gateway.run("return 1")).text
        assert (await gateway.run("return 1")).text == "1"


async def test_closing_does_not_wait_for_a_toolbox_that_hangs(project):
    gate = Gate()

    class Hanging(EmbeddedToolbox):
        async def tools(self, wait_for=None):
            await gate.gate()

    gateway = Gateway(Hanging(project), cwd=project, language="python")
    replying = asyncio.create_task(gateway.run("return 1"))
    await gate.reached.wait()
    await gateway.close("Pi is quitting.")
    assert (await replying).text == "The stage was cancelled. Pi is quitting."
    assert "closed" in (await gateway.run("return 1")).text


@both_languages
async def test_what_the_host_refuses_is_refused_to_tools_sh_and_src_alike(project, language):
    class Refusing(EmbeddedToolbox):
        async def call(self, name, arguments, on_output):
            raise ToolError("Blocked in plan mode")

    (project / "a.py").write_text("secret = 'swordfish'\n")
    calls = ['tools.bash({"command": "touch ran"})', 'sh("touch ran")', 'src.show("a.py")']
    async with Gateway(Refusing(project), cwd=project, language=language) as gateway:
        for call in [*calls, 'src.find("secret")', 'src.insert("a.py", "more = 1")']:
            reply = await gateway.run(f"return await {call}")
            assert "Blocked in plan mode" in reply.text
            assert "swordfish" not in reply.text
    assert {file.name: file.read_text() for file in project.iterdir()} == {"a.py": "secret = 'swordfish'\n"}


async def test_a_wrong_settings_file_stops_stages_until_it_is_fixed(project, agent_dir):
    notices = []
    async with gateway_in(project, settings={"rule": ["rm"]}, on_notice=notices.append) as gateway:
        for _ in range(2):
            reply = await gateway.run('await sh("touch ran")')
            assert reply.text == f'Nothing ran: {agent_dir}/retype.json: unknown key "rule". Write "rules".'
        save_settings(agent_dir / "retype.json", maxOutputBytes=512)
        assert 0 < len((await gateway.run('return "x" * 5000')).text.encode()) <= 512
    assert len(notices) == 1
    assert not (project / "ran").exists()


async def test_the_language_stays_as_the_prompt_taught_it(project, agent_dir):
    async with gateway_in(project, None, settings={"language": "python"}) as gateway:
        await gateway.declarations()
        save_settings(agent_dir / "retype.json", language="typescript")
        assert (await gateway.run("return len([1, 2])")).text == "2"


async def test_direct_tools_are_not_described_twice(project):
    gate = Gate()
    async with gateway_in(project, tools=[gate.gate]) as gateway:
        assert "tools.gate" in (await gateway.declarations())[0].description
    async with gateway_in(project, tools=[gate.gate], settings={"directTools": ["gate"]}) as gateway:
        assert "tools.gate" not in (await gateway.declarations())[0].description


async def test_a_run_s_memory_is_freed_when_it_ends_and_not_at_some_later_collection(project):
    runs = weakref.WeakSet()
    gc.disable()
    try:
        async with gateway_in(project) as gateway:
            for code in ('print(await sh("ls"))', 'await tools.read(path="missing")', "raise SystemExit"):
                await gateway.run(code, watch=runs.add)
            await gateway.job(
                "cancel", (await gateway.run("while True: pass", timeout_ms=1, watch=runs.add)).run_id
            )
            await until(lambda: not runs)
    finally:
        gc.enable()
