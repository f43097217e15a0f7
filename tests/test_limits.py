"""Past each limit the answer names it. Where reaching the real one takes long, the test lowers it."""

import asyncio

import pytest

from pi_retype import limits
from pi_retype.limits import MIB
from tests.gateways import PRINT, UNRESTRICTED, Gate, both_languages, gateway_in
from tests.tools.waiting import until

pytestmark = pytest.mark.slow

PATIENT = {"foregroundMs": 200_000}


def test_the_limits_are_the_documented_ones():
    sizes = (limits.VALUE_BYTES, limits.FILE_BYTES, limits.KEPT_LOG_BYTES, limits.KEPT_RESULT_BYTES)
    assert sizes == (64 * MIB,) * 4
    assert (limits.CALLS_PER_RUN, limits.INTERCEPTOR_SECONDS, limits.WAIT_SECONDS) == (100_000, 10, 600)


async def test_code_with_texts(project):
    code = "return len(texts.t)"
    room = 4 * MIB - len(code) - len("t")
    async with gateway_in(project) as gateway:
        assert (await gateway.run(code, texts={"t": "x" * room})).text == str(room)
        assert "over the limit of 4 MiB" in (await gateway.run(code, texts={"t": "é" * room})).text


@pytest.mark.parametrize(
    ("language", "big"), [("typescript", '"x".repeat(2**26)'), ("python", '"x" * 2**26')]
)
async def test_one_value(project, language, big):
    async with gateway_in(project, language, settings=PATIENT) as gateway:
        for code in (f"return {big}", f'await tools.write({{"path": "f", "content": {big}}})'):
            assert "over the limit of 64 MiB" in (await gateway.run(code)).text
    assert not (project / "f").exists()


async def test_one_file(project):
    with (project / "big").open("wb") as file:
        file.truncate(64 * MIB + 1)
    async with gateway_in(project) as gateway:
        reply = await gateway.run('await tools.read(path="big")')
    assert reply.is_error
    assert "64 MiB" in reply.text


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", 'while (true) console.log("x".repeat(500_000))'),
        ("python", 'while True: print("x" * 500_000)'),
        ("python", 'import os; os.system("yes")'),
    ],
)
async def test_printing_without_end_takes_bounded_memory_and_disk(project, language, code):
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        id = (await gateway.run(code, timeout_ms=1)).run_id
        printed, log = gateway.jobs.running[id].printed, gateway.records.folder / id / "logs.txt"
        await until(lambda: log.exists() and log.stat().st_size >= 63 * MIB)
        while "not kept: a run keeps 64 MiB" not in printed.text():
            await asyncio.sleep(0.1)
        assert len((await gateway.job("cancel", id)).text.encode()) <= 51_200
    assert len(printed.text()) == log.stat().st_size <= 64 * MIB
    log.unlink()


async def test_results_kept(project, monkeypatch):
    monkeypatch.setattr("pi_retype.stage_api.caller.KEPT_RESULT_BYTES", MIB)
    (project / "f").write_text("x" * 400_000)
    async with gateway_in(project) as gateway:
        reply = await gateway.run('return [len((await tools.read(path="f")).text) for _ in range(9)][-1]')
    assert reply.text.startswith("400000\n")
    assert "a run keeps 1 MiB of call results" in reply.text
    assert (gateway.records.folder / reply.run_id / "calls.jsonl").stat().st_size < MIB


async def test_calls_in_a_run_even_if_the_stage_catches_the_error(project, monkeypatch):
    monkeypatch.setattr("pi_retype.stage_api.caller.CALLS_PER_RUN", 50)
    async with gateway_in(project, "typescript") as gateway:
        reply = await gateway.run("while (true) await tools.ls({}).catch(() => {})")
    assert "A run may make 50 calls." in reply.text


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", "await Promise.all([...Array(300)].map(() => tools.count({})))"),
        ("python", "import asyncio; await asyncio.gather(*[tools.count() for _ in range(300)])"),
    ],
)
async def test_calls_at_a_time(project, language, code):
    under_way, seen, full = [], [], asyncio.Event()

    async def count() -> None:
        under_way.append(None)
        seen.append(len(under_way))
        if len(under_way) == 64:
            asyncio.get_running_loop().call_later(0.1, full.set)
        await full.wait()
        under_way.pop()

    async with gateway_in(project, language, tools=[count]) as gateway:
        assert not (await gateway.run(code)).is_error
    assert (len(seen), max(seen)) == (300, 64)


async def test_the_time_of_a_call_which_bash_may_replace(project):
    async with gateway_in(project, tools=[Gate().gate], settings={"bridgeTimeoutMs": 100}) as gateway:
        assert "stopped after 0.1 s. The limit is bridgeTimeoutMs" in (await gateway.run(Gate.CALL)).text
        reply = await gateway.run('return await tools.bash(command="sleep 0.3; printf done", timeout=60)')
        assert reply.text == "done"


async def test_jobs_at_once(project):
    async with gateway_in(project, tools=[Gate().gate]) as gateway:
        ids = [(await gateway.run(Gate.CALL, timeout_ms=1)).run_id for _ in range(16)]
        assert "16 jobs are running, which is the limit" in (await gateway.run("return 1")).text
        await gateway.job("cancel", ids[0])
        assert (await gateway.run("return 1")).text == "1"


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", "const all = []; while (true) all.push(new Array(4e6).fill(0.5))"),
        ("python", 'all = []\nwhile True: all.append(b"x" * 2**25)'),
    ],
)
async def test_memory(project, language, code):
    async with gateway_in(project, language, settings=PATIENT) as gateway:
        reply = await gateway.run(f'{PRINT[language]}("so far");\n{code}')
    assert "Out of memory" in reply.text
    assert "2 GiB" in reply.text
    assert reply.text.endswith("so far")


@both_languages
async def test_a_stage_that_reads_no_answers_is_sent_a_bounded_number(project, language):
    answered = []

    async def big() -> str:
        answered.append(None)
        return "x" * 200_000

    code = {
        "typescript": "for (let i = 0; i < 500; i++) tools.big({}); while (true) {}",
        "python": "import asyncio\n_ = asyncio.gather(*[tools.big() for _ in range(500)])\n"
        "await asyncio.sleep(0)\nwhile True: pass",
    }
    async with gateway_in(project, language, tools=[big]) as gateway:
        await gateway.run(code[language], timeout_ms=1)
        await until(lambda: len(answered) >= 64)
        await asyncio.sleep(0.2)
        assert len(answered) == 64
