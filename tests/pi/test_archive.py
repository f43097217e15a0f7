"""Old stages leave the model's context, in the real Pi."""

import json
import re
import shutil

import pytest

from tests.driver import ROOT, Pi, Rpc, call, say, script, stage
from tests.pi.archiving import NOTE, breaks, bulky, many, marks, stored
from tests.pi.setting import TOOLS, command, wait_for_file
from tests.pi.test_undo import confirm


def sent(request):
    return json.dumps(request.body["messages"])


@pytest.fixture
def eager(pi):
    """A Pi that archives after a few bulky stages."""
    pi.configure("retype.json", archiveTokens=5000)
    return pi


def test_a_short_conversation_is_never_touched(eager, model, agent_dir):
    model.respond = script(*many(0, 3))
    with Rpc(eager) as rpc:
        rpc.prompt()
        assert command(rpc, "archive").startswith("Nothing to archive")
        rpc.prompt("more")
    assert breaks(model.requests) == []
    assert not any(entry["type"] == "context_edit" for entry in stored(agent_dir))


def test_what_instructs_the_model_or_is_still_open_stays(pi, model, project):
    pi.configure("retype.json", archiveTokens=5000)
    (project / "AGENTS.md").write_text("Use tabs.")
    model.respond = script(
        stage('return await tool("ask", {})'),
        say("prose beside a call") + stage('await tools.write({path: "new.py", content: "def f(): pass"})'),
        stage('return sh("cat AGENTS.md")'),
        call("add-numbers", a=20, b=22),
        stage(wait_for_file("never"), timeout_ms=20),
        say("my answer"),
        *many(0, 12),
    )
    with Rpc(pi, *TOOLS) as rpc:
        rpc.send("prompt", message="a standing order")
        dialog = rpc.expect("extension_ui_request", method="confirm")
        rpc.send("extension_ui_response", id=dialog["id"], confirmed=True)
        rpc.expect("agent_settled")
        rpc.prompt("next")
    last = model.requests[-1]
    answer, direct, job, carrier, *_ = last.replies
    assert (answer, direct) == ("true", "42") and carrier.endswith("[AGENTS.md, as you read it:]\nUse tabs.")
    assert "goes on as job" in job
    assert last.texts("user") == ["a standing order", "next"] and "my answer" in last.texts("assistant")
    assert "prose beside" not in sent(last) and "reply 0." not in sent(last)
    assert sent(last).count(NOTE) == 1 and re.search(r"new\.py \(created, \w+\): \+f\(\)", carrier)


@pytest.mark.parametrize("version", [None, "0.99.1"])
def test_the_user_archives_and_a_resume_sends_the_same_history(version, agent_dir, project, model):
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    model.respond = script(*many(0, 6))
    with Rpc(pi) as rpc:
        rpc.prompt()
        assert "about 11,000 tokens of old stages are archived" in command(rpc, "archive")
    pi.play(bulky(6), flags=("-c",))
    with Rpc(pi, "-c") as rpc:
        rpc.prompt("again")
        assert "1 archiving took 4 stages, about 11,000 tokens, out of its context." in command(rpc)
    assert breaks(model.requests) == [7]
    assert "reply 3." not in sent(model.requests[7]) and "reply 4." in sent(model.requests[7])


def test_going_back_or_forking_brings_the_stages_back(pi, model):
    model.respond = script(*many(0, 6))
    with Rpc(pi, *TOOLS) as rpc:
        rpc.prompt("one")
        rpc.prompt("two")
        command(rpc, "archive")
        rpc.prompt("three")
        rpc.send("prompt", message="/back-to two")
        rpc.expect("extension_ui_request", message="moved")
        rpc.prompt("four")
        command(rpc, "archive")
        rpc.prompt("five")
        rpc.prompt("six")
        rpc.send("get_fork_messages")
        forks = rpc.expect("response", command="get_fork_messages")["data"]["messages"]
        for text in ("six", "four"):
            rpc.send("fork", entryId=next(fork["entryId"] for fork in forks if fork["text"] == text))
            rpc.expect("response", command="fork")
            rpc.prompt("forked")
    has_first = ["reply 0." in sent(request) for request in model.requests[7:]]
    assert has_first == [True, False, True, False, False, False, True]


def test_an_archiving_that_a_crash_cut_short_is_made_again(pi, model, agent_dir):
    pi.play(*many(0, 6))
    pi.run("-c", "-p", "/retype archive")
    pi.play(flags=("-c",))
    [file] = agent_dir.glob("sessions/*/*.jsonl")
    file.write_text("".join(json.dumps(e) + "\n" for e in stored(agent_dir) if e["type"] != "context_edit"))
    with Rpc(pi, "-c") as rpc:
        rpc.prompt()
        assert "1 archiving took" in command(rpc)
    assert breaks(model.requests) == [7]


