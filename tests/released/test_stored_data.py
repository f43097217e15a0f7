"""What users stored with each release still opens whole.

Each folder here is named for a release, which wrote its session and runs under the settings beside them, and
printed shown.json. Only paths were changed. Never regenerate them.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.driver import Rpc, script, stage
from tests.driver.terminal import Terminal
from tests.hosts.cli.installed import pi_retype

FIRST, WITH_LEDGER = RELEASES = [Path(__file__).parent / name for name in ("0.1.0", "8ef2189")]
EDITING, FAILED, JOB = "c111683", "f352453", "d991498"
RENAMING = "c936238"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def restore(agent_dir, project, tmp_path):
    """Puts a release's data in place, and returns the flags with which Pi opens its session."""

    def restore(release, *, records=True):
        if records:
            shutil.copy(release / "retype.json", agent_dir)
            shutil.copytree(release / "runs", agent_dir / "retype/runs")
        session = Path(shutil.copy(release / "session.jsonl", tmp_path))
        for file in [session, *agent_dir.glob("retype/runs/*/*")]:
            file.write_bytes(file.read_bytes().replace(b"/home/me/shop", bytes(project)))
        return "--session", str(session)

    return restore


def within(new, old):
    """`new` without the keys that `old` lacks: a release may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: within(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(within, new, old))
    return new


@each_release
def test_each_record_opens_whole(restore, project, release):
    restore(release)
    records = json.loads((release / "shown.json").read_text().replace("/home/me/shop", str(project)))
    assert len(records) == 3
    for id, shown in records.items():
        assert within(json.loads(pi_retype("runs", "show", id, "--json", cwd=project).stdout), shown) == shown


@each_release
def test_each_setting_is_read(restore, project, release):
    restore(release)
    listing = pi_retype("doctor", cwd=project).stdout
    for key, value in json.loads((release / "retype.json").read_text()).items():
        assert key == "$schema" or re.search(rf"{key} +{re.escape(json.dumps(value))} .*retype.json", listing)


def test_a_ledger_can_be_undone(restore, project):
    restore(WITH_LEDGER)
    before = "def total(items):\r\n    return sum(items)  # pêche\r\n".encode()
    (project / "prices.py").write_bytes(before.replace(b"total", b"basket_total"))
    (project / "notes.md").write_text("# Notes\n")
    assert pi_retype("undo", RENAMING, cwd=project).returncode == 0
    assert {file.name: file.read_bytes() for file in project.iterdir()} == {"prices.py": before}


def test_an_archived_session_goes_on_and_what_left_it_can_be_found(pi, model, restore):
    find = f"""return [state.basket, (await searchRuns(/^reply 1/)).data.length,
        (await recall("{RENAMING}")).diff.includes("+def basket_total")].join()"""
    replies = pi.play(stage(find), flags=restore(WITH_LEDGER))
    first = json.dumps(model.requests[0].body["messages"])
    assert "Always answer in French" in first and "basket_total(items)" in first
    assert "reply 6." in first and "reply 1." not in first
    assert replies[-1].startswith("fig,pêche,1,true")


def test_a_session_keeps_its_switch_state_and_runs(pi, model, restore):
    def command(words):
        rpc.send("prompt", message=f"/retype {words}")
        return rpc.expect("extension_ui_request", method="notify")["message"]

    with Rpc(pi, *restore(FIRST)) as rpc:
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


def test_a_session_is_drawn_even_without_its_records(pi, restore):
    with Terminal(pi, *restore(FIRST, records=False), rows=150) as terminal:
        stages = r"fig 3.*fig 5.*│ total: 9.*✗ read stock.txt.*│ delivered.*All done"
        terminal.expect(rf"(?s){stages}.*4 stages made 4 calls.*run {EDITING}.*fig 3.*│ total: 9")
