"""`ask` in the real Pi, against a scripted model."""

import json
import re
import subprocess
import threading
from collections import Counter

import pytest

from pi_retype.runs.records import Records
from tests.driver import ROOT, Pi, Rpc, Turn, call, script, stage
from tests.pi.setting import GUARD, job_messages, records, until, wait_for_file
from tests.repositories import git
from tests.tools.conformance_cases import FILES, PNG

KINDS = ["docs", "feature", "fix", "tests", "upkeep"]
TOKENS = (40, 2)


def with_answers(answer, *turns):
    """The conversation gets the turns. A request without tools is an `ask`, and gets `answer(prompt)`."""
    converse = script(*turns)
    return lambda request: converse(request) if request.tools else answer(request.texts("user")[0])


def play(pi, *turns, answer=lambda prompt: Turn(f"{prompt} hunter2", tokens=TOKENS), flags=()):
    pi.model.respond = with_answers(answer, *turns)
    process = pi.run(*flags, "-p", "go")
    assert process.returncode == 0, process.stderr
    return pi.model.requests[-1].replies


def questions(model):
    return [request for request in model.requests if not request.tools]


def input_tokens(rpc):
    rpc.send("get_session_stats")
    return rpc.expect("response", command="get_session_stats")["data"]["tokens"]["input"]


def test_the_example_sorts_200_commits_though_the_model_is_busy_or_wrong(pi, model, project, agent_dir):
    git(project, "init", "-q", "-b", "main")
    commit = "commit refs/heads/main\ncommitter A <a@example.com> {0} +0000\ndata <<END\nItem {0}\nEND\n\n"
    history = "".join(map(commit.format, range(200)))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project, input=history, text=True, check=True)
    tries = Counter()

    def answer(prompt):
        item = int(re.search(r"Item (\d+)", prompt)[1])
        tries[item] += 1
        if item % 9 == 0 and tries[item] == 1:
            return Turn("Rate limit reached", status=429)
        if item % 7 == 0 and "refused" not in prompt:
            return Turn('{"kind": "other"}' if item % 2 else "It is a fix.", tokens=TOKENS)
        return Turn(json.dumps({"kind": KINDS[item % 5]}), tokens=TOKENS)

    example = stage((ROOT / "examples/sort_commits.ts").read_text(), timeout_ms=200_000)
    model.respond = with_answers(answer, example, stage("return JSON.stringify(state.commits)"))
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        rpc.expect("agent_settled", timeout=200)
        counted = input_tokens(rpc)
    counts, by_kind = model.requests[-1].replies
    assert counts == "\n".join(f"40 {kind}" for kind in KINDS)
    items = {kind: sorted(int(c.split()[-1]) for c in each) for kind, each in json.loads(by_kind).items()}
    assert items == {kind: list(range(number, 200, 5)) for number, kind in enumerate(KINDS)}
    assert tries == {item: 1 + (item % 9 == 0) + (item % 7 == 0) for item in range(200)}
    answered = 200 + len(range(0, 200, 7))
    assert counted == answered * TOKENS[0]
    first = min(records(agent_dir), key=lambda record: record["started"])
    recorded = sum(call.get("tokens", 0) for call in Records(agent_dir).calls(first["id"]))
    assert recorded == answered * sum(TOKENS)


@pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
def test_a_question_goes_alone_past_the_hooks_and_is_counted(agent_dir, project, model, version):
    pi = Pi(agent_dir, project, model, version=version, env={"GUARD": "replace"})
    pi.add_retype()
    model.respond = with_answers(
        lambda prompt: Turn(f"{prompt} hunter2", tokens=TOKENS),
        stage('return ask("my question")', timeout_ms=60_000),
        stage('return ask("forbidden")', timeout_ms=60_000),
    )
    with Rpc(pi, *GUARD) as rpc:
        rpc.prompt()
        assert input_tokens(rpc) == TOKENS[0]
    answered, blocked = model.requests[-1].replies
    assert answered == "my question [redacted]" and "not a question for a model" in blocked
    [question] = questions(model)
    assert len(question.body["messages"]) == 1
    assert "retype_ask" not in json.dumps(model.requests[0].body)
    assert "\nask(prompt, {schema?})" in model.requests[0].tools["retype"]["description"]


def test_a_jobs_usage_is_counted(pi, model, project):
    job = stage(f'await ask("a"); {wait_for_file("go")} return ask("b")', timeout_ms=50)
    model.respond = with_answers(lambda prompt: Turn(prompt, tokens=TOKENS), job)
    with Rpc(pi) as rpc:
        rpc.prompt()
        (project / "go").touch()
        rpc.expect("agent_settled")
        assert job_messages(model.requests[-1])[0].endswith("\nb")
        assert input_tokens(rpc) == 2 * TOKENS[0]


def test_another_model_must_be_set_up_and_must_take_images(pi, model, project):
    providers = json.loads((pi.agent_dir / "models.json").read_text())["providers"]
    providers["stand-in"]["models"].append({"id": "small"})
    pi.configure("models.json", providers=providers)
    (project / "dot.png").write_bytes(FILES["read/dot.png"])
    images = 'images: (await tools.read({path: "dot.png"})).images'
    *_, unknown, blind = play(
        pi,
        stage('return ask("q", {model: "small"})'),
        stage(f'return ask("q", {{{images}}})'),
        stage('return ask("q", {model: "large"})'),
        stage(f'return ask("q", {{model: "stand-in/small", {images}}})'),
    )
    small, with_image = (question.body for question in questions(model))
    assert (small["model"], with_image["model"]) == ("small", "model")
    assert small["max_completion_tokens"] == 8192 and PNG in json.dumps(with_image)
    assert "stand-in/model" in unknown and "stand-in/small" in unknown
    assert "takes no images" in blind


def test_only_ask_reaches_the_tool_and_the_user_can_leave_it_out(pi, model):
    arguments = {"prompt": "q", "maxTokens": 9}
    as_tool, _ = play(pi, stage(f"return tools.retype_ask({arguments})"), call("retype_ask", **arguments))
    assert "No tool is named retype_ask" in as_tool
    [left_out] = play(pi, stage('return ask("q")'), flags=("--exclude-tools", "retype_ask"))
    assert "retype_ask" in left_out and "ask(" not in model.requests[-1].tools["retype"]["description"]
    assert questions(model) == []


def test_escape_stops_the_questions(pi, model):
    released = threading.Event()
    burst = stage('await Promise.all([..."abcdefghijkl"].map((q) => ask(q)))', timeout_ms=60_000)
    model.respond = with_answers(lambda _: released.wait(60) and Turn("late"), burst)
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: len(questions(model)) == 8)
        rpc.send("abort")
        rpc.expect("agent_settled")

        def ended():
            return [
                e
                for e in rpc.events
                if (e["type"], e.get("toolName")) == ("tool_execution_end", "retype_ask")
            ]

        until(lambda: len(ended()) == 8)
        released.set()
    assert len(questions(model)) == 8 and all(event["isError"] for event in ended())
