"""Nothing that a stage starts outlives its run, or the process that holds the core."""

import asyncio
import signal
import subprocess
import sys

import psutil
import pytest

from pi_retype.runs.records import Records
from tests.gateways import (
    BUSY_LOOP,
    PRINT,
    SPAWN_SLEEP,
    UNRESTRICTED,
    both_languages,
    gateway_in,
    processes_in,
    runs_in,
    save_settings,
    until_nothing_runs_in,
)
from tests.tools.waiting import is_gone, until

CORE = """
import asyncio, pathlib, sys
from pi_retype.gateway import Gateway
from pi_retype.tools.local import EmbeddedToolbox

async def main(cwd, language, *stages):
    async with Gateway(EmbeddedToolbox(pathlib.Path(cwd)), cwd=cwd, language=language) as gateway:
        gateway.warm_up()
        for code in stages:
            print((await gateway.run(code, timeout_ms=200_000)).text, flush=True)

asyncio.run(main(*sys.argv[1:]))
"""


def is_waiting(core):
    """Whether it has finished starting a child, and so has told the guard of it."""
    return psutil.Process(core.pid).status() == psutil.STATUS_SLEEPING


@pytest.fixture
def start_core(project):
    """Runs stages in a process of their own."""
    started = []

    def start(language, *stages):
        argv = [sys.executable, "-c", CORE, project, language, *stages]
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, start_new_session=True))
        return started[-1]

    yield start
    for core in started:
        core.kill()
        core.communicate()


@both_languages
@pytest.mark.parametrize("how", ["interrupt", "close"])
async def test_cancelling_kills_a_busy_stage_and_its_children(project, language, how):
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        replying = asyncio.create_task(gateway.run(f"{SPAWN_SLEEP[language]}\n{BUSY_LOOP[language]}"))
        await until(lambda: runs_in(project, "sleep"))
        family = processes_in(project)
        if how == "interrupt":
            replying.cancel()
        else:
            await gateway.close()
            assert "cancelled" in (await replying).text
        await until(lambda: all(is_gone(each.pid) for each in family))
    assert [summary.status for summary in gateway.records.summaries()] == ["cancelled"]
    await until_nothing_runs_in(project)


@both_languages
async def test_a_child_of_the_stage_ends_with_the_run(project, language):
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        assert (await gateway.run(f"{SPAWN_SLEEP[language]}\nreturn 1")).text == "1"
        await until(lambda: not runs_in(project, "sleep"))


async def test_cancelling_stops_a_command_under_way(project):
    async with gateway_in(project) as gateway:
        notice = await gateway.run('await sh("sleep 100; sleep 100")', timeout_ms=1)
        await until(lambda: runs_in(project, "sleep"))
        assert "Stopped midway: bash sleep 100" in (await gateway.job("cancel", notice.run_id)).text
        await until(lambda: not runs_in(project, "sleep"))


@both_languages
@pytest.mark.parametrize("sandbox", ["off", "runtime", "bubblewrap"])
async def test_a_killed_core_takes_a_busy_stage_with_it(project, agent_dir, start_core, language, sandbox):
    save_settings(agent_dir / "retype.json", sandbox=sandbox)
    spawn = SPAWN_SLEEP[language] if sandbox == "off" else ""
    steps = ['await sh("true");', spawn, f'{PRINT[language]}("looping");', BUSY_LOOP[language]]
    core, records = start_core(language, "\n".join(steps)), Records(agent_dir)
    await until(lambda: any(records.read(id, "logs.txt") for id in records.ids()))
    (id,) = records.ids()
    assert records.summary(id).status == "running"
    family = psutil.Process(core.pid).children(recursive=True)

    core.kill()
    core.wait()  # it holds the record's lock until its last thread has ended
    await until(lambda: all(is_gone(each.pid) for each in family))
    assert records.summary(id).status == "interrupted"
    async with gateway_in(project, language) as gateway:
        assert (await gateway.run(f'return (await recall("{id}")).logs')).text.strip() == "looping"
        assert "interrupted" in (await gateway.job("get", id)).text


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
async def test_a_command_ends_with_the_core_and_the_record_shows_it(project, agent_dir, start_core, ending):
    core = start_core("python", 'await sh("sleep 100; true")')
    await until(lambda: runs_in(project, "sleep") and is_waiting(core))
    core.send_signal(ending)
    await until_nothing_runs_in(project)
    records = Records(agent_dir)
    assert [call["args"] for call in records.calls(*records.ids())] == [{"command": "sleep 100; true"}]


async def test_a_killed_core_takes_its_interceptor_with_it(agent_dir, start_core):
    save_settings(agent_dir / "retype.json", interceptor=["sleep", "100"])
    core = start_core("python", "return 1")
    await until(lambda: runs_in(agent_dir, "sleep") and is_waiting(core))
    core.kill()
    await until_nothing_runs_in(agent_dir)


async def test_two_processes_share_an_agent_folder(agent_dir, start_core):
    cores = [start_core("python", *(f'return "{name}{n}"' for n in range(5))) for name in "ab"]
    replies = [line for core in cores for line in core.stdout.read().split()]
    records = Records(agent_dir)
    assert sorted(records.recall(id)["value"] for id in records.ids()) == replies
    assert [summary.status for summary in records.summaries()] == ["succeeded"] * 10
