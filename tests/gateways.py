"""Gateways on real workers, and stages that the tests of the core share."""

import asyncio
import json

import psutil
import pytest

from pi_retype.gateway import Gateway
from pi_retype.settings import default_agent_dir
from pi_retype.tools.combined import CombinedToolbox
from pi_retype.tools.functions import FunctionToolbox
from pi_retype.tools.local import EmbeddedToolbox
from tests.tools.waiting import is_gone, until

both_languages = pytest.mark.parametrize("language", ["typescript", "python"])

UNRESTRICTED = {"sandbox": "off"}
BUSY_LOOP = {"typescript": "while (true) {}", "python": "while True: pass"}
SPAWN_SLEEP = {
    "typescript": 'require("node:child_process").spawn("sleep", ["100"], {stdio: "ignore"}).unref()',
    "python": 'import subprocess; child = subprocess.Popen(["sleep", "100"])',
}
PRINT = {"typescript": "console.log", "python": "print"}


def save_settings(file, **settings):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(settings))


def gateway_in(project, language="python", *, tools=(), settings=None, **options):
    """`settings` become the user's. `tools` are functions, beside the standard tools."""
    if settings:
        save_settings(default_agent_dir() / "retype.json", **settings)
    toolbox = CombinedToolbox(FunctionToolbox(tools), EmbeddedToolbox(project))
    return Gateway(toolbox, cwd=project, language=language, **options)


class Gate:
    """A tool that answers when the test opens it."""

    CALL = "await tools.gate({})"

    def __init__(self):
        self.reached, self.opened = asyncio.Event(), asyncio.Event()

    async def gate(self) -> str:
        self.reached.set()
        await self.opened.wait()
        return "open"


def processes_in(folder):
    """The live processes that work in `folder`, whoever their parent has become."""
    found = psutil.process_iter(["cwd"])
    return [each for each in found if each.info["cwd"] == str(folder) and not is_gone(each.pid)]


def runs_in(folder, name):
    return any(
        each.info == {"cwd": str(folder), "name": name} for each in psutil.process_iter(["cwd", "name"])
    )


async def until_nothing_runs_in(folder):
    await until(lambda: not processes_in(folder))
