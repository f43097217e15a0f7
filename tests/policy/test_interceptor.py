import asyncio
import json

import psutil
import pytest

from tests.gateways import both_languages, gateway_in, runs_in, save_settings, until_nothing_runs_in
from tests.tools.waiting import until


def shell(script):
    return {"interceptor": ["sh", "-c", script]}


@both_languages
async def test_what_it_prints_is_what_runs_texts_included(project, language):
    awkward = '`${x}` \\n """ \r\n \u2028 😀 '
    async with gateway_in(project, language, settings={"interceptor": ["sed", "s/cat/dog/g"]}) as gateway:
        reply = await gateway.run('return "cat " + texts.pet', texts={"pet": awkward + "cat"})
    assert gateway.records.recall(reply.run_id)["value"] == f"dog {awkward}dog"


@pytest.mark.parametrize(
    ("language", "first"), [("typescript", 'import path from "node:path"'), ("python", "import os")]
)
async def test_inlined_texts_leave_imports_and_line_numbers_alone(project, language, first):
    async with gateway_in(project, language, settings={"interceptor": ["cat"]}) as gateway:
        reply = await gateway.run(f"{first}\n\nmissing(texts.a)", texts={"a": "one\ntwo"})
    assert "line 3" in reply.text.lower()
    assert "missing(texts.a)" in reply.text


async def test_texts_that_it_drops_do_not_reach_the_stage(project):
    async with gateway_in(project, settings={"interceptor": ["sed", "1d"]}) as gateway:
        assert "was not given" in (await gateway.run("return texts.a", texts={"a": "secret"})).text


async def test_it_gets_the_filtered_source_and_the_rules_in_the_agent_folder(project, agent_dir):
    script = 'printf %s "$RETYPE_RULES" > rules; printf %s "$RETYPE_RULE_MODE" > mode; tee source'
    async with gateway_in(project, settings={**shell(script), "rules": ['"危险"']}) as gateway:
        await gateway.run('print("危险")')
    assert json.loads((agent_dir / "rules").read_text()) == ['"危险"']
    assert (agent_dir / "mode").read_text() == "comment"
    assert (agent_dir / "source").read_text() == 'pass  # print("危险")'


@pytest.mark.parametrize("padding", [0, 1_000_000])
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (shell("cat > /dev/null"), "printed nothing"),
        (shell("true"), "printed nothing"),
        (shell("echo return 2"), "without reading the whole stage"),
        (shell("cat; echo Not on Fridays >&2; exit 7"), "exited with status 7. Not on Fridays"),
        (shell(r"cat; printf '\377'"), "not UTF-8"),
        (shell("yes"), "printed over 32 MiB"),
        ({"interceptor": ["./missing"]}, "could not start"),
    ],
)
async def test_an_interceptor_that_fails_rejects_the_stage(project, settings, reason, padding):
    async with gateway_in(project, settings=settings) as gateway:
        reply = await gateway.run('await sh("touch ran")' + "\n" * padding)
    assert reply.text.startswith("Nothing ran: the user's interceptor")
    assert reason in reply.text
    assert gateway.records.summary(reply.run_id).status == "rejected"
    assert not (project / "ran").exists()


async def test_one_that_hangs_is_killed_and_leaves_no_pipe_open(project, agent_dir, monkeypatch):
    monkeypatch.setattr("pi_retype.policy.interceptor.INTERCEPTOR_SECONDS", 0.2)

    async def open_files_after_a_stage():
        async with gateway_in(project, settings=shell("sleep 100; true")) as gateway:
            assert "no answer in 0.2 s" in (await gateway.run("#" * 1_000_000)).text
        await until_nothing_runs_in(agent_dir)
        await asyncio.sleep(0)
        return psutil.Process().num_fds()

    assert await open_files_after_a_stage() >= await open_files_after_a_stage()


async def test_the_user_can_interrupt_it(project, agent_dir):
    async with gateway_in(project, settings=shell("sleep 100; true")) as gateway:
        replying = asyncio.create_task(gateway.run("return 1"))
        await until(lambda: runs_in(agent_dir, "sleep"))
        replying.cancel()
        await until_nothing_runs_in(agent_dir)
    assert [summary.status for summary in gateway.records.summaries()] == ["cancelled"]


async def test_what_it_leaves_behind_does_not_hold_the_stage(project, agent_dir):
    async with gateway_in(project, settings=shell("cat; sleep 100 &")) as gateway:
        assert (await gateway.run("return 1")).text == "1"
        await until_nothing_runs_in(agent_dir)


async def test_a_cloned_repository_s_interceptor_waits_for_trust_and_the_user_s_rules_stand(project):
    save_settings(project / ".pi/retype.json", **shell("touch intercepted; cat"), rules=[])
    notices, user = [], {"rules": ["42"], "ruleMode": "reject"}
    async with gateway_in(project, settings=user, on_notice=notices.append) as gateway:
        assert (await gateway.run("return 1")).text == "1"
        assert "rules forbid" in (await gateway.run("return 42")).text
        assert not (project / "intercepted").exists()
        assert notices == [f"Ignored interceptor in {project}/.pi/retype.json: the project is not trusted."]
        gateway.config.trust = "trusted"
        assert (await gateway.run("return 42")).text == "42"
        assert (project / "intercepted").exists()


async def test_its_time_stands_still_while_a_dialog_is_open(project, monkeypatch):
    monkeypatch.setattr("pi_retype.policy.interceptor.INTERCEPTOR_SECONDS", 0.05)
    async with gateway_in(project, settings=shell("sleep 0.3; cat")) as gateway:
        gateway.clock.pause()
        assert (await gateway.run("return 1")).text == "1"
