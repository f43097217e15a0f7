"""Wide changes and undo through the real Pi's tools and hooks."""

import re

import pytest

from tests.driver import Pi, Rpc, stage
from tests.pi.setting import GUARD
from tests.pi.test_undo import confirm
from tests.repositories import commit_all, copy_work_tree, git
from tests.tools.hosts import contents, save_files


def test_a_rename_in_over_100_files_passes_the_tests_and_is_undone_after_a_resume(pi, project):
    commit_all(copy_work_tree(project), "Start")
    rename = r'await src.replaceAll(/\bself\b/, "this_one", { glob: "*.py" })'
    check = 'await sh("PYTHONPATH=src pytest -q tests/archive tests/policy tests/runs/test_clock.py")'
    (reply,) = pi.play(stage(f"return [{rename}, {check}]", timeout_ms=200_000))
    files = int(re.match(r"Replaced \d+ in (\d+) files", reply)[1])
    assert files == len(git(project, "diff", "--name-only").split("\n")) > 100
    assert re.search(r"\d+ passed in", reply) and "[exit" not in reply
    assert git(project, "grep", "--count", "--word-regexp", "this_one", "src/pi_retype/runs/clock.py")

    assert pi.play(stage("return undo()"), flags=("-c",))[-1].startswith("Undid ")
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_line_endings_and_typography_survive_a_change_and_its_undo(agent_dir, project, model, version):
    files = {
        "crlf": "\ufeffold\r\n‘quoted’  \r\nend",
        "mixed": "old\r\nb\nc\r\n",
        "alike": "‘old’\n'old' \nx\n",
        "sed": "one old line\nand another\n",
        "loose": "a — b  \n“c”\n",
    }
    save_files(project, files)
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    loose = 'await tools.edit({ path: "loose", edits: [{ oldText: "a - b", newText: "z" }] })'
    sed = 'await tools.write({ path: "sed", content: (await sh("sed s/old/new/ sed")).text })'
    assert pi.play(stage(f'{sed}; await src.replaceAll("old", "new"); {loose}; return 1')) == ["1"]
    found = contents(project)
    assert found.pop("loose").startswith("z")
    assert found == {name: files[name].replace("old", "new") for name in found}
    pi.play(stage("await undo()"), flags=("-c",))
    assert contents(project) == files


def test_a_save_that_the_user_makes_while_a_hook_waits_survives_the_change_and_its_undo(pi, project):
    pi.env["GUARD"] = "save during the first edit"
    save_files(project, {"a.py": "a = 1\nb = 2\nc = 3\nd = 4\n"})
    inserted, shown, _ = pi.play(
        stage('await src.insert("a.py", "z = 0", { before: "a = 1" })'),
        stage('return tools.read({ path: "a.py" })'),
        stage("await undo()"),
        flags=GUARD,
    )
    assert "a.py was also changed by the user or a hook" in inserted
    assert shown.startswith("z = 0\n") and "# saved" in shown
    assert contents(project) == {"a.py": "a = 1\nb = 2\nc = 3\nd = 4\n# saved\n"}


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_a_save_that_the_user_makes_while_a_hook_holds_up_a_write_stops_it(pi, project, version):
    pi.version, pi.env["GUARD"] = version, "save during the first write"
    save_files(project, {"empty.py": ""})
    [reply] = pi.play(stage('await src.insert("empty.py", "a = 1")'), flags=GUARD)
    assert "Someone changed empty.py meanwhile" in reply and "Changed:" not in reply
    assert contents(project) == {"empty.py": "# saved\n"}


def test_a_hook_that_blocks_edits_stops_every_kind_of_change(pi, project):
    pi.env["GUARD"] = "block edit"
    files = {"a.py": "a = 1\nb = 2\n", "b.py": "a = 1\n"}
    save_files(project, files)
    changes = [
        'src.replaceAll("1", "2")',
        'src.replace("a.py#a", "a = 2")',
        'src.remove("a.py#a")',
        'tools.edit({ path: "a.py", edits: [{ oldText: "=", newText: ":", replaceAll: true }] })',
    ]
    replies = pi.play(*(stage(f"await {change}") for change in changes), flags=GUARD)
    assert all("edit is not allowed\nNo call took effect." in reply for reply in replies)
    assert contents(project) == files


def test_what_a_hook_hides_is_in_no_diff_and_no_undo_writes_its_stand_in(pi, project, agent_dir):
    pi.env["GUARD"] = "replace"
    save_files(project, {"keys": "key = hunter2\nport = 1\n"})
    _, diff, undone = pi.play(
        stage('await tools.edit({ path: "keys", edits: [{ oldText: "port = 1", newText: "port = 2" }] })'),
        stage("return searchRuns(/^ key/)"),
        stage("return undo()"),
        flags=GUARD,
    )
    assert "key = [redacted]" in diff and "hidden by a hook): keys" in undone
    assert contents(project) == {"keys": "key = hunter2\nport = 2\n"}
    assert not [file for file in agent_dir.glob("retype/runs/*/*") if "hunter2" in file.read_text()]


def test_the_user_can_undo_changes_to_files_that_read_cannot_give(pi, project, model):
    pi.env["GUARD"] = "replace"
    files = {
        "latin.txt": "café hunter2\n".encode("latin-1"),
        "logo.png": b"\x89PNG\r\n\x1a\n\0\0",
        "min.js": b"hunter2;" + b"x" * 60_000,
        "edited.js": b"hunter2;start;" + b"x" * 60_000,
        "keys": b"key = hunter2\nport = 1\n",
        "gone": b"key = hunter2\n",
    }
    for name, content in files.items():
        (project / name).write_bytes(content)
    writes = """for (const path of ["latin.txt", "logo.png", "min.js"])
            await tools.write({ path, content: "" });
        await tools.edit({ path: "edited.js", edits: [{ oldText: "start", newText: "end" }] })"""
    *_, undone, _ = pi.play(
        stage(writes),
        stage('await sh("sed -i.old s/1/2/ keys; rm gone keys.old")'),
        stage("return undo()"),
        stage("return Promise.all((await searchRuns(/write/)).data.map(({ id }) => recall(id)))"),
        flags=GUARD,
    )
    assert "restored gone" in undone and re.search(r"hidden by a hook, .*/retype undo \w+\): keys", undone)
    assert "hunter2" not in repr([request.body for request in model.requests])
    with Rpc(pi, "-c") as rpc:
        assert "Left alone" not in confirm(rpc, "undo")[0]
    assert {file.name: file.read_bytes() for file in project.iterdir()} == files
