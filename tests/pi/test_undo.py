"""The user takes a run's changes back, and the model is told before it acts again."""

import json
import re
import shutil

import pytest

from pi_retype.runs.records import Records
from tests.driver import Pi, Rpc, call, say, script, stage
from tests.edits.user import tree
from tests.hosts.cli.installed import pi_retype
from tests.pi.setting import GUARD, command, example, records, until, wait_for_file
from tests.repositories import commit_all, git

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


def answer(rpc, confirmed=True):
    """Answers the next question, and gives it."""
    asked = rpc.expect("extension_ui_request", method="confirm")
    rpc.send("extension_ui_response", id=asked["id"], confirmed=confirmed)
    return f"{asked['title']}\n{asked['message']}"


def confirm(rpc, words):
    """What `/retype` asks, and what it then says."""
    rpc.send("prompt", message=f"/retype {words}")
    return answer(rpc), rpc.expect("extension_ui_request", method="notify")["message"]


def request(rpc, model, *turns):
    model.respond = script(*turns)
    rpc.prompt()


def user_entries(agent_dir):
    [session] = agent_dir.glob("sessions/*/*.jsonl")
    entries = map(json.loads, session.read_text().splitlines())
    return [entry["id"] for entry in entries if entry.get("message", {}).get("role") == "user"]


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_an_undo_after_a_resume_spares_the_users_save_and_can_be_undone(version, agent_dir, project, model):
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    pi.play(CHANGE, stage("return 2"))
    (project / "b").write_text("mine\n")
    asked = len(model.requests)
    with Rpc(pi, "-c") as rpc:
        rpc.send("prompt", message="/retype undo")
        assert answer(rpc, False).endswith("Restore: a\nDelete: made.txt\nLeft alone, changed since: b")
        rpc.expect("response", command="prompt")
        assert contents(project)["a"] == "new\n"
        _, told = confirm(rpc, "undo")
        assert re.fullmatch(r"Undid \w+: restored a; deleted made.txt\nLeft alone, changed since: b", told)
        assert contents(project) == {"a": "old\n", "b": "mine\n"}
        assert len(model.requests) == asked
        model.respond = script(stage("return 3"))
        rpc.prompt()
        [notice] = notices(model.requests[asked])
        assert notice.endswith(told) and notices(model.requests[-1]) == [notice]
        assert "all has been undone" in command(rpc, "undo")
        confirm(rpc, "redo")
        assert "no undo to take back" in command(rpc, "redo")
    assert contents(project) == {"a": "new\n", "b": "mine\n", "made.txt": "x"}


def test_requests_are_shown_and_undone_one_by_one_and_the_model_never_gets_a_commands_diff(
    pi, model, project, agent_dir
):
    (project / "secret").write_text("hunter2\n")
    commit_all(project, "first")
    trees = [tree(project)]
    with Rpc(pi) as rpc:
        request(rpc, model, CHANGE)
        trees.append(tree(project))
        moving = stage('await sh("git mv a c; rm secret"); return 1')
        request(rpc, model, moving, stage('await src.replaceAll("new", "newer"); await sh("chmod +x b")'))
        assert model.requests[-1].replies[-2] == "1\n[Commands changed: a, c, secret]"
        trees.append(tree(project))
        request(rpc, model, stage('return sh("ls")'))
        latest, everything = command(rpc, "diff"), command(rpc, "diff all")
        assert "-1 hunter2" in latest and "mode 644 → 755" in latest and "made.txt" not in latest
        assert "-1 old" in everything and "made.txt" in everything
        assert "what is staged" in confirm(rpc, "undo")[0]
        assert tree(project) == trees[1]
        confirm(rpc, "undo")
        assert tree(project) == trees[0]
        for expected in trees[1:]:
            assert confirm(rpc, "redo")[1].startswith("Redid")
            assert tree(project) == expected
        ids = [record["id"] for record in records(agent_dir)]
        looking = stage(
            f'return [await Promise.all({ids}.map((id) => recall(id))), await searchRuns("hunt")]'
        )
        request(rpc, model, looking)
        shutil.rmtree(agent_dir / "retype/runs")  # the session then stands in for the records
        request(rpc, model, looking)
    assert "secret" in model.requests[-1].replies[-1]
    assert "hunter2" not in json.dumps([each.body for each in model.requests])
    assert git(project, "status", "--short", "a", "c") == "RM a -> c"


