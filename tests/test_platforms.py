"""On an unusual system, Retype works or says why not. Windows and macOS are simulated."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.driver import ROOT, say, script
from tests.gateways import gateway_in, runs_in, until_nothing_runs_in
from tests.tools.waiting import until


def save_program(folder, name, body):
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


@pytest.mark.parametrize(
    "argv",
    [
        [sys.executable, "-c", "import sys; sys.platform = 'win32'; import pi_retype.hosts.cli"],
        [shutil.which("bash"), "-c", "OSTYPE=msys; source scripts/find-python"],
    ],
)
def test_on_native_windows_the_user_is_told_to_use_wsl(argv):
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and "WSL" in done.stderr


def test_on_native_windows_pi_says_to_use_wsl_and_keeps_its_own_tools(pi, model, tmp_path):
    (tmp_path / "windows.ts").write_text(
        'export default () => { Object.defineProperty(process, "platform", { value: "win32" }); }'
    )
    model.respond = script(say("done"))
    done = pi.run("-e", str(tmp_path / "windows.ts"), "-p", "go")
    assert "WSL" in done.stderr and "brew" not in done.stderr
    assert "read" in model.requests[0].tools


async def test_a_background_commands_other_groups_end_without_pkill(project, tmp_path, monkeypatch):
    save_program(tmp_path, "pkill", "echo 'pkill: illegal option -- s' >&2; exit 2")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    async with gateway_in(project) as gateway:
        await gateway.run('await sh("set -m; sleep 100 & echo up; wait", background=True, ready="up")')
        await until(lambda: runs_in(project, "sleep"))
    await until_nothing_runs_in(project)


@pytest.mark.parametrize("version", ["v22.17.1", "v23.1.0", "v23.11.0"])
async def test_a_node_that_lacks_what_stages_need_is_too_old(project, tmp_path, monkeypatch, version):
    monkeypatch.setenv("RETYPE_NODE", save_program(tmp_path, "node", f"echo {version}"))
    async with gateway_in(project, "typescript") as gateway:
        assert f"is {version}, too old" in (await gateway.run("return 1")).text


@pytest.mark.linux
@pytest.mark.parametrize(
    ("mebibytes", "expected"), [(3072, "42"), (512, "`ulimit -v` allows a process only 512 MiB")]
)
def test_under_a_limit_on_address_space_a_stage_works_or_the_limit_is_named(project, mebibytes, expected):
    (project / "stage.ts").write_text("const n: number = 6; return n * 7")
    command = f"ulimit -v {mebibytes * 1024}; pi-retype run stage.ts"
    assert expected in subprocess.run(command, shell=True, cwd=project, capture_output=True, text=True).stdout
