import asyncio
import json

import pytest

from tests.gateways import PRINT, Gate, both_languages, gateway_in
from tests.tools.waiting import until


@pytest.fixture
def gate():
    return Gate()


@pytest.fixture
async def gateway(project, gate):
    async with gateway_in(project, tools=[gate.gate]) as opened:
        yield opened


async def start_job(gateway, code=f"{Gate.CALL}; return 42"):
    notice = await gateway.run(code, timeout_ms=1)
    assert notice.run_id in gateway.jobs.running
    return notice.run_id


def push_to(gateway):
    """Does what a host does that passes replies on the moment that they are there."""
    pushed = []
    gateway.jobs.on_change = lambda: pushed.extend(gateway.jobs.take())
    return pushed


@both_languages
async def test_a_job_goes_on_calling_tools_and_its_reply_is_given_once(project, gate, language):
    async with gateway_in(project, language, tools=[gate.gate]) as gateway:
        id = await start_job(gateway, f'{Gate.CALL}; return await sh("echo later")')
        assert (await gateway.run("return 1")).text == "1"
        assert gateway.jobs.take() == []
        gate.opened.set()
        await gateway.jobs.until_ended(id)
        (reply,) = gateway.jobs.take()
        assert reply.text.startswith(f"Job {id} succeeded after")
        assert reply.text.split()[-1] == "later"
        assert gateway.jobs.take() == []
        assert (await gateway.job("get", id)).text == reply.text


async def test_list_and_get_show_a_running_job(gateway, gate):
    assert (await gateway.job()).text == "No jobs."
    id = await start_job(gateway, f'await sh("true"); {PRINT["python"]}("half" + "way"); {Gate.CALL}')
    await gate.reached.wait()
    assert (await gateway.job()).text.startswith(f"{id} running")
    progress = (await gateway.job("get")).text
    for part in (f"Job {id} is still running", "Running: gate", "Done: bash true", "halfway"):
        assert part in progress


@pytest.mark.parametrize(("action", "by_id"), [("wait", True), ("wait", False), ("cancel", True)])
async def test_a_reply_that_retype_job_gives_is_not_pushed_as_well(gateway, gate, action, by_id):
    pushed, id = push_to(gateway), await start_job(gateway)
    acting = asyncio.create_task(gateway.job(action, id if by_id else None))
    await asyncio.sleep(0)
    gate.opened.set()
    reply = await acting
    assert reply.text.startswith(f"Job {id} {'succeeded' if action == 'wait' else 'cancelled'}")
    assert not reply.is_error
    assert pushed == gateway.jobs.take() == []


async def test_a_wait_interrupted_as_its_job_ends_leaves_the_reply_to_be_pushed(gateway, gate):
    id = await start_job(gateway)
    waiting, pushed = asyncio.create_task(gateway.job("wait", id)), []
    gateway.jobs.on_change = lambda: (waiting.cancel(), pushed.extend(gateway.jobs.take()))
    await asyncio.sleep(0)
    gate.opened.set()
    await asyncio.wait([waiting])
    assert [reply.run_id for reply in pushed] == [id]


async def test_of_two_jobs_a_wait_gives_one_and_the_other_is_pushed(gateway, gate):
    pushed, ids = push_to(gateway), [await start_job(gateway), await start_job(gateway)]
    waiting = asyncio.create_task(gateway.job("wait"))
    await asyncio.sleep(0)
    gate.opened.set()
    waited = await waiting
    await gateway.jobs.until_ended()
    assert sorted(reply.run_id for reply in [waited, *pushed]) == sorted(ids)
    assert (await gateway.job("wait")).text == "No job is running."


async def test_no_call_blocks_past_max_wait(project, gate):
    async with gateway_in(project, tools=[gate.gate], max_wait=0.1) as gateway:
        notice = await gateway.run(Gate.CALL, timeout_ms=600_000)
        assert "Use retype_job wait" in notice.text
        assert "still running" in (await gateway.job("wait")).text


@pytest.mark.parametrize("action", ["get", "wait", "cancel"])
@pytest.mark.parametrize("id", ["../../x", "a000000", "a000000/..", "a000000\n", "\0", "\ud800"])
async def test_an_id_is_never_a_path(gateway, agent_dir, action, id):
    (agent_dir / "x").mkdir()
    (agent_dir / "x/run.json").write_text('{"format": 1, "status": "succeeded"}')
    reply = await gateway.job(action, id)
    assert reply.is_error
    assert reply.text.encode().startswith(b"No such job")


async def test_a_later_conversation_can_get_a_reply(project, gateway):
    reply = await gateway.run("return 42")
    async with gateway_in(project) as later:
        assert (await later.job("get", reply.run_id)).text == "42"


async def test_closing_cancels_jobs_and_their_replies_say_why(gateway):
    await start_job(gateway)
    await gateway.close("Pi waited 10 minutes.")
    (reply,) = gateway.jobs.take()
    assert "cancelled. Pi waited 10 minutes." in reply.text


@both_languages
async def test_a_late_job_saves_only_the_state_that_it_changed(project, gate, language):
    delete = {"typescript": "delete", "python": "del"}[language]
    async with gateway_in(project, language, tools=[gate.gate]) as gateway:
        gateway.state = {"shared": "old", "stale": 1}
        id = await start_job(gateway, f'{Gate.CALL}; state["job"] = 1; {delete} state["stale"]')
        await gateway.run('state["shared"] = "new"; state["added"] = 1')
        assert (await gateway.run('state["lost"] = 1; missing()')).is_error
        gate.opened.set()
        await gateway.jobs.until_ended(id)
        assert json.loads((await gateway.run("return state")).text) == {"shared": "new", "added": 1, "job": 1}


async def test_while_a_dialog_is_open_the_stage_stays_in_the_foreground_and_its_call_lives(project, gate):
    async with gateway_in(project, tools=[gate.gate], settings={"bridgeTimeoutMs": 50}) as gateway:
        gateway.clock.pause()
        replying = asyncio.create_task(gateway.run(f"return {Gate.CALL}", timeout_ms=50))
        await gate.reached.wait()
        await asyncio.sleep(0.3)
        gate.opened.set()
        assert (await replying).text == "open"


async def test_while_a_dialog_is_open_a_wait_goes_on(gateway, gate, monkeypatch):
    monkeypatch.setattr("pi_retype.gateway.WAIT_SECONDS", 0.05)
    await gateway.run(f"return {Gate.CALL}", timeout_ms=50)
    gateway.clock.pause()
    waiting = asyncio.create_task(gateway.job("wait"))
    await asyncio.sleep(0.3)
    gate.opened.set()
    assert (await waiting).text.endswith("open")


async def test_after_the_dialog_the_foreground_time_runs_on(gateway, gate):
    gateway.clock.pause()
    replying = asyncio.create_task(gateway.run(Gate.CALL, timeout_ms=50))
    await gate.reached.wait()
    gateway.clock.resume()
    await until(replying.done)
    assert "goes on as job" in replying.result().text


async def test_a_stage_s_timeout_lifts_the_limit_of_its_calls(project):
    async with gateway_in(project, settings={"bridgeTimeoutMs": 50}) as gateway:
        stage = {"code": 'return await sh("sleep 0.5; echo slept")'}
        assert "was stopped after" in (await gateway.call("retype", stage)).text
        assert (await gateway.call("retype", {**stage, "timeout_ms": 60_000})).text == "slept"
