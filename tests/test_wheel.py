"""Retype as users get it: installed outside the checkout, or run from a fresh clone."""

import shutil
import subprocess
import sys

import pytest

from tests.driver import ROOT
from tests.hosts.cli.installed import pi_retype
from tests.repositories import commit_all, copy_work_tree

pytestmark = pytest.mark.slow

STAGE = """
[hit] = (await tools.grep(pattern="LIMIT = ")).data
before = (await tools.read(path=hit["path"])).text
await tools.edit(path=hit["path"], edits=[{"oldText": "10", "newText": "20"}])
return before.strip()
"""


def run(*argv, cwd):
    return subprocess.run(argv, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def clone(tmp_path):
    folder = copy_work_tree(tmp_path / "clone")
    commit_all(folder, "Copy")
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_python_stage_with_no_node(clone, tmp_path, project, source):
    if source == "wheel":
        run("uv", "build", "--quiet", cwd=clone)  # by way of the source distribution
        [package] = clone.glob("dist/*.whl")
    else:
        package = f"git+{clone.as_uri()}"
    venv = tmp_path / "my venv"
    run("uv", "venv", "--quiet", "--python", sys.executable, venv, cwd=tmp_path)
    run("uv", "pip", "install", "-q", "-p", venv, "-c", "scripts/constraints.txt", package, cwd=clone)
    shutil.rmtree(clone)

    (project / "a.py").write_text("LIMIT = 10\n")
    done = pi_retype(
        "run", "-", cwd=project, stdin=STAGE, program=venv / "bin/pi-retype", PATH="", RETYPE_NODE=""
    )
    assert (done.stdout, done.stderr) == ("LIMIT = 10\n", "")
    assert (project / "a.py").read_text() == "LIMIT = 20\n"

    printed = run(venv / "bin/python", ROOT / "examples/library.py", cwd=project)  # needs the shipped prompts
    assert printed.startswith("['retype', 'retype_job']")


@pytest.mark.timeout(600)
def test_a_fresh_clone_sets_itself_up_and_surveys_itself(clone):
    done = pi_retype(
        *("run", "examples/survey.ts"),
        cwd=clone,
        program=clone / "scripts/pi-retype",
        PATH="/usr/bin:/bin",
        RETYPE_PYTHON=sys.executable,
        RETYPE_NODE="",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Setting up" in done.stderr
    for part in ("About\n", "  Python\n", "  src/pi_retype/\n", "  Copy\n"):
        assert part in done.stdout
