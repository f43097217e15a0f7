"""The user takes a run's changes back, and the model is told before it acts again."""

import re

import pytest

from tests.driver import Pi, Rpc, say, script, stage
from tests.hosts.cli.command import pi_retype
from tests.pi.setting import command, example, records, until, wait_for_file

CHANGE = stage(
    'await src.replaceAll("old", "new"); await tools.write({path: "made.txt", content: "x"}); return 1'
)


@pytest.fixture(autouse=True)
def files(project):
    for name in "ab":
        (project / name).write_text("old\n")


def contents(project):
    return {file.name: file.read_text() for file in project.iterdir()}


def notices(request):
    return [text for text in request.texts("user") + request.replies if "The user ran undo" in text]


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_an_undo_after_a_resume_spares_the_users_save_and_can_be_undone(version, agent_dir, project, model):
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    pi.play(CHANGE, stage("return 2"))
    (project / "b").write_text("mine\n")
    asked = len(model.requests)
    with Rpc(pi, "-c") as rpc:
        told = command(rpc, "undo")
        assert re.fullmatch(r"Undid \w+: restored a; deleted made.txt\nLeft alone, changed since: b", told)
        assert contents(project) == {"a": "old\n", "b": "mine\n"}
        assert len(model.requests) == asked
        model.respond = script(stage("return 3"))
        rpc.prompt()
        [notice] = notices(model.requests[asked])
        assert notice.endswith(told) and notices(model.requests[-1]) == [notice]
        command(rpc, "undo")
    assert contents(project) == {"a": "new\n", "b": "mine\n", "made.txt": "x"}


def test_an_undo_on_the_command_line_comes_with_the_next_prompt(pi, model, project, agent_dir):
    model.respond = script(CHANGE)
    with Rpc(pi) as rpc:
        rpc.prompt()
        [record] = records(agent_dir)
        pi_retype("undo", record["id"], cwd=project).check_returncode()
        rpc.prompt()
    [notice] = notices(model.requests[-1])
    assert f"Undid {record['id']}: restored a, b" in notice


def test_an_undo_that_could_do_harm_is_refused(pi, model, project, agent_dir):
    wait = wait_for_file("../go")
    model.respond = script(CHANGE, stage(wait, timeout_ms=50), say("waiting"), stage(wait_for_file("../end")))
    with Rpc(pi) as rpc:
        assert "No run of this conversation has changed a file" in command(rpc, "undo")
        assert "no record to go by" in command(rpc, "undo ../x")
        rpc.prompt()
        assert "A job may still change files" in command(rpc, "undo")
        (project.parent / "go").touch()
        until(lambda: len(records(agent_dir)) == 3)
        assert "The model is at work" in command(rpc, "undo")
        (project.parent / "end").touch()
        rpc.expect("agent_settled")
    with Rpc(pi, "-c", *example("tool-override.ts")) as rpc:
        assert "An extension has replaced read" in command(rpc, "undo")
    assert contents(project) == {"a": "new\n", "b": "new\n", "made.txt": "x"}