def test_what_a_killed_pi_had_changed_is_undone_after_a_resume(pi, model, project):
    before = tree(project)
    model.respond = script(
        stage(f'await src.replaceAll("old", "new"); await sh("mv a c"); {wait_for_file("go")}')
    )
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: any('"path": "c"' in log.read_text() for log in pi.agent_dir.rglob("changes.jsonl")))
        rpc.process.kill()
    until(lambda: Records(pi.agent_dir).summaries()[0].status != "running")
    with Rpc(pi, "-c") as rpc:
        confirm(rpc, "undo")
        request(rpc, model)
    assert tree(project) == before
    assert len(notices(model.requests[-1])) == 1


def test_going_back_in_the_tree_or_forking_offers_the_files_as_they_were(
    pi, model, project, agent_dir, tmp_path
):
    (extension := tmp_path / "go.ts").write_text(
        'export default (pi) => pi.registerCommand("go", {handler: async (id, ctx) => {'
        'await ctx.navigateTree(id); ctx.ui.notify("arrived"); }});'
    )

    def go(id, confirmed=True):
        rpc.send("prompt", message=f"/go {id}")
        asked = answer(rpc, confirmed)
        rpc.expect("extension_ui_request", message="arrived")
        return asked

    trees = [tree(project)]
    with Rpc(pi, "-e", str(extension)) as rpc:
        for turn in (CHANGE, stage('await sh("rm a")'), stage("return 1")):
            request(rpc, model, turn)
            trees.append(tree(project))
        first, second, third = user_entries(agent_dir)
        assert go(second, False).startswith("Restore the files as they were at that point?\nRestore: a\n")
        assert tree(project) == trees[3]
        go(first)
        assert tree(project) == trees[0]
        go(third)
        assert tree(project) == trees[2]
        rpc.send("fork", entryId=second)
        answer(rpc)
        rpc.expect("response", command="fork")
        assert tree(project) == trees[1]
        confirm(rpc, "redo")
        assert tree(project) == trees[2]
        confirm(rpc, "undo")
    assert tree(project) == trees[1]


def test_a_background_command_that_a_hook_refused_is_no_change(pi, project):
    pi.env["GUARD"] = "block bash"
    edit = stage('await src.replaceAll("old", "new")')
    pi.play(edit, stage('await sh("sleep 9", { background: true })'), stage("return undo()"), flags=GUARD)
    assert contents(project) == {"a": "old\n", "b": "old\n"}


@pytest.mark.linux
def test_a_name_that_is_not_utf8_is_undone_and_told(pi, model, project):
    with Rpc(pi) as rpc:
        request(rpc, model, stage(r"""await sh("touch $(printf 'caf\\351')")"""), stage("return undo()"))
        assert "a name that is not UTF-8" in model.requests[-1].replies[-1]
        assert confirm(rpc, "undo")[1].startswith("Undid")
        request(rpc, model)
    assert contents(project) == {"a": "old\n", "b": "old\n"}
    [notice] = notices(model.requests[-1])
    assert "deleted caf" in notice


def test_a_direct_call_is_not_passed_over(pi, model, project):
    with Rpc(pi, *example("todo.ts")) as rpc:
        request(rpc, model, CHANGE)
        request(rpc, model, call("todo", action="list"))
        assert "Not covered: whatever todo changed outside a stage" in confirm(rpc, "undo")[0]
        assert contents(project)["a"] == "new\n"
        confirm(rpc, "undo")
    assert contents(project) == {"a": "old\n", "b": "old\n"}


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
