"""A key that a hook hides reaches the provider by no route, whatever the stages do."""

import json
import random
import re
from dataclasses import replace

import pytest

from tests.driver import Rpc, call, say, script, stage
from tests.pi.archiving import bulky, marks
from tests.pi.test_hooks import HOOKS, KEY, LONG

FILES = {
    "key": f"{KEY}\n",
    "big.log": f"{KEY}\n{LONG}{KEY}\n{LONG}",
    "wide.log": f"{'x ' * 300}token {KEY}\n",
    "keys.py": f'def connect():\n    return "localhost", "{KEY}"\n',
}
# Each is an expression that brings the key within a stage's reach.
SOURCES = [
    'tools.read({ path: "key" })',
    'tools.read({ path: "big.log" })',
    'tools.grep({ pattern: "sk-", context: 1 })',
    'tools.edit({ path: "keys.py", edits: [{ oldText: "def connect", newText: "def  connect" }] })',
    'tools.edit({ path: "keys.py", edits: [{ oldText: "return localhost", newText: "" }] })',
    'tools.write({ path: "copy.key", content: "" })',
    'src.find("token|localhost", { wide: true })',
    'src.show("keys.py#connect")',
    'src.replaceAll("localhost", "db", { dryRun: true })',
    'sh("cat big.log")',
    'sh("cat big.log; exit 2")',
    'sh("cat key >> copy.key; sed -i s/def/def\\\\ / keys.py")',
    'sh("cat key; sleep 0.4")',
    'sh("cat key; sleep 9", { timeout: 0.3 })',
    'sh("cat key; sleep 9")',
    'sh("cat key; echo up; sleep 0.5; cat key", { background: true, ready: "up" })',
    "undo()",
]
USES = [
    "return await SOURCE",
    "console.log(JSON.stringify(await SOURCE).slice(0, 3000))",
    "await SOURCE; throw new Error('afterwards')",
    "state.kept = JSON.stringify(await SOURCE).slice(0, 3000); return state",
    "await Promise.race([SOURCE, new Promise((wake) => setTimeout(wake, 200))])",
    "return ask(`ASKED ${JSON.stringify(await SOURCE).slice(0, 3000)}`)",
]
# A reply could cut the key out by chance, so these pick out whatever starts as it does.
FIND = "return JSON.stringify(found).match(/sk-.{0,20}|\\[hidden/g)?.slice(0, 50)"


def random_turns(dice):
    def recall_all(request):
        ids = sorted({*re.findall(r"\b[a-z]\d{6}\b", json.dumps(request.body["messages"]))})
        return stage(f"const found = await Promise.all({ids}.map((id) => recall(id).catch(String))); {FIND}")

    def about_a_job(action):
        def respond(request):
            ids = re.findall(r"[Jj]ob ([a-z]\d{6})", "".join(request.replies))
            return call("retype_job", action=action, id=ids[-1]) if ids else call("retype_job")

        return respond

    # A random stage may be cancelled before it gets anywhere, so each use also runs once to its end.
    yield stage('await sh("cat key; echo up; cat", { background: true, ready: "up" })')
    yield about_a_job("get")
    yield from (stage(use.replace("SOURCE", 'sh("cat key")')) for use in USES)
    for number, source in enumerate(dice.sample(SOURCES, len(SOURCES))):
        is_slow = "sleep" in source
        code = dice.choice(USES).replace("SOURCE", source)
        yield stage(code, timeout_ms=dice.choice([1, 250]) if is_slow else dice.choice([1, 60_000]))
        if is_slow:
            yield from map(about_a_job, ["get", dice.choice(["cancel", "wait"])])
        yield dice.choice([recall_all, stage(f'const found = await searchRuns("sk-|hidden"); {FIND}')])
        if number % 2:
            yield bulky(number)


@pytest.mark.parametrize(("seed", "version"), [(1, None), (2, None), (3, "0.99.1"), (4, "0.84.1")])
def test_a_hidden_key_is_in_no_request(pi, model, project, agent_dir, seed, version):
    for name, content in FILES.items():
        (project / name).write_text(content)
    pi.configure("retype.json", archiveTokens=6000, bridgeTimeoutMs=2000)
    turns = script(*random_turns(random.Random(seed)))
    model.respond = lambda request: turns(request) if request.tools else say("an answer to ask")
    with Rpc(replace(pi, version=version, env={"HIDE": "result"}), *HOOKS) as rpc:
        rpc.send("prompt", message="go")
        rpc.expect("agent_settled", timeout=300)

    requests = [json.dumps(request.body) for request in model.requests]
    leaks = [before[-300:] for request in requests for before in request.split(KEY[3:11])[:-1]]
    assert not leaks, leaks[0]
    everything = "".join(requests)
    for route in ("[hidden]", "goes on as job", "afterwards", "is still running", "runs in the background"):
        assert route in everything
    assert any(not request.tools for request in model.requests)
    assert marks(agent_dir) or version == "0.84.1"  # which has no archive
