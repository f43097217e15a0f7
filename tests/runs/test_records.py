import asyncio
import json
import os
import resource
import shutil
import time
from pathlib import Path

import pytest

from pi_retype.runs.records import NoRecord, Records, Summary
from tests.gateways import Gate, gateway_in, save_settings
from tests.tools.waiting import until


@pytest.fixture
def records(agent_dir):
    return Records(agent_dir)


@pytest.fixture
def stored(records):
    """A record of format 1, as users have them. Never regenerate it: every later release must open it."""
    return shutil.copytree(Path(__file__).parent / "format-1", records.folder / "k314159")


def age(records, id, days):
    then = time.time() - days * 86_400
    os.utime(records.folder / id, (then, then))


async def test_a_record_of_format_1_opens(project, records, stored):
    title = 'console.log("counting"); const words = await sh(texts.command); return { words: '
    assert records.summaries() == [
        Summary(
            "k314159",
            "succeeded",
            "pi",
            "/home/me/shop",
            "typescript",
            title,
            1798231200.5,
            False,
            0.02,
            1,
            4,
            20,
            format=1,
        )
    ]
    async with gateway_in(project) as gateway:
        await gateway.run('state.update(await recall("k314159"))')
        assert (await gateway.job("get", "k314159")).text == 'counting\n{"words":2}'
    call = {
        "index": 0,
        "name": "bash",
        "args": {"command": "echo a b"},
        "status": "ok",
        "ms": 4.2,
        "bytes": 4,
    }
    call |= {"text": "a b\n", "exitCode": 0}
    kept = {"value": {"words": 2}, "logs": "counting\n", "calls": [call], "texts": {"command": "echo a b"}}
    assert gateway.state.items() >= kept.items()
    assert gateway.state["code"] == (stored / "stage.ts").read_text()


def test_a_newer_format_asks_for_an_upgrade_and_new_fields_are_passed_over(records, stored):
    fields = json.loads((stored / "run.json").read_text())
    (stored / "run.json").write_text(json.dumps(fields | {"mood": "fine"}))
    assert records.summary(stored.name).status == "succeeded"
    (stored / "run.json").write_text(json.dumps(fields | {"format": 3}))
    with pytest.raises(NoRecord, match="Upgrade Retype"):
        records.summary(stored.name)


@pytest.mark.parametrize("damage", ["", '{"format": 1, "st', "[]", "\0\0\0", '{"format": 1}'])
def test_a_damaged_record_hides_no_other(records, stored, damage):
    (shutil.copytree(stored, records.folder / "a000001") / "run.json").write_text(damage)
    assert [summary.id for summary in records.summaries()] == [stored.name]


def test_calls_are_read_around_what_a_crash_tore(records, stored):
    calls = stored / "calls.jsonl"
    calls.write_text("\0\0\0\n" + calls.read_text() + '{"index": 1, "na')
    assert [call["status"] for call in records.calls(stored.name)] == ["ok"]


async def test_a_record_is_whole_when_the_reply_comes_and_for_the_user_alone(project, records):
    code = 'print("hi")\nBAD()\nawait sh(texts.command)\nreturn "x" * 50_000'
    mask = os.umask(0)
    try:
        async with gateway_in(project, settings={"rules": ["BAD"]}) as gateway:
            reply = await gateway.run(code, texts={"command": "echo a"})
            files = {file.name: file.read_text() for file in (records.folder / reply.run_id).iterdir()}
    finally:
        os.umask(mask)
    assert files.pop("stage.py") == code
    assert files.pop("ran.py") == code.replace("BAD", "pass  # BAD")
    assert files.pop("runtime.txt").startswith("Python 3.")
    assert json.loads(files.pop("texts.json")) == {"command": "echo a"}
    assert json.loads(files.pop("value.json")) == "x" * 50_000
    assert (
        json.loads(files.pop("calls.jsonl").splitlines()[-1]).items() >= {"text": "a\n", "bytes": 2}.items()
    )
    assert (
        json.loads(files.pop("run.json")).items() >= {"format": 2, "status": "succeeded", "calls": 1}.items()
    )
    assert [json.loads(line)["step"] for line in files.pop("changes.jsonl").splitlines()] == ["gap", "seen"]
    assert files == {"logs.txt": "hi\n", "reply.txt": reply.text}
    assert {path.stat().st_mode & 0o777 for path in [records.folder, *records.folder.rglob("*")]} == {
        0o700,
        0o600,
    }


async def test_an_agent_folder_that_cannot_be_written_costs_only_the_record(project, agent_dir):
    (agent_dir / "retype").write_text("in the way")
    notices = []
    async with gateway_in(project, on_notice=notices.append) as gateway:
        assert (await gateway.run("return 1")).text == "1"
        cut = await gateway.run('return "line\\n" * 50_000')
        assert not cut.is_error
        assert "recall" not in cut.text
        assert "No such run" in (await gateway.run(f'await recall("{cut.run_id}")')).text
    assert notices == [
        f"Runs are not being recorded in {agent_dir}/retype/runs: Not a directory. Stages still run."
    ]


@pytest.mark.parametrize("code", ['print("x" * 30_000_000)', 'return "x" * 30_000_000'])
async def test_a_disk_that_fills_up_costs_only_the_record(project, records, code):
    notices, before = [], resource.getrlimit(resource.RLIMIT_FSIZE)
    async with gateway_in(project, on_notice=notices.append) as gateway:
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000_000, before[1]))  # above pytest's own files
        try:
            reply = await gateway.run(code, timeout_ms=200_000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert (reply.is_error, reply.text[:3]) == (False, "xxx")
        assert "File too large" in notices[0]
        later = await gateway.run("return 1")
    assert records.ids() == [later.run_id]


async def test_keep_days_deletes_old_records_but_no_running_one(project, agent_dir, records):
    async with gateway_in(project, tools=[Gate().gate]) as gateway:
        old, recent = [(await gateway.run("return 1")).run_id for _ in range(2)]
        running = (await gateway.run(Gate.CALL, timeout_ms=1)).run_id
        (records.folder / "notes").mkdir()
        for id, days in ((old, 8), (recent, 6), (running, 8), ("notes", 8)):
            age(records, id, days)
        save_settings(agent_dir / "retype.json", keepDays=7)
        latest = (await gateway.run("return 1")).run_id
        await until(lambda: old not in records.ids())
        records.prune(7)
        assert set(os.listdir(records.folder)) == {recent, running, latest, "notes"}


async def test_a_project_s_keep_days_spares_other_projects(project, records, stored):
    async with gateway_in(project, trust="trusted") as gateway:
        own = (await gateway.run("return 1")).run_id
        for id in (own, stored.name):
            age(records, id, 8)
        save_settings(project / ".pi/retype.json", keepDays=7)
        await gateway.run("return 1")
    await asyncio.get_running_loop().shutdown_default_executor()
    assert own not in records.ids()
    assert stored.name in records.ids()
