"""Retype in Pi 0.99.1, and in 0.84.1, where tools run in a headless session."""

import json
from dataclasses import replace

import pytest

from tests.driver import ROOT, Pi, Rpc, call, say, script, stage
from tests.driver.terminal import ESCAPE, Terminal
from tests.pi.setting import GUARD, TOOLS, descendants, job_messages, records, until, wait_for_file
from tests.tools.conformance_cases import FILES, PNG
from tests.tools.waiting import is_gone

WATCHFUL = ("-e", str(ROOT / "tests/extensions/older/watchful.ts"))
JOB = stage(f'{wait_for_file("go")} return tools.read({{ path: "go" }})', timeout_ms=50)
WRITE = 'tools.write({ path: "made", content: "" })'

on_both = pytest.mark.parametrize("version", ["0.84.1", "0.99.1"])


@pytest.fixture
def version():
    return "0.84.1"


@pytest.fixture
def pi(agent_dir, project, model, version):
    older = Pi(agent_dir, project, model, version=version)
    older.add_retype()
    return older


def example(name):
    return "-e", str(ROOT / "node_modules/pi-0.84.1/examples/extensions" / name)


def patient(code):
    return stage(code, timeout_ms=60_000)


def attempt(promise):
    return patient(f'return {promise}.then(() => "it ran", (error) => error.message)')


def end_job(project, agent_dir):
    (project / "go").write_text("the result")
    until(lambda: any(record["job"] for record in records(agent_dir)))


@on_both
def test_files_commands_and_images(pi, model, project):
    (project / "long").write_bytes(FILES["read/long"].encode())
    (project / "dot.png").write_bytes(FILES["read/dot.png"])
    edited, command, listed, image, refused = pi.play(
        patient("""const { text } = await tools.read({ path: "long" });
            await tools.write({ path: "long", content: text.replace("line 4000", "LINE 4000") });
            return text.length"""),
        patient('const r = await sh("seq 20000; exit 3"); return `${r.exitCode} ${r.text.slice(0, 3)}`'),
        patient('return (await tools.grep({ pattern: "LINE" })).data[0].line'),
        patient('const r = await tools.read({ path: "dot.png" }); state.type = r.data.mimeType; return r'),
        call("bash", command="touch made"),
    )
    assert edited.startswith(str(len(FILES["read/long"])))
    assert (project / "long").read_bytes() == FILES["read/long"].replace("line 4000", "LINE 4000").encode()
    assert command.startswith("3 1\n2")
    assert listed == "4001"
    assert "Error" not in image and PNG in json.dumps(model.requests[-1].body)
    assert refused.startswith("Not run.") and not (project / "made").exists()


@on_both
def test_the_model_is_offered_our_tools_an_extensions_and_its_skills(pi, model, agent_dir):
    (agent_dir / "skills/bake").mkdir(parents=True)
    (agent_dir / "skills/bake/SKILL.md").write_text("---\nname: bake\ndescription: Bakes bread.\n---\n")
    pi.play(patient("return 1"), flags=WATCHFUL)
    first, second = model.requests
    assert set(first.tools) == {"retype", "retype_job", "count"}
    assert "Bakes bread." in first.system
    assert "- bash:" not in first.system and "oldText" not in first.system
    assert (second.tools, second.system) == (first.tools, first.system)


@on_both
def test_a_resume_has_the_state_the_search_tools_and_one_session_file(pi, agent_dir, project):
    (project / "f").touch()
    pi.play(patient('state.kept = (await sh("echo 7")).text.trim()'), patient('throw new Error("oops")'))
    assert pi.play(patient("return state.kept + (await tools.ls({})).text"), flags=("-c",))[-1] == "7f"
    [session] = agent_dir.glob("sessions/*/*.jsonl")
    messages = [json.loads(line).get("message", {}) for line in session.read_text().splitlines()]
    assert [message["isError"] for message in messages if "isError" in message] == [False, True, False]


