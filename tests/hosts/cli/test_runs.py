import json

import pytest

from tests.driver import stage
from tests.hosts.cli.installed import pi_retype

pytestmark = pytest.mark.slow


def test_the_runs_of_every_host_are_listed(pi, project, tmp_path):
    pi.play(stage("return 'from Pi'"))
    pi_retype("run", "-", cwd=tmp_path, stdin="throw new Error('[bold]no')")
    _, first, second = pi_retype("runs", cwd=project).stdout.splitlines()
    assert first.split()[4:6] == ["pi", "succeeded"]
    assert second.split()[4:6] == ["cli", "failed"]
    assert "throw new Error('[bold]no')" in second
    assert [run["host"] for run in json.loads(pi_retype("runs", "--here", "--json", cwd=project).stdout)] == [
        "pi"
    ]


def test_show_gives_the_stage_its_calls_and_its_reply(project):
    code = "await sh('exit 3')\nreturn '\\x1b[2Jdone' + 6 * 7"
    id = json.loads(pi_retype("run", "-", "--json", cwd=project, stdin=code).stdout)["id"]
    shown = pi_retype("runs", "show", id, cwd=project).stdout
    for part in (f"{id} succeeded", "1 await sh('exit 3')", "✗ bash exit 3", "done42"):
        assert part in shown
    assert "\x1b" not in shown
    assert json.loads(pi_retype("runs", "show", "last", "--json", cwd=project).stdout)["code"] == code


def test_an_id_is_never_a_path(project):
    done = pi_retype("runs", "show", "../../x", cwd=project)
    assert done.returncode == 2
    assert "No such run" in done.stderr


def test_no_runs_is_no_failure(project):
    done = pi_retype("runs", cwd=project)
    assert done.returncode == 0
    assert "No runs" in done.stderr
