"""Background commands, on the embedded tools. tests/pi/test_background.py has what is particular to Pi."""

import asyncio
import json
import re
import tempfile

import psutil
import pytest

from pi_retype import Retype
from pi_retype.archive.digest import Exchange, digest
from pi_retype.archive.model import Window
from pi_retype.archive.note import note
from pi_retype.limits import BACKGROUND_AT_ONCE, BACKGROUND_LOG_BYTES, MIB
from tests.gateways import both_languages, gateway_in, runs_in, until_nothing_runs_in
from tests.tools.waiting import until

pytestmark = pytest.mark.slow

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def starting(command, **options):
    """The call, in a spelling that both languages take."""
    return f"await sh({json.dumps(command)}, {json.dumps({'background': 1, **options})})"


async def start(gateway, command, **options):
    reply = await gateway.run(f"return ({starting(command, **options)}).id")
    assert not reply.is_error, reply.text
    return reply.text.split("\n")[0]


async def logs(gateway, id):
    await gateway.run(f'state["logs"] = (await recall("{id}")).logs')
    return gateway.state["logs"]


@pytest.mark.parametrize(
    ("language", "options"),
    [
        ("typescript", r"{ background: true, ready: /^on \d+/ }"),
        ("python", r'background=True, ready=re.compile(r"^on \d+")'),
    ],
)
@pytest.mark.parametrize("sandbox", ["off", "bubblewrap"])
async def test_it_is_started_read_listed_and_cancelled(project, language, options, sandbox):
    command = f"echo starting; sleep 0.1; echo on 80; {UNTIL_GO}; echo later; touch said; sleep 100"
    async with gateway_in(project, language, settings={"sandbox": sandbox}) as gateway:
        prefix = "import re\n" if language == "python" else ""
        reply = await gateway.run(f'{prefix}state["server"] = await sh("{command}", {options})')
        id = gateway.state["server"]["id"]
        assert gateway.state["server"] == {"id": id, "text": "starting\non 80\n"} and id in reply.text
        (project / "go").touch()
        await until((project / "said").exists)
        assert await logs(gateway, id) == "starting\non 80\nlater\n"
        assert re.match(rf"{id} running .* \(background command\): echo starting", (await gateway.job()).text)
        assert (await gateway.job("get", id)).text.endswith("on 80\nlater")
        assert "was stopped" in (await gateway.job("cancel", id)).text
        assert not runs_in(project, "sleep") and not gateway.jobs.take()
        summary = gateway.records.summary(id)
        assert (summary.status, summary.job, summary.started_by) == ("cancelled", True, reply.run_id)


@pytest.mark.parametrize("ready", ["up (port", r"port \d+", "Local: up"])
async def test_a_string_is_text_or_a_pattern_and_colours_do_not_hide_it(project, ready):
    async with gateway_in(project) as gateway:
        id = await start(gateway, r"printf '\033[1mLocal\033[22m: up (port 80)'; sleep 100", ready=ready)
        assert await logs(gateway, id) == "Local: up (port 80)"


@both_languages
@pytest.mark.parametrize(
    ("command", "options", "expected"),
    [
        ("echo port in use; exit 3", {"ready": "up"}, "exited with status 3.\nIts output:\nport in use"),
        ("echo done", {"ready": "up"}, "before it was ready.\nIts output:\ndone"),
        ("echo slow; sleep 100", {"ready": "up", "timeout": 0.5}, "in seconds.\nIts output:\nslow"),
        ("echo (", {}, "did not start: "),
        ("sleep 100", {"ready": "up", "cwd": "missing"}, "missing: No such file"),
        ("sleep 100", {"ready": 80}, "ready is a text or a regular expression"),
        ("sleep 100", {"timeout": -1}, "timeout is a positive number"),
        ("sleep 100", {"ready": "up", "background": 0}, "Pass background too"),
    ],
)
async def test_one_that_is_never_ready_rejects_and_is_no_job(project, language, command, options, expected):
    async with gateway_in(project, language) as gateway:
        reply = await gateway.run(starting(command, **options))
        assert reply.is_error and expected in reply.text, reply.text
        assert (await gateway.job()).text == "No jobs." and not runs_in(project, "sleep")


async def test_it_outlives_its_timeout_and_its_death_is_told_once_and_takes_its_children(project):
    async with Retype(cwd=project, language="python") as retype:
        await retype.run(starting(f"sleep 100 & {UNTIL_GO}; echo boom; exit 7", timeout=0.5))
        await asyncio.sleep(0.7)
        assert "running" in (await retype.call("retype_job", {})).text
        (project / "go").touch()
        await until(lambda: retype._gateway.jobs.undelivered)
        first, second = [(await retype.run("return 1")).text for _ in range(2)]
        assert re.fullmatch(r"(?s)1\n\nJob \w+ failed after .* status 7.\nIts output:\nboom", first)
        assert second == "1" and not runs_in(project, "sleep")


