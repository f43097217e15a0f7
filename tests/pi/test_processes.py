"""However a conversation ends, nothing of it runs on, and the model is told."""

import contextlib
from dataclasses import replace

import psutil
import pytest

from pi_retype.runs.records import Records
from tests.driver import Rpc, Turn, say, script, stage
from tests.pi.setting import TOOLS, core_of, descendants, job_messages, until
from tests.tools.waiting import is_gone

SPAWN = 'require("node:child_process").spawn("sleep", ["100"]);'
BUSY = f'{SPAWN} require("node:fs").writeFileSync("started", ""); while (true) {{}}'
IN_PI = f'{SPAWN} await sh("touch started; sleep 100")'


@pytest.fixture(autouse=True)
def stages_may_start_children(pi):
    pi.configure("retype.json", sandbox="off")


def start(rpc, project):
    """Prompts, and gives all that runs below Pi once the stage is under way."""
    rpc.send("prompt", message="go")
    until((project / "started").exists)
    return descendants(rpc)


def all_gone(processes):
    return until(lambda: all(is_gone(process.pid) for process in processes))


def workers_of(rpc):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [child for child in core_of(rpc).children() if child.name() != "sh" and not is_gone(child.pid)]
    return []


def sleepers(processes):
    found = [process for process in processes if not is_gone(process.pid) and process.name() == "sleep"]
    assert found
    return found


@pytest.mark.parametrize("code", [BUSY, IN_PI], ids=["busy", "in a command"])
def test_an_interrupt_cancels_the_stage(pi, model, project, code):
    model.respond = script(stage(code, timeout_ms=600_000))
    with Rpc(pi) as rpc:
        children = sleepers(start(rpc, project))
        parents = [child.parent() for child in children if child.ppid() != rpc.process.pid]
        rpc.send("abort")
        rpc.expect("agent_settled")
        all_gone(children + parents)
        model.respond = script(stage("return 1"))
        rpc.prompt()
    cancelled, after = model.requests[-1].replies
    assert cancelled.startswith("The stage was cancelled.")
    assert after == "1"


def test_stages_in_a_row_each_find_a_fresh_worker_waiting_and_one_is_left_when_idle(pi, model):
    code = """const found = [globalThis.mark, Array.prototype.mark, process.env.MARK, process.cwd() === "/"];
    globalThis.mark = Array.prototype.mark = process.env.MARK = "x"; process.chdir("/");
    return `${process.pid} ${found.some(Boolean)}`"""
    waiting = []

    def send_three(_):
        until(lambda: len(workers_of(rpc)) == 3)
        waiting.extend(workers_of(rpc))
        return three

    three = stage(code) + stage(code) + stage(code)
    with Rpc(pi) as rpc:
        for turn in (three, send_three):
            model.respond = script(turn, lambda _: until(lambda: len(workers_of(rpc)) == 3) and say("done"))
            rpc.prompt()
            until(lambda: len(workers_of(rpc)) == 1)
    assert sorted(model.requests[-1].replies[3:]) == sorted(f"{worker.pid} false" for worker in waiting)


def test_workers_start_while_the_first_stages_in_a_row_stream_in(pi, model):
    model.respond = script(replace(sum([stage("return 1")] * 6, Turn()), stall_at="return"))
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: model.requests and len(workers_of(rpc)) == 4)
        rpc.send("abort")
        until(lambda: len(workers_of(rpc)) == 1)


def test_the_core_starts_before_the_first_prompt(pi):
    with Rpc(pi) as rpc:
        until(lambda: any("-S" in child.cmdline() for child in psutil.Process(rpc.process.pid).children()))


def test_an_interrupt_stops_an_interceptor_that_hangs(pi, model, project):
    pi.configure("retype.json", interceptor=["sh", "-c", 'touch "$0"; exec sleep 100', f"{project}/started"])
    model.respond = script(stage("return 1"))
    with Rpc(pi) as rpc:
        children = start(rpc, project)
        rpc.send("abort")
        ended = rpc.expect("tool_execution_end", toolName="retype")
        all_gone([child for child in children if is_gone(child.pid) or child.name() in ("sleep", "touch")])
    assert "cancelled" in ended["result"]["content"][0]["text"]


