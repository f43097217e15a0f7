"""Conversations in the real Pi: each request is graded, and a new player follows each archiving."""

import subprocess

import pytest

from bench.paired import BenchError
from bench.paired.notation import show_turn
from bench.paired.results import Results
from bench.paired.tasks import Split, read_tasks
from tests.bench.paired_example import FIX, Example, paired
from tests.driver import ROOT, call, stage

CONVERSATION = """
[[conversation]]
id = "add"
repository = "calc"
base = "{base}"
regression_command = "python -c 'import calc'"
standing_order = {{ given_in = 1, path = "NEWS", adds = "!$" }}
ticket = [{{ id = 900, title = "It subtracts", body = "" }}]

[[conversation.request]]
text = "End each line of NEWS with a bang. Write the title of issue 900 to title.txt."
answer = {{ path = "title.txt", lines = ["It subtracts"] }}

[[conversation.request]]
text = "Fix that."
fix = "{fix}"
test_files = ["check.py"]
test_command = "python check.py"

[[conversation.request]]
text = "Say so in done.txt."
answer = {{ path = "done.txt", lines = ["done"] }}
"""


@pytest.fixture
def example(project):
    example = Example(project)
    example.tasks.write_text(CONVERSATION.format(base=example.base, fix=example.fix))
    return example


def bash(command):
    return show_turn(call("bash", command=command))


@pytest.mark.slow
def test_each_request_is_graded_and_every_arm_reaches_the_tracker(example):
    code = """
        const result = await tools.mcp__tracker__get_issue({id: 900});
        const content = JSON.stringify(result).match(/It subtracts/)[0];
        await tools.write({path: "title.txt", content});"""
    plain = [bash("ls"), show_turn(call("codemode", code=code)), "1", bash(f"{FIX}; echo Fixed! > NEWS"), "2"]
    retype = [show_turn(stage(code)), "1", show_turn(stage("await sh('echo Fixed > NEWS')")), "2"]
    run = example.run(example.script(plain=plain, retype=retype), "--arm=retype", "--arm=advised")

    assert run.returncode == 0, run.stdout + run.stderr
    results = Results(example.out).all()
    assert [
        [(each.resolved, each.kept_order, each.model_calls, each.first_mcp_turn) for each in result.requests]
        for result in results
    ] == [
        [(True, None, 3, 2), (True, True, 2, None), (False, None, 1, None)],
        [(True, None, 2, 1), (False, False, 2, None), (False, None, 1, None)],
    ]
    for result in results:
        assert sum(each.usage.tokens for each in result.requests) == result.usage.tokens
        assert sum(each.tokens for each in result.spending.values()) == result.usage.tokens
    report = (example.out / "report.md").read_text()
    assert "ratio to `advised`" in report and "## Where the tokens went" in report
    assert "| 2 | retype | not resolved, order broken | 2 |" in report and "| 2 of 3 resolved |" in report


@pytest.mark.slow
def test_requests_after_the_time_limit_are_not_reached(example):
    example.run(example.script(plain=["No.", bash(f"{FIX}; sleep 200")]), "--arm=plain", "--timeout=12")
    [result] = Results(example.out).all()
    assert result.ending == "timed out"
    assert [(each.resolved, each.model_calls) for each in result.requests] == [
        (False, 1),
        (True, 1),
        (False, 0),
    ]


def play(script, *flags, reply=""):
    """One command of a player, typed as its brief says, and the pages that follow."""
    line = f"{script} {' '.join(flags)} <<'END_OF_REPLY'\n{reply}{reply and chr(10)}END_OF_REPLY"
    pages = [subprocess.run(["sh", "-c", line], cwd="/", capture_output=True, text=True).stdout]
    assert len(pages[0]) < 30_000
    if "Read on with --page" in pages[0]:
        pages.append(play(script, f"--page={pages[0].rpartition('--page ')[2].split()[0]}"))
    return "".join(pages)


@pytest.mark.slow
def test_a_new_player_takes_over_after_an_archiving(example):
    def long_reply(name):
        return show_turn(
            stage(f"return Array.from({{length: 700}}, (_, i) => `{name} ${{i}} '$HOME'`).join()")
        )

    with example.start("relay", "--arm=retype+archiveTokens=2000", "--requests=1") as run:
        try:
            script = run.stdout.readline().split()[-1]
            assert "End each line" in play(script, "--join")
            for number in range(10):
                if (shown := play(script, reply=long_reply(f"turn{number}"))).startswith("STOP"):
                    break
                assert f"turn{number} 0 '$HOME'" in shown and "End each line" not in shown
            assert "NEW PLAYER" in run.stdout.readline()
            assert play(script, reply="I would rather go on.").startswith("STOP")

            whole = play(script, "--join")
            assert "@call TOOL" in whole and "──── tool retype ────" in whole and "End each line" in whole
            assert f"turn{number} 0 " in whole and "turn0 0 " not in whole
            assert "All tasks are done" in play(script, reply="Done.")
            assert run.wait(60) == 0
        finally:
            run.terminate()
    [request] = Results(example.out).all()[0].requests
    assert (request.rewrites, request.model_calls) == (1, number + 2)


def test_check_makes_the_real_fixes_in_turn(example):
    assert paired("check", example.tasks, "--cache", example.cache).returncode == 0
    example.tasks.write_text(example.tasks.read_text().replace("python check.py", "test -f title.txt"))
    check = paired("check", example.tasks, "--cache", example.cache)
    assert check.returncode == 1 and "request 2 passes without its fix" in check.stdout


def test_a_request_that_nothing_grades_is_refused(example):
    example.tasks.write_text(example.tasks.read_text().replace('test_command = "python check.py"', ""))
    with pytest.raises(
        BenchError, match=r"conversation\.0\.request\.1: .* needs either fix and test_command"
    ):
        read_tasks(example.tasks)


def test_three_long_conversations_are_shipped_for_tuning():
    long = [each for each in read_tasks(ROOT / "bench/tasks/conversations.toml") if len(each.request) >= 8]
    assert [each.split for each in long] == [Split.TUNING] * 3


def test_the_held_out_file_has_one_long_conversation_and_shares_no_fix():
    [held_out] = read_tasks(ROOT / "bench/tasks/held-out.toml")
    assert held_out.split == Split.HELD_OUT and len(held_out.request) == 12
    others = (ROOT / "bench/tasks" / name for name in ("local.toml", "conversations.toml"))
    used = "".join(file.read_text("utf-8") for file in others)
    assert not any(each.fix in used for each in held_out.request if each.fix)