def test_a_cold_cache_lowers_the_bar(pi, model, agent_dir):
    models = json.loads((agent_dir / "models.json").read_text())["providers"]
    cheap_cache = {"input": 1, "output": 5, "cacheRead": 0.01, "cacheWrite": 1.25}
    models["stand-in"]["models"][0] |= {"cost": cheap_cache, "promptCache": {"short": 300}}
    pi.configure("models.json", providers=models)
    pi.play(*many(0, 12))
    pi.play(flags=("-c",))
    assert not marks(agent_dir)

    [file] = agent_dir.glob("sessions/*/*.jsonl")
    *earlier, answer = stored(agent_dir)
    answer["message"]["timestamp"] -= 301_000
    file.write_text("".join(json.dumps(entry) + "\n" for entry in [*earlier, answer]))
    pi.play(flags=("-c",))
    assert breaks(model.requests) == [len(model.requests) - 1]


def test_the_note_comes_from_the_session_once_the_records_are_gone(eager, project, agent_dir):
    (project / "AGENTS.md").write_text("Use tabs.")
    (project / "new.py").write_text("old")
    write = stage('await src.replaceAll("old", "new"); await sh("exit 3", {check: false})')
    eager.play(stage('return src.show("AGENTS.md")'), write)
    shutil.rmtree(agent_dir / "retype/runs")
    carrier, *_ = eager.play(*many(0, 7), flags=("-c",))
    assert "Use tabs." in carrier
    assert "new.py" in carrier and "exit 3 → exit 3" in carrier


@pytest.mark.parametrize(
    ("reason", "settings", "flags", "version"),
    [
        ("archiveTokens is null", {"archiveTokens": None}, (), None),
        ("another extension prunes", {}, ("-e", str(ROOT / "tests/extensions/pruner.ts")), None),
        ("it needs Pi 0.99", {}, (), "0.84.1"),
    ],
)
def test_the_archive_says_why_it_is_off(reason, settings, flags, version, agent_dir, project, model):
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    pi.configure("retype.json", **{"archiveTokens": 5000} | settings)
    model.respond = script(*many(0, 8))
    with Rpc(pi, *flags) as rpc:
        rpc.prompt()
        assert f"The archive is off: {reason}" in command(rpc)
        assert f"The archive is off: {reason}" in command(rpc, "archive")
    assert len(model.requests[-1].replies) == 8 and not marks(agent_dir)


def test_compaction_lists_the_changes_of_archived_stages_large_writes_src_and_jobs(eager, model, project):
    eager.configure("settings.json", compaction={"keepRecentTokens": 100})
    (project / "job.txt").write_text("old")
    (project / "src.txt").write_text("y" * 20_000)
    edit = 'await tools.edit({path: "job.txt", edits: [{oldText: "old", newText: "new"}]})'
    model.respond = script(
        stage('await tools.write({path: "archived.txt", content: "x"})'),
        *many(0, 7),
        stage('await tools.write({path: "large.txt", content: "x".repeat(20000)})'),
        stage('await src.replaceAll("y", "z", {path: "src.txt"})'),
        stage(f"{wait_for_file('go')} {edit}", timeout_ms=20),
        stage('await sh("touch go; until grep -q new job.txt; do sleep 0.02; done; sleep 0.3")'),
        bulky(8),
    )
    with Rpc(eager) as rpc:
        rpc.prompt()
        asked = len(model.requests)
        rpc.send("compact")
        compacted = rpc.expect("response", command="compact")["data"]
    assert compacted["details"]["modifiedFiles"] == ["archived.txt", "go", "job.txt", "large.txt", "src.txt"]
    assert any(NOTE in sent(request) for request in model.requests[asked:])


def test_the_note_sends_no_password_that_the_model_never_saw(eager, model, project):
    (project / ".env").write_text("URL=postgres://shop:hunter2@localhost/shop\n")
    edit = 'await tools.edit({path: ".env", edits: [{oldText: "localhost", newText: "db"}]});'
    use = 'await sh(`test -n ${(await tools.read({path: ".env"})).text.trim()}`); return "ok"'
    eager.play(stage(edit + use), *many(0, 8))
    assert NOTE in sent(model.requests[-1]) and ".env (" in sent(model.requests[-1])
    assert not any("hunter2" in sent(request) for request in model.requests)


def test_after_an_undo_and_a_redo_the_model_keeps_nothing_untrue(eager, model, project):
    model.respond = script(stage('await tools.write({path: "new.py", content: "def f(): pass"})'))
    with Rpc(eager) as rpc:
        rpc.prompt()
        confirm(rpc, "undo")
        confirm(rpc, "redo")
        model.respond = script(*many(0, 7))
        rpc.prompt()
    assert (project / "new.py").exists()
    assert "The user ran" in sent(model.requests[2]) and "The user ran" not in sent(model.requests[-1])
    assert "new.py (created, " in sent(model.requests[-1])

    eager.configure("retype.json", enabled=False)
    assert "stay out of its context" in eager.run("-c", "-p", "more").stderr


def test_a_session_that_the_release_archived_is_archived_further(eager, model, project, tmp_path):
    header, *entries = (ROOT / "tests/released/8ef2189/session.jsonl").read_text().splitlines()
    file = tmp_path / "session.jsonl"
    file.write_text("\n".join([json.dumps(json.loads(header) | {"cwd": str(project)}), *entries, ""]))
    eager.play(*many(20, 24), flags=("--session", str(file)))
    last = sent(model.requests[-1])
    assert last.count(NOTE) == 1 and "grep it in" in last and "prices.py (" in last
    assert "Always answer in French" in last and "reply 6." not in last
