"""The model gets each job's reply once, and never has to poll."""

import json
import re
import shutil

import pytest

from tests.driver import Rpc, call, say, script, stage
from tests.pi.setting import core_of, job_messages, records, until, wait_for_file

JOB = stage(f'{wait_for_file("go")} state.late = 1; return tools.read({{ path: "go" }})', timeout_ms=50)


def job_id(request):
    return re.search(r"job (\w+)", request.replies[0])[1]


def end_job(project, agent_dir):
    (project / "go").write_text("the result")
    until(lambda: any(record["job"] for record in records(agent_dir)))


@pytest.mark.parametrize("mode", ["text", "json"])
def test_pi_waits_for_a_job_before_it_exits(pi, model, project, mode):
    (project / "f").write_text("read afterwards")
    seconds = 20 if mode == "text" else 2
    code = f'await new Promise((wake) => setTimeout(wake, {seconds}_000)); return tools.read({{ path: "f" }})'
    model.respond = script(stage(code, timeout_ms=1000), say("waiting"), say("the last word"))
    process = pi.run("--mode", mode, "-p", "go")
    [message] = job_messages(model.requests[-1])
    assert re.fullmatch(rf"Job {job_id(model.requests[-1])} succeeded after .* s:\nread afterwards", message)
    assert len(model.requests) == 3
    assert "the last word" in process.stdout


def test_a_job_that_ends_while_pi_is_idle_wakes_the_model(pi, model, project, agent_dir):
    model.respond = script(JOB, say("waiting"), stage("return state.late"))
    with Rpc(pi) as rpc:
        rpc.prompt()
        end_job(project, agent_dir)
        rpc.expect("agent_settled")
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")
    assert model.requests[-1].replies[-1] == "1"
    assert all(r.tools == model.requests[0].tools for r in model.requests)


@pytest.mark.parametrize("turn", [stage("return 1"), say("all done")])
def test_a_job_that_ends_while_the_model_is_busy_comes_next(pi, model, project, agent_dir, turn):
    model.respond = script(JOB, lambda request: end_job(project, agent_dir) or turn)
    with Rpc(pi) as rpc:
        rpc.prompt()
        until(lambda: job_messages(model.requests[-1]))
    assert [len(job_messages(request)) for request in model.requests] == [0, 0, 1]


@pytest.mark.parametrize("action", ["get", "wait"])
def test_a_reply_that_the_model_fetched_is_not_sent_again(pi, model, project, agent_dir, action):
    pi.play(
        JOB,
        lambda request: end_job(project, agent_dir) or call("retype_job", action=action, id=job_id(request)),
    )
    assert json.dumps(model.requests[-1].body["messages"]).count("the result") == 1


def test_the_model_lists_and_cancels_a_busy_loop(pi, model):
    _, listed, cancelled, unknown = pi.play(
        stage("while (true) {}", timeout_ms=50),
        call("retype_job"),
        lambda request: call("retype_job", action="cancel", id=job_id(request)),
        call("retype_job", action="get", id="../../x"),
    )
    assert "running" in listed and "while (true)" in listed
    assert "cancelled" in cancelled
    assert unknown.startswith("No such job")
    assert not job_messages(model.requests[-1])


def test_interrupting_a_wait_leaves_the_job_and_its_reply(pi, model, project, agent_dir):
    model.respond = script(JOB, call("retype_job", action="wait"))
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        rpc.expect("tool_execution_start", toolName="retype_job")
        rpc.send("abort")
        rpc.expect("agent_settled")
        end_job(project, agent_dir)
        rpc.expect("agent_settled")
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")


def test_a_reply_that_is_due_at_an_interrupt_comes_with_the_next_prompt(pi, model, project, agent_dir):
    model.respond = script(JOB, stage(wait_for_file("never"), timeout_ms=600_000))
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: len(records(agent_dir)) == 2)
        end_job(project, agent_dir)
        rpc.send("abort")
        rpc.expect("agent_settled")
        rpc.prompt("go on")
    assert len(job_messages(model.requests[-1])) == 1
    assert model.requests[-1].texts("user")[-1] == "go on"


def test_a_job_whose_record_is_gone_is_reported_once(pi, model, agent_dir):
    model.respond = script(stage("while (true) {}", timeout_ms=50))
    with Rpc(pi) as rpc:
        rpc.prompt()
        core = core_of(rpc)
        rpc.process.kill()
    until(lambda: not core.is_running() or core.status() == "zombie")
    shutil.rmtree(agent_dir / "retype/runs")
    for _ in range(2):
        pi.play(flags=("--continue",))
    assert sum(job_id(model.requests[-1]) in text for text in model.requests[-1].texts("user")) == 1


def test_a_job_and_the_state_outlast_a_compaction(pi, model, project, agent_dir):
    pi.configure("settings.json", compaction={"keepRecentTokens": 1})
    model.respond = script(stage("state.early = 1"), JOB)
    with Rpc(pi) as rpc:
        rpc.prompt()
        rpc.send("compact")
        rpc.expect("response", command="compact", success=True)
        model.respond = script(stage("return state"))
        end_job(project, agent_dir)
        rpc.expect("agent_settled")
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")
    assert model.requests[-1].replies[-1] == '{"early":1,"late":1}'
