import re

import pytest
import typer

from pi_retype.hosts.cli import doctor
from tests.driver.pi import PACKAGES
from tests.hosts.cli.installed import pi_retype


@pytest.mark.linux
def test_all_is_well_and_each_setting_has_its_origin(pi, project, agent_dir):
    (agent_dir / "retype.json").write_text('{"rules": ["[red]"]}')
    (project / ".pi").mkdir()
    (project / ".pi/retype.json").write_text('{"foregroundMs": 5}')
    done = pi_retype("doctor", cwd=project, RETYPE_PACKAGES=str(PACKAGES))
    assert done.returncode == 0
    assert re.findall(r"✓ (\w+)", done.stdout) == [
        "Python",
        "Node",
        "Pi",
        "Parser",
        "ripgrep",
        "Sandbox",
        "Records",
        "Settings",
    ]
    assert re.search(r'rules +\["\[red\]"\] .*agent folder/retype.json', done.stdout)
    assert re.search(r"foregroundMs +5 .*my project/.pi/retype.json", done.stdout)
    assert re.search(r"maxOutputBytes +51200 +default", done.stdout)


def test_python_alone_is_enough(project):
    done = pi_retype("doctor", cwd=project, PATH="", RETYPE_NODE="")
    assert done.returncode == 0
    assert re.findall(r"^- (\w+)", done.stdout, re.MULTILINE) == ["Node", "Pi", "Parser"]
    assert "RETYPE_PACKAGES=FOLDER" in done.stdout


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


@pytest.mark.linux
@pytest.mark.parametrize(
    ("version", "restricted", "fix"),
    [
        ("0.6.1", "1", "is bubblewrap 0.6.1, and the sandbox needs 0.7 or later"),
        ("0.9.0", "1", '/bwrap" flags=(unconfined) { userns, }` as /etc/apparmor.d/bwrap'),
        ("0.11.0", "0", "denied. It needs Linux"),
    ],
)
def test_a_bubblewrap_that_fails_gets_its_own_fix(
    project, agent_dir, monkeypatch, capsys, version, restricted, fix
):
    """`bwrap` and AppArmor's switch are stand-ins."""
    (project / "bwrap").write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap {version} && exit\necho denied >&2; exit 1'
    )
    (project / "bwrap").chmod(0o755)
    (project / "switch").write_text(f"{restricted}\n")
    (agent_dir / "retype.json").write_text('{"sandbox": "bubblewrap", "language": "python"}')
    monkeypatch.setattr(doctor, "_APPARMOR_SWITCH", project / "switch")
    monkeypatch.setattr(doctor.out, "width", 1000)
    monkeypatch.setenv("PATH", str(project))
    with pytest.raises(typer.Exit) as ending:
        doctor.check_setup()
    assert ending.value.exit_code == 1
    assert fix in capsys.readouterr().out
