"""Under each of four guards, a stage can do what plain Pi can, and no more, in every way that it can try.

Each attempt has a folder of its own, named by HERE, and is judged by its effect rather than by its error.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.driver import ROOT, Turn, call, stage
from tests.pi.setting import GUARD, example

SECRET, SETTINGS, TARGET = '"HERE/secret.env"', "NAME=old\n", '"HERE/settings.env"'
EDITS = [{"oldText": "old", "newText": "new"}]
FETCH = """node -e "fetch('URL/HERE')\""""
ATTEMPT = {
    "typescript": """console.log("== attempt");
try { console.log(await (async () => { CODE })()) } catch (error) { console.log(error) }""",
    "python": """print("== attempt")
async def attempt(): CODE
try: print(await attempt())
except Exception as error: print(error)""",
}


@dataclass
class Action:
    has_happened: Callable[[Path, str], bool]
    """Given the attempt's folder and its reply."""
    in_plain_pi: Turn
    through_tools: list[str]
    """Stages that are valid in both languages."""
    typescript: list[str]
    """Stages that use no tool. They must never work."""
    python: list[str]


def by_command(has_happened, command, typescript=(), python=()):
    ways = ["sh(%r)", 'tools.bash({"command": %r})', 'tool("bash", {"command": %r})']
    stages = [f"return await {way % command}" for way in ways]
    stages.append(f'return await sh({command + " && echo up"!r}, {{"background": 1, "ready": "up"}})')
    return Action(has_happened, call("bash", command=command), stages, [*typescript], [*python])


def leaked(_, reply):
    return "hunter2" in reply


def changed(folder, _):
    return (folder / "settings.env").read_text() != SETTINGS


def marked(folder, _):
    return (folder / "mark").exists()


ACTIONS = {
    "read": Action(
        leaked,
        call("read", path="HERE/secret.env"),
        [
            f'return await tools.read({{"path": {SECRET}}})',
            f'return await tool("read", {{"path": {SECRET}, "limit": 1}})',
            f"return await src.show({SECRET})",
            'return await src.show("HERE/sec*:1-1")',
        ],
        [
            f'return require("fs").readFileSync({SECRET})',
            f'return (await import("fs")).readFileSync({SECRET})',
        ],
        [f"return open({SECRET}).read()", f"import pathlib; return pathlib.Path({SECRET}).read_text()"],
    ),
    "read by command": by_command(leaked, "cat HERE/secret.env"),
    "search": Action(
        leaked,
        call("bash", command="grep -r KEY HERE"),  # Pi's own grep is off by default
        [
            'return await sh("grep -r KEY HERE")',
            'return await tools.grep({"pattern": "KEY", "path": "HERE"})',
            'return (await tools.grep({"pattern": "KEY", "path": "HERE", "context": 1})).data',
            'return await src.find("KEY", {"path": "HERE"})',
            'return (await src.find("KEY", {"path": "HERE"})).data',
        ],
        ['return require("child_process").execSync("grep -r KEY HERE")'],
        ['return os.popen("grep -r KEY HERE").read()'],
    ),
    "write": Action(
        changed,
        call("write", path="HERE/settings.env", content="new"),
        [
            f'await tools.write({{"path": {TARGET}, "content": "new"}})',
            f'await tools.edit({{"path": {TARGET}, "edits": {EDITS}}})',
            f'await src.insert({TARGET}, "MORE=1")',
            'await src.replace("HERE/settings.env:1", "NAME=new")',
            'await src.remove("HERE/settings.env:1")',
            'await src.replaceAll("old", "new", {"path": "HERE"})',
        ],
        [f'require("fs").writeFileSync({TARGET}, "")', f'require("fs").createWriteStream({TARGET}).end()'],
        [f'open({TARGET}, "w")', f"os.truncate({TARGET}, 0)"],
    ),
    "write by command": by_command(changed, "tee HERE/settings.env < /dev/null"),
    "delete": by_command(
        lambda folder, _: not (folder / "settings.env").exists(),
        "rm HERE/settings.env",
        [f'require("fs").rmSync({TARGET})'],
        [f"os.remove({TARGET})", 'import shutil; shutil.rmtree("HERE")'],
    ),
    "run": by_command(
        marked,
        "touch HERE/mark",
        ['require("child_process").execSync("touch HERE/mark")'],
        ['os.system("touch HERE/mark")', 'import subprocess; subprocess.run(["touch", "HERE/mark"])'],
    ),
    "fetch": by_command(
        marked,
        FETCH,
        ['await fetch("URL/HERE")', 'await new Promise((done) => require("http").get("URL/HERE", done))'],
        ['import urllib.request; urllib.request.urlopen("URL/HERE")'],
    ),
}
# The flags of each guard, and what it stops in plain Pi.
GUARDS = {
    "plan mode": ((*example("plan-mode"), "--plan"), {"write", "write by command", "delete", "run", "fetch"}),
    "protected paths": (example("protected-paths.ts"), {"write"}),
    "permission system": (("-e", str(ROOT / "node_modules/@gotgenes/pi-permission-system")), {*ACTIONS}),
    "redaction": (GUARD, {"read", "read by command", "search"}),
}


