"""`/retype`, as an RPC client gets it."""

import re
import shutil

import pytest

from tests.driver import Rpc, say, script, stage
from tests.pi.setting import TOOLS, command, core_of, job_messages, records, until, wait_for_file

JOB = stage(f'console.log("so far"); {wait_for_file("go")} return "the result"', timeout_ms=50)


def start_job(rpc):
    rpc.send("prompt", message="go")
    status = rpc.expect("extension_ui_request", method="setStatus")["statusText"]
    id = re.match(r"● 1 job: (\w+)", status)[1]
    until(lambda: "● bash" in command(rpc, id))
    return id


def test_totals_are_what_tools_returned_and_what_the_model_got(pi, model, project):
    (project / "f").write_text("é" * 300)
    read = 'await tools.read({ path: "f" });'
    model.respond = script(stage(f'{read} {read} return "ü"'), stage(f"{read} throw 1"))
    with Rpc(pi) as rpc:
        assert "No stage has run" in command(rpc)
        rpc.prompt()
        listing = command(rpc)
    assert re.search(r"✓ \w+ read f, read f +2 calls .*\n✗ \w+ failed read f +1 call ", listing)
    assert "2 stages made 3 calls." in listing and "KiB" not in listing
    assert "\x1b" not in listing


def test_looking_at_a_job_neither_takes_its_reply_nor_reaches_the_model(pi, model, project, agent_dir):
    model.respond = script(JOB, stage(wait_for_file("later"), timeout_ms=600_000))
    with Rpc(pi) as rpc:
        id = start_job(rpc)
        assert "│ so far" in command(rpc, id)
        until(lambda: len(records(agent_dir)) == 2)
        (project / "go").touch()
        until(lambda: "│ the result" in command(rpc, id))
        (project / "later").touch()
        rpc.expect("agent_settled")
    [message] = job_messages(model.requests[-1])
    assert model.requests[-1].texts("user") == ["go", f"{message}\n[Commands changed: go]"]
    assert message.endswith("the result")


def test_the_model_is_told_of_a_job_that_the_user_cancelled(pi, model):
    model.respond = script(JOB, say("waiting"))
    with Rpc(pi) as rpc:
        id = start_job(rpc)
        assert command(rpc, "cancel") == f"Cancelled job {id}."
        [message] = until(lambda: job_messages(model.requests[-1]))
        assert command(rpc, f"cancel {id}") == f"Retype: {id} is not a running job. Running: none."
    assert message.startswith(f"Job {id} cancelled")
    assert "The user stopped it." in message


def test_off_and_on_switch_the_models_tools_and_survive_a_resume(pi, model):
    with Rpc(pi) as rpc:
        assert "Retype is off" in command(rpc, "off")
        rpc.prompt()
    with Rpc(pi, "--continue") as rpc:
        rpc.prompt()
        assert command(rpc).startswith("Retype is off")
        assert "Retype is on" in command(rpc, "on")
        rpc.prompt()
    off, resumed, on = (set(request.tools) for request in model.requests)
    assert off == resumed == {"read", "bash", "edit", "write"}
    assert on == {"retype", "retype_job"}


@pytest.mark.parametrize("words", [("on", "off"), ("off", "on")])
@pytest.mark.parametrize("then", ["resume", "reload"])
def test_a_switch_after_the_last_request_holds_for_the_search_tools(pi, model, words, then):
    with Rpc(pi, *TOOLS) as rpc:
        rpc.prompt()
        command(rpc, words[0])
        rpc.prompt()
        command(rpc, words[1])
        model.respond = script(stage("return tools.ls({})"))
        if then == "reload":
            rpc.send("prompt", message="/restart", id="reload")
            rpc.expect("response", id="reload")
            rpc.prompt()
    if then == "resume":
        pi.run("--continue", "-p", "go")
    assert "ls" not in model.requests[-1].tools
    assert (model.requests[-1].replies == ["(empty directory)"]) == (words[1] == "on")


def test_going_back_to_before_a_switch_leaves_plain_pi_its_own_tools(pi, model):
    with Rpc(pi, *TOOLS) as rpc:
        rpc.prompt()
        command(rpc, "off")
        rpc.prompt("second")
        rpc.send("prompt", message="/back-to second")
        rpc.expect("extension_ui_request", message="moved")
        rpc.prompt()
    assert model.requests[-1].tools == model.requests[1].tools


def test_a_run_shows_without_its_record_and_in_another_conversation(pi, project, agent_dir):
    code = 'await sh(texts.command); await src.insert("f", "two"); return "ended"'
    (project / "f").write_text("one\n")
    pi.play(stage(code, texts={"command": "echo hello; exit 2"}))
    [id] = [record["id"] for record in records(agent_dir)]
    with Rpc(pi, "--session-dir", str(agent_dir / "other sessions")) as rpc:
        assert re.search(
            r"(?s)1 await sh.*1 echo hello.*✗ bash .* exit 2.*\+2 two.*│ ended", command(rpc, id)
        )
    shutil.rmtree(agent_dir / "retype/runs")
    with Rpc(pi, "--continue") as rpc:
        assert re.search(r"(?s)✗ bash .* exit 2.*\+2 two.*│ ended", command(rpc, id))
        assert "1 stage made 2 calls." in command(rpc)


def test_a_job_that_a_crash_cut_off_shows_as_interrupted(pi, model):
    model.respond = script(JOB, say("waiting"))
    with Rpc(pi) as rpc:
        id = start_job(rpc)
        core_of(rpc).kill()
        until(lambda: job_messages(model.requests[-1]))
        assert re.search(rf"(?s)■ bash until.*interrupted {id}", command(rpc, id))
        assert f"■ {id} interrupted" in command(rpc)


def test_wrong_words_get_the_fix_and_never_reach_the_model(pi, model):
    with Rpc(pi, "--tools", "read") as rpc:
        assert command(rpc, "../../x").startswith("Retype: No such run: ../../x. Use /retype")
        assert command(rpc, "off now").startswith("Retype: Use /retype")
        assert command(rpc, "cancel") == "Retype: cancel needs a job's id. Running: none."
        assert "not among Pi's active tools" in command(rpc, "on")
    assert not model.requests
