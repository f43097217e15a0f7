"""Pi's session stays small, and a resumed conversation sends the prefix that it sent before."""

import json
import shutil
import sys
from pathlib import Path

from tests.driver import Rpc, call, script, stage
from tests.pi.setting import TOOLS, until, wait_for_file

LIBRARY = {"command": sys.executable, "args": [str(Path(__file__).with_name("library_server.py"))]}
LOOK = stage("return [state.big?.[0] ?? null, state.big?.length ?? null, state.small]")


def fill(letter, size=5_000_000):
    return stage(f'state.big = "{letter}".repeat({size}); state.small = "{letter}"', timeout_ms=60_000)


def session_file(agent_dir):
    [file] = agent_dir.glob("sessions/*/*.jsonl")
    return file


def test_a_large_value_that_changes_often_stays_out_of_the_session(pi, agent_dir):
    pi.play(*map(fill, "abcdefghijklmno"))
    session = session_file(agent_dir)
    assert session.stat().st_size < 100_000
    assert pi.play(LOOK, flags=("-c",))[-1] == '["o",5000000,"o"]'
    assert pi.play(LOOK, flags=("--fork", str(session)))[-1] == '["o",5000000,"o"]'


def test_a_large_value_follows_the_branch_and_can_shrink_or_go(pi, model):
    with Rpc(pi, *TOOLS) as rpc:
        for letter in "ab":
            model.respond = script(fill(letter, 50_000))
            rpc.prompt(f"fill {letter}")
        rpc.send("prompt", message="/back-to fill b")
        rpc.expect("extension_ui_request", message="moved")
        model.respond = script(LOOK, fill("c", 2), LOOK, fill("d", 50_000), stage("delete state.big"), LOOK)
        rpc.prompt()
    looks = [reply for reply in model.requests[-1].replies if reply.startswith('["') or "null" in reply]
    assert looks == ['["a",50000,"a"]', '["c",2,"c"]', '[null,null,"d"]']


def test_the_model_is_told_once_of_a_value_whose_record_is_gone(pi, agent_dir):
    pi.play(fill("a", 10), fill("b", 50_000))
    shutil.rmtree(agent_dir / "retype/runs")
    *_, first, _, second = pi.play(LOOK, stage("state.other = 1"), LOOK, flags=("-c",))
    assert first.startswith("state.big is gone: ") and first.endswith('\n[null,null,"b"]')
    assert second == '[null,null,"b"]'


def test_without_records_the_session_holds_a_large_value(pi, agent_dir):
    (agent_dir / "retype").write_text("in the way of the records' folder")
    pi.play(fill("a", 50_000))
    assert pi.play(LOOK, flags=("-c",))[-1] == '["a",50000,"a"]'


def test_a_resume_keeps_the_prefix_whether_or_not_a_server_has_connected(pi, model, project):
    pi.configure("mcp.json", mcpServers={"library": LIBRARY})

    def connect(_):
        (project / "connect").touch()
        return stage("return tools.mcp__library__count()", timeout_ms=60_000)

    assert pi.play(connect) == ["3"]
    first = model.requests[-1].body
    with Rpc(pi, "-c") as rpc:
        until(lambda: (project / "listed").read_text().count("\n") == 2)
        rpc.send("get_state")
        rpc.expect("response", command="get_state")
        rpc.prompt()
    resumed = model.requests[-1].body
    assert json.dumps(resumed["tools"]) == json.dumps(model.requests[0].body["tools"])
    assert resumed["messages"][: len(first["messages"])] == first["messages"]


def test_steering_ends_a_wait_and_a_follow_up_does_not(pi, model, project):
    def steer_first(_):
        rpc.send("steer", message="sooner", id="early")
        until(lambda: any(event.get("id") == "early" for event in rpc.events))
        return call("retype_job", action="wait")

    def finish(_):
        rpc.send("follow_up", message="afterwards", id="later")
        until(lambda: any(event.get("id") == "later" for event in rpc.events))
        (project / "go").touch()
        return call("retype_job", action="wait")

    job = stage(f'{wait_for_file("go")} await sh("sleep 0.5"); return "the result"', timeout_ms=50)
    model.respond = script(job, call("retype_job", action="wait"), steer_first, finish)
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        rpc.expect("tool_execution_start", toolName="retype_job")
        rpc.send("steer", message="change course")
        rpc.expect("agent_settled")
    _, during, before, waited = model.requests[-1].replies
    assert during == before == "The user interrupted the wait. You are told when a job ends."
    assert model.requests[2].texts("user")[-1] == "change course"
    assert waited.splitlines()[1] == "the result"


def test_a_message_sends_a_running_stage_to_the_background(pi, model, project):
    def release(_):
        (project / "go").touch()
        return call("retype_job", action="wait")

    model.respond = script(stage(f'await sh("touch began"); {wait_for_file("go")} return "late"'), release)
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until((project / "began").exists)
        rpc.send("steer", message="one more thing")
        rpc.expect("agent_settled")
    assert "goes on as job" in model.requests[1].replies[0]
    assert model.requests[1].texts("user")[-1] == "one more thing"
    assert "late" in model.requests[2].replies[1]
