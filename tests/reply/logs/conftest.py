import os
import subprocess
from textwrap import dedent

import pytest

from pi_retype.reply.logs import fold_log


@pytest.fixture
def write(project):
    def write_file(name, text):
        (project / name).write_text(dedent(text).lstrip("\n"))

    return write_file


@pytest.fixture
def run(project):
    """Runs a real command in the project, and gives what it printed."""
    inherited = {key: os.environ[key] for key in ("PATH", "HOME")}
    env = inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUNBUFFERED": "1", "LANG": "C.UTF-8"}

    def run_command(command):
        script = f"exec 2>&1; {command}"
        return subprocess.run(
            ["bash", "-c", script], cwd=project, env=env, capture_output=True
        ).stdout.decode()

    return run_command


@pytest.fixture
def fold(run):
    return lambda command: fold_log(command, run(command))