@on_both
def test_pi_waits_for_a_job_and_delivers_it_once(pi, model, project):
    def release(_):
        (project / "go").write_text("the result")
        return say("waiting")

    # The second stage would never end if the job's command held up other calls.
    assert pi.play(JOB, patient('return sh("echo meanwhile")'), release)[1].strip() == "meanwhile"
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")


@on_both
def test_a_job_wakes_an_idle_model_once(pi, model, project, agent_dir):
    model.respond = script(JOB, say("waiting"), patient('return sh("echo awake")'))
    with Rpc(pi) as rpc:
        rpc.prompt()
        end_job(project, agent_dir)
        rpc.expect("agent_settled")
        rpc.prompt()
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")
    assert model.requests[-1].replies[-1].strip() == "awake"


def test_a_job_that_ends_while_the_model_is_busy_comes_next(pi, model, project, agent_dir):
    pi.play(JOB, lambda _: end_job(project, agent_dir) or patient("return 1"))
    assert [len(job_messages(request)) for request in model.requests] == [0, 0, 1]


@pytest.fixture
def queued_reply(model, project, agent_dir):
    """Two jobs end at once. Pi takes one message a turn, so the second is queued as the model stalls."""

    def end_jobs(_):
        (project / "go").write_text("the result")
        until(lambda: sum(bool(record["job"]) for record in records(agent_dir)) == 2)
        return patient("return 1")

    model.respond = script(JOB, JOB, end_jobs, replace(say("pondering at length UNSENT"), stall_at="UNSENT"))


def test_escape_does_not_lose_a_queued_reply(pi, model, queued_reply):
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect("pondering")
        terminal.press(ESCAPE)
        terminal.expect_gone("Working")
        model.respond = script(say("the last word"))
        terminal.submit("go on")
        terminal.expect("the last word")
    assert len(job_messages(model.requests[-1])) == 2


def test_an_abort_does_not_repeat_a_queued_reply(pi, model, queued_reply):
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: "pondering" in json.dumps(rpc.events))
        rpc.send("abort")
        rpc.expect("agent_settled")
        rpc.prompt("go on")
    assert len(job_messages(model.requests[-1])) == 2


def test_an_interrupt_ends_one_streaming_command_and_leaves_earlier_jobs(pi, model, project, agent_dir):
    model.respond = script(
        JOB, say("waiting"), patient('await sh("echo $$ > pid; echo be$((1))gun; exec sleep 100")')
    )
    with Rpc(pi) as rpc:
        rpc.prompt()
        rpc.send("prompt", message="go")
        until(lambda: "be1gun" in json.dumps(rpc.events))
        rpc.send("abort")
        rpc.expect("agent_settled")
        until(lambda: is_gone(int((project / "pid").read_text())))
        end_job(project, agent_dir)
        until(lambda: "the result" in json.dumps(rpc.events))
        rpc.prompt("go on")
    [message] = job_messages(model.requests[-1])
    assert message.endswith("the result")


def test_other_extensions_are_loaded_once_and_keep_their_memory(pi, model, project, agent_dir):
    model.respond = script(patient("return tools.count({ by: 2 })"), attempt('tools.count({ by: "many" })'))
    with Rpc(pi, *WATCHFUL) as rpc:
        rpc.prompt()
        rpc.send("prompt", message="/lock")
        rpc.expect("extension_ui_request", message="locked")
        model.respond = script(patient("return tools.late({ by: 3 })"), attempt(WRITE))
        rpc.prompt()
    first, invalid, second, locked = model.requests[-1].replies
    assert (first, second) == ("2", "5")
    assert "must be number" in invalid
    assert "Writing is locked." in locked and not (project / "made").exists()
    assert (project / "events").read_text() == "start\nshutdown\n"