@pytest.mark.parametrize("ending", ["reload", "new session", "quit"])
@pytest.mark.parametrize("code", [BUSY, IN_PI], ids=["busy", "in a command"])
def test_ending_the_conversation_cancels_its_jobs(pi, model, project, agent_dir, code, ending):
    model.respond = script(stage(code, timeout_ms=50), say("waiting"))
    with Rpc(pi, *TOOLS) as rpc:
        processes = start(rpc, project)
        rpc.expect("agent_settled")
        [session] = agent_dir.glob("sessions/*/*.jsonl")
        if ending != "quit":
            rpc.send("prompt", message="/restart") if ending == "reload" else rpc.send("new_session")
            all_gone(processes)
            assert rpc.process.poll() is None
    all_gone(processes)
    assert pi.play(stage("return 1"), flags=("--session", str(session)))[-1] == "1"
    [message] = job_messages(model.requests[-1])
    assert "cancelled" in message


def test_when_pi_is_killed_nothing_is_left_and_a_resume_tells_of_the_job(pi, model, project):
    model.respond = script(stage(BUSY, timeout_ms=50), say("waiting"))
    with Rpc(pi) as rpc:
        processes = start(rpc, project)
        rpc.expect("agent_settled")
        rpc.process.kill()
        all_gone(processes)
    for _ in range(2):
        pi.play(flags=("-c",))
        [message] = job_messages(model.requests[-1])
        assert "cancelled" in message


@pytest.mark.parametrize("code", [BUSY, IN_PI], ids=["busy", "in a command"])
def test_when_the_core_is_killed_its_runs_are_interrupted_and_the_next_works(
    pi, model, project, agent_dir, code
):
    job = stage("while (true) {}", timeout_ms=50)
    model.respond = script(
        stage("state.kept = 1"), job, stage(code, timeout_ms=600_000), stage("return state.kept")
    )
    with Rpc(pi) as rpc:
        processes = start(rpc, project)
        core_of(rpc).kill()
        rpc.expect("agent_settled")
        all_gone(processes)
    *_, interrupted, after = model.requests[-1].replies
    assert interrupted.startswith("Interrupted: Retype's core died (killed by SIGKILL). recall(")
    assert after == "1"
    [message] = job_messages(model.requests[-1])
    assert "interrupted" in message
    statuses = [summary.status for summary in Records(agent_dir).summaries()]
    assert statuses == ["succeeded", "interrupted", "interrupted", "succeeded"]


def test_a_server_started_through_sh_outlives_the_run(pi):
    [pid] = pi.play(stage('return sh("sleep 100 > /dev/null 2>&1 & echo $!")'))
    try:
        assert not is_gone(int(pid))
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(int(pid)).kill()


def test_an_agent_folder_that_takes_no_records_costs_only_the_record(pi, model, agent_dir):
    (agent_dir / "retype").write_text("in the way")
    model.respond = script(stage("return 1"), stage("return 2"))
    process = pi.run("-p", "go")
    assert model.requests[-1].replies == ["1", "2"]
    assert process.stderr.count("not being recorded") == 1


def test_two_pis_share_one_agent_folder(pi, model, agent_dir):
    def respond(request):
        name = request.texts("user")[0]
        return stage(f'state.name ??= "{name}"; return state.name') if len(request.replies) < 5 else say(name)

    model.respond = respond
    with Rpc(pi) as first, Rpc(pi) as second:
        first.send("prompt", message="a")
        second.prompt("b")
        first.expect("agent_settled")
    assert sorted(r.replies for r in model.requests if len(r.replies) == 5) == [["a"] * 5, ["b"] * 5]
    assert [summary.status for summary in Records(agent_dir).summaries()] == ["succeeded"] * 10
