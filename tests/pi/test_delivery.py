"""The real Pi gets the parser by itself, and works without it."""

import pytest

from pi_retype import packages
from tests.driver import Rpc, say, script, stage
from tests.packages.index import Index, isolated

EDIT = 'await tools.edit({path: "a.py", edits: [{oldText: "1", newText: "2"}]})'
SHOW = 'return src.show("a.py#first")'


@pytest.fixture
def fresh(pi, project):
    """A Pi that has never had the parser."""
    (project / "a.py").write_text("def first():\n    return 1\n\n\ndef second():\n    pass\n")
    pi.env = isolated(pi.env)
    return pi


def test_the_start_and_a_plain_edit_go_ahead_of_the_download_and_a_symbol_waits(fresh, model, project):
    with Index() as index:
        index.open.clear()
        fresh.env["PIP_INDEX_URL"] = index.url
        with Rpc(fresh) as rpc:
            model.respond = script(stage(EDIT), say("Done."))
            rpc.prompt()
            assert "return 2" in (project / "a.py").read_text()
            assert index.asked.wait(60) and not packages.folder(fresh.agent_dir).exists()

            model.respond = script(stage(SHOW), say("Done."))
            rpc.send("prompt", message="go")
            rpc.expect("tool_execution_start")
            index.open.set()
            rpc.expect("agent_settled")
        shown = model.requests[-1].replies[-1]
        assert "def first" in shown and "second" not in shown
        assert not any(event.get("method") == "notify" for event in rpc.events)

        index.downloads.clear()
        assert "def first" in fresh.play(stage(SHOW))[0]
        assert index.downloads == []


@pytest.mark.parametrize("cause", ["PI_OFFLINE is set", "Unauthorized"])
def test_without_the_parser_there_is_one_notice_and_the_rest_works(fresh, model, cause):
    with Index("me:secret") as index:
        fresh.env["PIP_INDEX_URL"] = index.url
        model.respond = script(
            stage(SHOW), stage(f'{EDIT}; return src.show("a.py")'), stage('return src.find("pass")')
        )
        process = fresh.run(*(["--offline"] if "OFFLINE" in cause else []), "-p", "go")
    symbol, lines, hits = model.requests[-1].replies
    assert process.stderr.count("parser is not installed") == 1
    assert cause in process.stderr and "RETYPE_PACKAGES" in process.stderr
    assert bool(index.logins) == (cause == "Unauthorized")
    assert "not installed" in symbol and "doctor" in symbol
    assert "return 2" in lines and "a.py" in hits and "pass" in hits


def test_without_the_parser_a_line_that_matches_a_rule_rejects_the_stage(fresh, project):
    fresh.env["PI_OFFLINE"] = "1"
    fresh.configure("retype.json", rules=["BAD"])
    matching, missing_text = fresh.play(stage('await sh("touch ran");\nBAD();'), stage("return texts.body"))
    assert matching.startswith("Nothing ran: line 2 contains `BAD`") and not (project / "ran").exists()
    assert "texts.body was not given" in missing_text
