"""What users stored still opens, and what they wrote against a release still works.

In released/0.1.0, that release wrote the session and the runs, under the settings beside them; only paths
were changed. It also gave shown.json and interface.txt, and passed both stages. Never regenerate them.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from pi_retype import Retype
from tests.driver import Rpc, script, stage
from tests.driver.terminal import Terminal
from tests.hosts.cli.command import pi_retype
from tests.released.interface import describe_interface

RELEASED = Path(__file__).parent / "released/0.1.0"
EDITING, FAILED, JOB = "c111683", "f352453", "d991498"


@pytest.fixture
def stored(agent_dir):
    shutil.copy(RELEASED / "retype.json", agent_dir)
    shutil.copytree(RELEASED / "runs", agent_dir / "retype/runs")


@pytest.fixture
def session(tmp_path, project):
    """It has each kind of entry, and ends with `/retype off`."""
    text = (RELEASED / "session.jsonl").read_text(encoding="utf-8")
    (tmp_path / "session.jsonl").write_text(text.replace("/home/me/shop", str(project)), encoding="utf-8")
    return "--session", str(tmp_path / "session.jsonl")


def within(new, old):
    """`new` without the keys that `old` lacks: a release may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


async def test_the_names_arguments_flags_and_settings_are_all_there():
    released = (RELEASED / "interface.txt").read_text().splitlines()
    assert "pi-retype run --text VALUE" in released
    assert sorted(set(released) - set(await describe_interface())) == []


@pytest.mark.parametrize("language", ["typescript", "python"])
async def test_the_stage_api_works(stored, project, language):
    code = (RELEASED / f"stage.{language}").read_text()
    async with Retype(cwd=project, language=language) as retype:
        reply = await retype.run(code, texts={"earlier": EDITING})
        assert not reply.is_error, reply.text
        assert reply.text.split()[:2] == ["printed", "b"]
        assert (await retype.run("return state.kept")).text == "b"


@pytest.mark.parametrize("id", [EDITING, FAILED, JOB])
def test_a_record_opens_whole(stored, project, id):
    shown = json.loads((RELEASED / "shown.json").read_text())[id]
    assert within(json.loads(pi_retype("runs", "show", id, "--json", cwd=project).stdout), shown) == shown


def test_each_setting_is_read(stored, project):
    listing = pi_retype("doctor", cwd=project).stdout
    for key, value in json.loads((RELEASED / "retype.json").read_text()).items():
        assert key == "$schema" or re.search(rf"{key} +{re.escape(json.dumps(value))} .*retype.json", listing)


def test_a_session_keeps_its_switch_state_and_runs(pi, model, stored, session):
    def command(words):
        rpc.send("prompt", message=f"/retype {words}")
        return rpc.expect("extension_ui_request", method="notify")["message"]

    with Rpc(pi, *session) as rpc:
        listing = command("")
        assert listing.startswith("Retype is off")
        assert re.search(rf"(?s)✓ {EDITING}.*✗ {FAILED}.*✓ {JOB}.*4 stages made 4 calls", listing)
        assert re.search(r"(?s)texts\.line.*fig 3.*fig 5.*total: 9", command(EDITING))
        rpc.prompt()
        assert set(model.requests[-1].tools) == {"read", "bash", "edit", "write"}
        assert f"Job {JOB} succeeded after 0.7 s:\ndelivered" in model.requests[-1].texts("user")

        command("on")
        code = f'return JSON.stringify([state, (await recall("{JOB}")).value, (await tools.ls({{}})).data])'
        model.respond = script(stage(code, timeout_ms=60_000))
        rpc.prompt()
    state = {"basket": ["fig", "pêche"], "late": 7}
    assert json.loads(model.requests[-1].replies[-1]) == [state, "delivered", []]


def test_a_session_is_drawn_even_without_its_records(pi, session):
    with Terminal(pi, *session, rows=150) as terminal:
        stages = r"fig 3.*fig 5.*│ total: 9.*✗ read stock.txt.*│ delivered.*All done"
        terminal.expect(rf"(?s){stages}.*4 stages made 4 calls.*run {EDITING}.*fig 3.*│ total: 9")
