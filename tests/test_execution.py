"""However a stage behaves, its run ends with the reason and the output so far."""

import asyncio
import json
import os
import signal

import psutil
import pytest

from tests.gateways import BUSY_LOOP, PRINT, UNRESTRICTED, Gate, both_languages, gateway_in, processes_in
from tests.tools.waiting import is_gone, until

ENDINGS = [
    ("typescript", "await new Promise(() => {})", "nothing can settle"),
    ("python", "import asyncio; await asyncio.Event().wait()", "nothing can complete"),
    ("typescript", "process.exit(3)", "exit status 3"),
    ("python", "raise SystemExit(3)", "exit status 3"),
    ("typescript", "process.exit(250)", "exit status 250"),
    ("python", "import os; os._exit(0)", "exit status 0"),
]
SIGNALS = [
    ("typescript", 'process.kill(process.pid, "SIGKILL")', "signal 9"),
    ("python", "import os; os.kill(os.getpid(), 9)", "signal 9"),
]


@pytest.mark.parametrize(
    ("sandbox", "language", "code", "cause"),
    [*(("runtime", *case) for case in ENDINGS)]
    + [(sandbox, *case) for sandbox in ("off", "bubblewrap") for case in ENDINGS + SIGNALS],
)
async def test_a_stage_that_cannot_go_on_fails_with_the_cause(project, sandbox, language, code, cause):
    async with gateway_in(project, language, settings={"sandbox": sandbox}) as gateway:
        reply = await gateway.run(f'{PRINT[language]}("so " + "far");\n{code}')
    assert reply.is_error
    assert cause in reply.text
    assert "so far" in reply.text


@both_languages
async def test_a_killed_worker_fails_its_run_and_the_next_stage_works(project, language):
    gate = Gate()
    async with gateway_in(project, language, tools=[gate.gate]) as gateway:
        replying = asyncio.create_task(gateway.run(f'{PRINT[language]}("so far");\n{Gate.CALL}'))
        await gate.reached.wait()
        (worker,) = processes_in(project)
        worker.kill()
        reply = await replying
        assert "signal 9" in reply.text
        assert "so far" in reply.text
        assert gateway.records.calls(reply.run_id)[0]["status"] == "cancelled"
        assert (await gateway.run("return 1")).text == "1"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", "setInterval(() => {}, 10);"),
        (
            "python",
            "import threading, time; threading.Thread(target=time.sleep, args=[500]).start()",
        ),
    ],
)
async def test_what_is_left_running_after_return_does_not_hold_the_reply(project, language, code):
    async with gateway_in(project, language) as gateway:
        assert (await gateway.run(f"{code}\nreturn 1")).text == "1"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", 'return require("node:fs").readFileSync(0).length'),
        ("typescript", 'return require("node:child_process").execSync("cat", {stdio: [0, "pipe"]}).length'),
        ("python", "import sys; return len(sys.stdin.read())"),
        ("python", 'return len((await sh("cat")).text)'),
    ],
)
async def test_input_ends_at_once(project, language, code):
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        assert (await gateway.run(code)).text == "0"


@both_languages
async def test_a_busy_loop_becomes_a_job_and_cancel_kills_it(project, language):
    async with gateway_in(project, language) as gateway:
        replying = asyncio.create_task(gateway.run(BUSY_LOOP[language], timeout_ms=300))
        await until(lambda: processes_in(project))
        worker = min(processes_in(project), key=psutil.Process.create_time)
        notice = await replying
        assert f"job {notice.run_id}" in notice.text
        assert "cancelled" in (await gateway.job("cancel", notice.run_id)).text
        await until(lambda: is_gone(worker.pid))


async def test_a_server_started_by_a_command_outlives_the_run(project):
    async with gateway_in(project) as gateway:
        pid = int((await gateway.run('return await sh("sleep 100 & echo $!")')).text)
    assert not is_gone(pid)
    os.kill(pid, signal.SIGKILL)


async def test_timeout_ms_outranks_the_foreground_setting(project):
    async with gateway_in(project, settings={"foregroundMs": 1}) as gateway:
        assert (await gateway.run('await sh("sleep 0.2"); return 1', timeout_ms=60_000)).text == "1"
        assert "goes on as job" in (await gateway.run('await sh("sleep 100")')).text


@pytest.mark.parametrize(
    ("language", "every"),
    [
        ("typescript", "await Promise.all([...Array(COUNT).keys()].map((i) => CALL))"),
        ("python", "import asyncio; await asyncio.gather(*[CALL for i in range(COUNT)])"),
    ],
)
async def test_many_calls_at_once_all_finish_and_no_edit_is_lost(project, language, every):
    (project / "f").write_text("".join(f"<{i}>\n" for i in range(20)))
    number = "i" if language == "typescript" else "str(i)"
    edit = f'tools.edit({{"path": "f", "edits": [{{"oldText": "<" + {number} + ">", "newText": "done"}}]}})'
    async with gateway_in(project, language, settings={"foregroundMs": 200_000}) as gateway:
        await gateway.run(every.replace("COUNT", "20").replace("CALL", edit))
        reply = await gateway.run(every.replace("COUNT", "2000").replace("CALL", 'tools.read({"path": "f"})'))
        assert [call["text"] for call in gateway.records.calls(reply.run_id)] == ["done\n" * 20] * 2000


@both_languages
async def test_the_project_and_the_environment_do_not_reach_into_retype(project, language, monkeypatch):
    for name in ("json.py", "asyncio.py", "sitecustomize.py"):
        (project / name).write_text("raise SystemExit('loaded from the project')")
    monkeypatch.setenv("PYTHONPATH", str(project))
    monkeypatch.setenv("NODE_OPTIONS", "--require ./missing.js")
    own = {"typescript": "process.env.NODE_OPTIONS", "python": '__import__("os").environ["NODE_OPTIONS"]'}
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        reply = await gateway.run(f'return [(await sh("printf %s \\"$PYTHONPATH\\"")).text, {own[language]}]')
    assert json.loads(reply.text) == [str(project), "--require ./missing.js"]


async def test_a_write_under_way_finishes_when_the_stage_fails(project):
    started = asyncio.Event()

    async def slow_write() -> None:
        started.set()
        await asyncio.sleep(0.1)
        (project / "f").write_text("whole")

    async def after_start() -> None:
        await started.wait()

    async with gateway_in(project, "typescript", tools=[slow_write, after_start]) as gateway:
        reply = await gateway.run('tools.slow_write({}); await tools.after_start({}); throw new Error("no")')
    assert (project / "f").read_text() == "whole"
    assert "Took effect: slow_write" in reply.text