async def test_the_archives_note_gives_its_id_and_then_how_it_ended(project):
    def noted(*ids):
        seen = Exchange(f"{UNTIL_GO}; exit 7", "")
        runs = [digest(id, seen, gateway.records.calls(id), []) for id in ids]
        return note(runs, (), Window(200_000), "python", "")

    async with gateway_in(project) as gateway:
        id = await start(gateway, f"{UNTIL_GO}; exit 7")
        stage = gateway.records.summary(id).started_by
        assert f"exit 7 → started as job {id} ({stage})" in noted(stage)
        (project / "go").touch()
        await gateway.jobs.until_ended(id)
        assert f"exit 7 → exit 7 ({id})" in noted(stage, id) and "started" not in noted(stage, id)


async def test_nothing_waits_for_it(project):
    async with gateway_in(project) as gateway, asyncio.timeout(30):
        id = await start(gateway, "sleep 100")
        assert (
            await gateway.job("wait")
        ).text == f"Nothing to wait for: only background commands run ({id})."
        assert (await gateway.job("wait", id)).text.startswith(f"Job {id} is still running")
        await gateway.run('await sh("sleep 0.2"); return "the stage"', timeout_ms=1)
        assert (await gateway.job("wait")).text.endswith("the stage")
    await until_nothing_runs_in(project)


@pytest.mark.parametrize(
    "command", ["sleep 100 &", "sleep 100 & wait", "cat; exit 1", "timeout 100 sleep 100 | cat"]
)
async def test_it_lives_behind_an_ampersand_or_on_an_open_input(project, command):
    async with gateway_in(project) as gateway:
        id = await start(gateway, command)
        await asyncio.sleep(0.4)
        assert id in gateway.jobs.running
    await until_nothing_runs_in(project)


async def test_it_may_tidy_up_but_cannot_refuse_to_stop(project):
    async with gateway_in(project) as gateway:
        id = await start(gateway, "trap 'echo tidied' TERM; echo up; while :; do sleep 0.1; done", ready="up")
        assert "tidied" in (await gateway.job("cancel", id)).text
    await until_nothing_runs_in(project)


async def test_cancelling_the_stage_stops_one_that_is_not_ready(project):
    async with gateway_in(project) as gateway:
        job = await gateway.run(starting("sleep 100", ready="never"), timeout_ms=1)
        await until(lambda: runs_in(project, "sleep"))
        assert "Stopped midway: bash sleep 100" in (await gateway.job("cancel", job.run_id)).text
        await until(lambda: not gateway.commands and not runs_in(project, "sleep"))
        assert not gateway.jobs.take()


async def test_a_flood_is_bounded_and_hides_no_ready_line(project, agent_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
    flood = f"yes {'x' * 99} | head -n"
    async with gateway_in(project) as gateway:
        before = psutil.Process().memory_info().rss
        id = await start(
            gateway, f"{flood} 9000; echo up; {flood} 600000; echo last; touch said; cat", ready="^up"
        )
        await until((project / "said").exists)
        mark, *lines, last = (await logs(gateway, id)).splitlines()
        assert psutil.Process().memory_info().rss - before < 20 * MIB
    assert (mark, {*lines}, last) == ("[cut by Retype: earlier output is not kept]", {"x" * 99}, "last")
    assert (
        sum(file.stat().st_size for file in agent_dir.glob(f"retype/runs/{id}/*"))
        < 1.2 * BACKGROUND_LOG_BYTES
    )
    assert not list(tmp_path.glob("*/retype-*"))


async def test_only_so_many_run_even_if_they_start_together(project):
    async with gateway_in(project, "typescript") as gateway:
        reply = await gateway.run(
            f"const all = Array.from({{ length: {BACKGROUND_AT_ONCE + 1} }}, async () => {starting('cat')});"
            "return (await Promise.allSettled(all)).flatMap(({ reason }) => reason?.message ?? [])"
        )
        assert reply.text.count("which is the limit") == 1 and len(gateway.jobs.running) == BACKGROUND_AT_ONCE


async def test_an_agents_own_bash_is_not_got_around(project):
    def bash(command: str) -> str:
        return "ran elsewhere"

    async with gateway_in(project, tools=[bash]) as gateway:
        assert "cannot run a background command" in (await gateway.run(starting("touch ran"))).text
    assert not (project / "ran").exists()


async def test_the_notice_of_a_stage_that_waits_for_a_watcher_has_the_watcher_s_error(project):
    async with gateway_in(project) as gateway:
        code = 'await sh("echo no such $((1+1))nd module; sleep 100", background=True, ready="compiled")'
        runs = []
        stage = asyncio.create_task(gateway.run(code, watch=runs.append))
        await until(lambda: any(command.activity[1] for command in gateway.commands))
        gateway.to_background(runs[0])
        assert (await stage).text.endswith("Latest output:\nno such 2nd module")