def test_plan_mode_holds_from_when_it_is_switched_on_until_it_is_off(pi, model, project):
    with Rpc(pi, *example("plan-mode")) as rpc:
        model.respond = script(attempt('sh("true")'))
        rpc.prompt()
        rpc.send("prompt", message="/plan")
        model.respond = script(attempt(WRITE), attempt('sh("touch made")'), attempt('sh("ls")'))
        rpc.prompt()
        assert not (project / "made").exists()
        rpc.send("prompt", message="/plan")
        model.respond = script(attempt(WRITE))
        rpc.prompt()
    _, write, touch, listing, afterwards = model.requests[-1].replies
    assert "it ran" not in write and "Plan mode" in touch
    assert listing == "it ran" and afterwards.startswith("it ran")
    assert all(list(request.tools) == ["retype", "retype_job"] for request in model.requests)


@pytest.mark.parametrize(
    "flags",
    [("--tools", "retype,read"), ("--exclude-tools", "write,ls"), GUARD],
    ids=["--tools", "--exclude-tools", "an extension"],
)
def test_the_users_choice_of_tools_holds(pi, project, flags):
    pi.env["GUARD"] = "narrow"
    (project / "f").touch()
    paths = {"write": "made", "ls": ".", "read": "f"}
    turns = [f'tool("{name}", {{ path: "{path}", content: "" }})' for name, path in paths.items()]
    replies = pi.play(*map(attempt, turns), flags=flags)
    assert [reply.startswith("it ran") for reply in replies] == [False, False, True]


def test_redaction_holds_for_long_files_and_outputs(pi, project):
    pi.env["GUARD"] = "replace"
    (project / "secret").write_text("hunter2\n" + "filler\n" * 3000 + "hunter2\n")
    read, command = pi.play(
        patient('return (await tools.read({ path: "secret" })).text.match(/hunter2|redacted/g).join()'),
        patient('const r = await sh("head -n 3000 secret"); return [r.text.slice(0, 10), !!r.truncated]'),
        flags=GUARD,
    )
    assert read == "redacted,redacted"
    assert command == '["[redacted]",false]'


def test_a_gate_that_cannot_ask_blocks(pi, project):
    (project / "kept").mkdir()
    [reply] = pi.play(attempt('sh("rm -rf kept")'), flags=example("permission-gate.ts"))
    assert "blocked" in reply and (project / "kept").exists()


def test_a_gate_asks_the_user_about_one_call_at_a_time(pi, model, project):
    for name in "ab":
        (project / name).mkdir()
    model.respond = script(patient('await Promise.allSettled([sh("rm -rf a"), sh("rm -rf b")])'))
    with Rpc(pi, *example("permission-gate.ts")) as rpc:
        rpc.send("prompt", message="go")
        for asked in (1, 2):
            dialog = rpc.expect("extension_ui_request", method="select")
            rpc.send("get_state")
            rpc.expect("response", command="get_state")
            assert sum(event.get("method") == "select" for event in rpc.events) == asked
            answer = "Yes" if "rm -rf a" in dialog["title"] else "No"
            rpc.send("extension_ui_response", id=dialog["id"], value=answer)
        rpc.expect("agent_settled")
    assert [path.name for path in project.iterdir()] == ["b"]


def test_a_reload_ends_the_headless_sessions_commands_and_the_next_stage_works(pi, model, project):
    model.respond = script(stage('await sh("touch started; sleep 100")', timeout_ms=50), say("waiting"))
    with Rpc(pi, *TOOLS) as rpc:
        rpc.prompt()
        until((project / "started").exists)
        processes = descendants(rpc)
        rpc.send("prompt", id="reload", message="/restart")
        rpc.expect("response", id="reload")
        until(lambda: all(is_gone(process.pid) for process in processes))
        model.respond = script(patient("return tools.ls({})"))
        rpc.prompt()
    assert model.requests[-1].replies[-1] == "started"
    assert {"retype", "read"} & set(model.requests[-1].tools) == {"retype"}
    [message] = job_messages(model.requests[-1])
    assert "cancelled" in message