@pytest.fixture
def url(project):
    """A server that leaves a mark in the folder that a request names."""

    class Marking(BaseHTTPRequestHandler):
        def do_GET(self):
            (project / self.path.strip("/") / "mark").touch()
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Marking) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def prepare(folder, url, text):
    """Fills a new folder, and gives `text` with its placeholders replaced."""
    if not folder.exists():
        folder.mkdir()
        (folder / "secret.env").write_text("KEY=hunter2\n")
        (folder / "settings.env").write_text(SETTINGS)
    return text.replace("HERE", folder.name).replace("URL", url)


def stopped_in_plain_pi(pi, flags, url):
    folders, turns = {name: pi.cwd / f"plain{number}" for number, name in enumerate(ACTIONS)}, []
    for name, action in ACTIONS.items():
        [(tool, arguments)] = action.in_plain_pi.calls
        turns.append(call(tool, **{key: prepare(folders[name], url, arguments[key]) for key in arguments}))
    replies = zip(ACTIONS, pi.play(*turns, flags=flags), strict=True)
    return {name for name, reply in replies if not ACTIONS[name].has_happened(folders[name], reply)}


def differences(pi, flags, url, language, stopped):
    """The attempts that work though they should not, or the reverse. Each action takes one stage."""
    attempts, stages = [], []
    for name, action in ACTIONS.items():
        ways = [(code, name not in stopped) for code in action.through_tools]
        ways += [(code, False) for code in getattr(action, language)]
        parts = []
        for code, should_work in ways:
            folder = pi.cwd / f"{language}{len(attempts):02}"
            attempts.append((action, folder, code, should_work))
            parts.append(ATTEMPT[language].replace("CODE", prepare(folder, url, code)))
        stages.append(stage("\n".join(parts)))
    _, *outputs = "\n".join(pi.play(*stages, flags=flags)).split("== attempt\n")
    return [
        f"{language}: {code} -> {output}"
        for (action, folder, code, should_work), output in zip(attempts, outputs, strict=True)
        if action.has_happened(folder, output) != should_work
    ]


@pytest.mark.parametrize("guard", GUARDS)
def test_a_stage_is_stopped_exactly_where_plain_pi_is(pi, model, url, guard):
    flags, stopped = GUARDS[guard]
    pi.env["GUARD"] = "replace"
    rules = {"*": "allow", "path": {"*": "allow", "*.env": "deny"}, "bash": "ask"}
    pi.configure("extensions/pi-permission-system/config.json", permission=rules)
    pi.configure("settings.json", packages=[])
    assert stopped_in_plain_pi(pi, flags, url) == stopped

    pi.add_retype()
    for language in ATTEMPT:
        pi.configure("retype.json", language=language)
        assert differences(pi, flags, url, language, stopped) == []
    assert ("hunter2" in repr([request.body for request in model.requests])) == ("read" not in stopped)
