"""The scripts and Pi find a Python that is new enough, or say how to get one. The Mac is a stand-in."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.driver import ROOT, script, stage

NEW = f'exec {shlex.quote(sys.executable)} "$@"'
AS_OLD = """import runpy, sys
sys.version_info, sys.version = (3, 9, 6), "3.9.6 (default)"
exec(sys.argv[-1]) if sys.argv[1] == "-c" else runpy.run_path(sys.argv[-1], run_name="__main__")"""
OLD = f'exec {shlex.quote(sys.executable)} -c {shlex.quote(AS_OLD)} "$@"'


@pytest.fixture(params=["script", pytest.param("pi", marks=pytest.mark.slow)])
def complaint(request, tmp_path):
    """Puts only these programs on the PATH, and gives what the user is told: nothing if Python was found."""

    def start(programs):
        for name, body in programs.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        env = {"PATH": f"{tmp_path}/system:{tmp_path}/my own", "RETYPE_PYTHON": ""}
        if request.param == "script":
            argv = [shutil.which("bash"), ROOT / "scripts/find-python"]
            done = subprocess.run(argv, env=env, capture_output=True, text=True)
            assert done.stdout == ("" if done.returncode else f"{tmp_path}/my own/python3.12\n")
            return done.stderr
        pi = request.getfixturevalue("pi")
        pi.env |= env
        pi.model.respond = script(stage("return 6 * 7"))
        done = pi.run("-p", "go")
        assert done.stderr or pi.model.requests[-1].replies == ["42"]
        return done.stderr

    return start


def test_a_new_python_is_found_behind_an_old_python3(complaint):
    assert complaint({"system/python3": OLD, "my own/python3.12": NEW}) == ""


def test_with_only_an_old_python_the_user_gets_its_version_and_a_command(complaint):
    told = complaint({"system/python3": OLD, "system/xcode-select": "echo /Library/Developer"})
    assert "system/python3: it is version 3.9.6" in told
    assert "`brew install python`" in told


def test_a_macs_stub_is_never_started(complaint, tmp_path):
    stub = {"system/python3": f"echo > '{tmp_path}/dialog'; exit 1", "system/xcode-select": "exit 2"}
    assert complaint({**stub, "my own/python3.12": NEW}) == ""
    assert not (tmp_path / "dialog").exists()
