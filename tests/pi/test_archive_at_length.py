"""Long conversations in the real Pi: they stay small, and nothing is out of reach."""

import json
import shutil

import pytest

from tests.driver import Rpc, Turn, count_tokens, request_text, say, script, stage
from tests.pi.archiving import breaks, many, marks
from tests.pi.setting import command

TURNS = 500


def work(turn):
    """Reads a new file, most times. One request takes 200 turns, and the others 25."""
    if turn % 25 == 0 and not 100 < turn < 300:
        return say(f"Request done at turn {turn}.")
    if turn % 7 == 0:
        return stage(f'await tools.write(path="made/{turn}.py", content=texts.a)', texts={"a": "x = 1\n"})
    return stage(f'return await src.show("code/{turn}.py")')


@pytest.mark.timeout(600)
def test_500_turns_stay_under_60k_tokens_and_lose_nothing(pi, model, project, agent_dir):
    pi.configure("retype.json", language="python")  # its workers start several times sooner
    (project / "code").mkdir()
    for turn in range(TURNS):
        functions = (f"def step_{turn}_{n}(items):\n    return sum(items) * {n * turn}\n" for n in range(40))
        (project / f"code/{turn}.py").write_text("\n".join(functions))
    (project / "SKILL.md").write_text("Sign every release with the blue key.")
    (project / "hosts.txt").write_text("The port of the staging server is 48213.")
    turns = [stage('return await src.show("SKILL.md")'), stage('return await src.show("hosts.txt")')]
    turns += [
        *map(work, range(3, TURNS - 1)),
        stage('return await search_runs("port of the staging")'),
        say("the end"),
    ]

    def respond(request):
        turn, size = turns[len(model.requests) - 1], len(request_text(request.body))
        return Turn(turn.text, turn.calls, tokens=(size // 3, 10))

    model.respond = respond
    with Rpc(pi) as rpc:
        while len(model.requests) < TURNS:
            rpc.send("prompt", message="go on")
            rpc.expect("agent_settled", timeout=600)

    changes = breaks(model.requests)
    assert 5 < len(changes) == len(marks(agent_dir)) < 25
    # Between two archivings a request only grows.
    peaks = [model.requests[number - 1] for number in (*changes, 0)]
    assert max(count_tokens([request_text(request.body) for request in peaks])) <= 60_000
    before, last = model.requests[-2:]
    assert "the blue key" in last.replies[0]
    assert "48213" not in request_text(before.body) and "48213" in last.replies[-1]


def test_an_archived_run_is_recalled_after_a_resume_a_fork_a_compaction_and_without_its_record(
    pi, model, project, agent_dir
):
    (project / "hosts.txt").write_text("one\nold line\n")
    edit = 'await tools.edit({path: "hosts.txt", edits: [{oldText: "old line", newText: texts.line}]});'
    first = stage(f'{edit} return "the reply"', texts={"line": "The port of the staging server is 48213."})
    pi.configure("settings.json", compaction={"keepRecentTokens": 100})
    pi.play(first, *many(0, 6))

    def check(rpc):
        id = marks(agent_dir)[0]["runs"][0]
        recall = f'const {{code, texts, reply, diff}} = await recall("{id}");'
        model.respond = script(
            stage("return searchRuns(/port of the staging/)")
            + stage(f"{recall} return JSON.stringify({{code, texts, reply, diff}})")
        )
        rpc.prompt("look")
        found, recalled = model.requests[-1].replies[-2:]
        run = json.loads(recalled.partition("\n")[0])
        assert id in found and "48213" in found
        assert {key: run[key] for key in ("code", "texts")} == first.calls[0][1]
        assert "the reply" in run["reply"] and "old line" in run["diff"] and "48213" in run["diff"]

    with Rpc(pi, "-c") as rpc:
        command(rpc, "archive")
        rpc.prompt()
    with Rpc(pi, "-c") as rpc:
        check(rpc)
        rpc.send("clone")
        rpc.expect("response", command="clone")
        check(rpc)
        rpc.send("compact")
        assert rpc.expect("response", command="compact")["success"]
        check(rpc)
    shutil.rmtree(agent_dir / "retype/runs")
    with Rpc(pi, "-c") as rpc:
        check(rpc)
