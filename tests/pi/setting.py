"""What the tests in Pi set up, and how they wait."""

import json
import time

import psutil

from tests.driver import ROOT

TOOLS = ("-e", str(ROOT / "tests/extensions/tools.ts"))
GUARD = ("-e", str(ROOT / "tests/extensions/guard.ts"))


def example(name):
    """One of the extensions that come with Pi."""
    return "-e", str(ROOT / "node_modules/@earendil-works/pi-coding-agent/examples/extensions" / name)


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.02)
    return result


def wait_for_file(name):
    """Stage code that waits until the test creates a file."""
    return f'await sh("until [ -e {name} ]; do sleep 0.02; done");'


def descendants(rpc):
    return psutil.Process(rpc.process.pid).children(recursive=True)


def core_of(rpc):
    [core] = [child for child in psutil.Process(rpc.process.pid).children() if "-S" in child.cmdline()]
    return core


def job_messages(request):
    """Without the mention of `go`, a file that the test itself creates while a job's command waits for it."""
    texts = (text for text in request.texts("user") if text.startswith(("Job ", "Run ")))
    return [text.removesuffix("\n[Commands changed: go]") for text in texts]


def records(agent_dir):
    return [json.loads(file.read_text()) for file in agent_dir.glob("retype/runs/*/run.json")]


def command(rpc, words=""):
    """What `/retype` answers."""
    rpc.send("prompt", message=f"/retype {words}")
    return rpc.expect("extension_ui_request", method="notify")["message"]
