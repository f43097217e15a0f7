import re

import pytest

from tests.hosts.cli.command import pi_retype


def test_all_is_well_and_each_setting_has_its_origin(pi, project, agent_dir):
    (agent_dir / "retype.json").write_text('{"rules": ["[red]"]}')
    (project / ".pi").mkdir()
    (project / ".pi/retype.json").write_text('{"foregroundMs": 5}')
    done = pi_retype("doctor", cwd=project)
    assert done.returncode == 0
    assert re.findall(r"✓ (\w+)", done.stdout) == [
        "Python",
        "Node",
        "Pi",
        "ripgrep",
        "Sandbox",
        "Records",
        "Settings",
    ]
    assert re.search(r'rules +\["\[red\]"\] .*agent folder/retype.json', done.stdout)
    assert re.search(r"foregroundMs +5 .*my project/.pi/retype.json", done.stdout)
    assert re.search(r"maxOutputBytes +16384 +default", done.stdout)


def test_python_alone_is_enough(project):
    done = pi_retype("doctor", cwd=project, PATH="", RETYPE_NODE="")
    assert done.returncode == 0
    assert re.findall(r"^- (\w+)", done.stdout, re.MULTILINE) == ["Node", "Pi", "Sandbox"]


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ('{"language": "typescript"}', "✗ Node .*Install Node 22.18"),
        ('{"sandbox": "bubblewrap"}', "✗ Sandbox .*bubblewrap package"),
        ('{"interceptor": ["./gone"]}', "✗ Interceptor ./gone is not a program"),
        ('{"rule": []}', '✗ Settings .*Write "rules"'),
    ],
)
def test_what_would_stop_a_stage_fails_with_its_fix(project, agent_dir, settings, fault):
    (agent_dir / "retype.json").write_text(settings)
    done = pi_retype("doctor", cwd=project, PATH="", RETYPE_NODE="", COLUMNS="400")
    assert done.returncode == 1
    assert re.search(fault, done.stdout)
