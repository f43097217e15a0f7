"""Published extensions work beside Retype as they do in plain Pi, with no configuration."""

import json

import pytest

from tests.driver import ROOT, Model, Pi, Rpc, call, count_tokens, request_text, say, script, stage
from tests.pi.setting import TOOLS, example


def published(name):
    return "-e", str(ROOT / "node_modules" / name)


TODO = published("@juicesharp/rpiv-todo")
SUBAGENTS = published("@tintinweb/pi-subagents")
PERMISSIONS = published("@gotgenes/pi-permission-system")
CATALOGUE = ("-e", str(ROOT / "tests/extensions/catalogue.ts"))
LIST = call("todo", action="list")


@pytest.fixture
def pi(pi, tmp_path):
    """These extensions also look for settings in the home folder."""
    pi.env |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    return pi


def test_a_tools_rules_and_declaration_are_those_of_plain_pi(pi, model, project, tmp_path):
    pi.play(flags=TODO)
    with Model() as plain:
        Pi(tmp_path / "plain", project, plain, env={"HOME": str(tmp_path)}).play(flags=TODO)
    ours, theirs = model.requests[0], plain.requests[0]
    rules = [line for line in theirs.system.splitlines() if "task" in line]
    assert len(rules) >= 5 and all(rule in ours.system for rule in rules)
    assert ours.tools["todo"] == theirs.tools["todo"]
    assert "todo" not in ours.tools["retype"]["description"]
    our_tokens, their_tokens = count_tokens([request_text(each.body) for each in (ours, theirs)])
    assert our_tokens < their_tokens


def test_a_list_survives_a_reload_follows_the_branch_and_survives_a_resume(pi, model):
    def listed(rpc):
        model.respond = script(LIST)
        rpc.prompt()
        return model.requests[-1].replies[-1]

    with Rpc(pi, *TODO, *TOOLS) as rpc:
        for prompt in ("one", "two"):
            model.respond = script(call("todo", action="create", subject=f"task {prompt}"))
            rpc.prompt(prompt)
        rpc.send("prompt", message="/restart", id="reload")
        rpc.expect("response", id="reload")
        after_reload = listed(rpc)
        rpc.send("prompt", message="/back-to two")
        rpc.expect("extension_ui_request", message="moved")
        after_moving = listed(rpc)
    assert "task one" in after_reload and "task two" in after_reload
    assert "task one" in after_moving and "task two" not in after_moving
    assert pi.play(LIST, flags=(*TODO, "-c"))[-1] == after_moving


def test_a_stage_may_call_such_a_tool_and_is_told_once_how_to_keep_its_state(pi):
    add = stage('await tools.todo({action: "add", text: "water plants"}); return 1')
    first, second, _ = pi.play(add, add, LIST, flags=example("todo.ts"))
    assert first == "1\n[If todo keeps state, call it directly too: only direct calls survive a reload.]"
    assert second == "1"
    assert pi.play(LIST, flags=(*example("todo.ts"), "-c"))[-1].count("water plants") == 2


def test_a_subagent_does_its_work_and_the_parent_goes_on(pi, model, project):
    (project / "f").write_text("found by the child")

    def child_reads(request):
        assert request.texts("user")[-1] == "Read f."
        return (
            stage('return tools.read({path: "f"})') if "retype" in request.tools else call("read", path="f")
        )

    task = {"prompt": "Read f.", "description": "read", "subagent_type": "general-purpose"}
    report, afterwards = pi.play(
        call("Agent", **task, run_in_background=False),
        child_reads,
        lambda request: say(request.replies[-1]),
        stage("return 6 * 7"),
        flags=SUBAGENTS,
    )
    assert "found by the child" in report
    assert afterwards == "42"


def test_a_permission_guard_rules_over_the_calls_of_a_stage(pi, project):
    rules = {"*": "allow", "path": {"*": "allow", "*.env": "deny"}, "bash": {"*": "allow", "rm *": "deny"}}
    pi.configure("extensions/pi-permission-system/config.json", permission=rules)
    (project / "prod.env").write_text("hunter2")
    (project / "notes").write_text("harmless")
    replies = pi.play(
        stage('return tools.read({path: "notes"})'),
        stage('return tools.read({path: "prod.env"})'),
        stage('return src.show("prod.env")'),
        stage('return sh("rm notes")'),
        flags=PERMISSIONS,
    )
    assert replies[0] == "harmless"
    assert all("pi-permission-system" in reply for reply in replies[1:]), replies
    assert "hunter2" not in json.dumps(replies) and (project / "notes").exists()


def test_an_extension_with_many_tools_is_reached_through_stages(pi, model):
    assert pi.play(stage("return tools.entry_7()"), flags=CATALOGUE) == ["7"]
    assert set(model.requests[0].tools) == {"retype", "retype_job"}


def test_the_users_list_of_direct_tools_replaces_the_default(pi, model):
    pi.configure("retype.json", directTools=["finish"])
    pi.play(flags=TOOLS)
    assert set(model.requests[0].tools) == {"retype", "retype_job", "finish", "plan"}
    assert 'tools["add-numbers"]({a: number, b: number})' in model.requests[0].tools["retype"]["description"]
