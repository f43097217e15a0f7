"""The model gets each job's reply once, and never has to poll."""

import base64
import json
import re
import shutil
import struct
import zlib
from dataclasses import replace

import pytest

from tests.driver import Rpc, call, say, script, stage
from tests.gateways import runs_in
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


@pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
def test_escape_stops_the_job_that_the_model_waits_for(pi, model, project, agent_dir, version):
    model.respond = script(JOB, say("waiting"), call("retype_job", action="wait"))
    with Rpc(replace(pi, version=version)) as rpc:
        rpc.prompt()
        rpc.send("prompt", message="wait for it")
        rpc.expect("tool_execution_start", toolName="retype_job")
        rpc.send("abort")
        rpc.expect("agent_settled")
        until(lambda: "The user stopped it" in json.dumps(rpc.events))
        until(lambda: not runs_in(project, "bash"))
        rpc.prompt("go on")
    [message] = job_messages(model.requests[-1])
    assert "cancelled" in message
    assert len(model.requests) == 4 and model.requests[-1].texts("user")[-1] == "go on"


def test_after_escape_an_earlier_requests_job_goes_on_and_wakes_nobody(pi, model, project, agent_dir):
    model.respond = script(JOB, say("waiting"), stage(wait_for_file("never"), timeout_ms=600_000))
    with Rpc(pi) as rpc:
        rpc.prompt()
        rpc.send("prompt", message="something else")
        until(lambda: len(records(agent_dir)) == 2)
        rpc.send("abort")
        rpc.expect("agent_settled")
        end_job(project, agent_dir)
        until(lambda: "the result" in json.dumps(rpc.events))
        rpc.prompt("go on")
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")
    assert len(model.requests) == 4 and model.requests[-1].texts("user")[-1] == "go on"


def test_a_jobs_image_is_resized_as_a_stages_is(pi, model):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, rows = struct.pack(">2I5B", 9000, 90, 8, 0, 0, 0, 0), zlib.compress(bytes(9001 * 90))
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    code = 'await sh("sleep 0.3"); return { type: "image", mimeType: "image/png", data: texts.png }'
    pi.play(stage(code, texts={"png": base64.b64encode(png).decode()}, timeout_ms=1))
    assert job_messages(model.requests[-1])
    [sent] = re.findall(r"data:image/png;base64,([^\"]+)", json.dumps(model.requests[-1].body))
    assert struct.unpack(">2I", base64.b64decode(sent)[16:24]) == (2000, 20)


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
