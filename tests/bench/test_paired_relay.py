"""Playing the model through the relay, in the real Pi."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest

from bench.paired import BenchError
from bench.paired.models import StandIn
from bench.paired.notation import parse_turn, show_turn
from bench.paired.results import Results
from tests.bench.paired_example import FIX, Example, command, paired
from tests.driver import ROOT, Pi, Request, call, say


@contextlib.contextmanager
def seat_of(example):
    with example.start("relay", "--arm=secret=plain") as run:
        try:
            yield Path(run.stdout.readline().split()[-1]).stem
            assert run.wait(60) == 0
        finally:
            run.terminate()


def test_a_player_with_only_a_shell_plays_two_tasks_with_one_command_a_turn(project):
    example = Example(project)
    example.write_tasks("add", "again")
    with seat_of(example) as seat:
        unseen = paired("relay", seat, input="Done.")
        assert unseen.returncode == 1 and "have not seen" in unseen.stderr

        first = paired("relay", seat).stdout
        assert "──── system ────" in first and "──── tool bash ────" in first and "add() subtracts." in first
        assert "secret" not in first and example.fix not in first

        refused = paired("relay", seat, input='@call bash {"command": ls}')
        assert refused.returncode == 1 and "no turn was used" in refused.stderr

        turn = call("bash", command=FIX) + call("bash", command="printf '\\033[2Jhello'")
        assert paired("relay", seat, input=show_turn(turn)).stdout == (
            "════ Task 1, request 2 ════\n"
            "──── result of bash ────\n(no output)\n"
            "──── result of bash ────\n␛[2Jhello\n"
        )
        assert "add() subtracts." in paired("relay", seat, "--whole").stdout

        long = paired("relay", seat, input=show_turn(call("bash", command="seq -f %040g 1000"))).stdout
        assert "Page 1 of 2" in long
        assert "with --page 2" in paired("relay", seat, input="Fixed.").stderr
        both = long + paired("relay", seat, "--page=2").stdout
        assert [int(line) for line in both.splitlines() if line.isdigit()] == list(range(1, 1001))

        following = paired("relay", seat, input="Fixed.").stdout
        assert "A new task starts" in following and "──── system ────" in following
        assert "resolved" not in following
        assert "All tasks are done" in paired("relay", seat, input="I give up.").stdout

    assert "All tasks are done" in paired("relay", seat).stdout
    outcomes = [(result.task, result.resolved, result.model_calls) for result in Results(example.out).all()]
    assert outcomes == [("add", True, 3), ("again", False, 1)]
    assert "through the relay" in (example.out / "report.md").read_text()


def test_a_person_plays_in_a_dialogue(project):
    example = Example(project)
    with seat_of(example) as seat:
        program, *arguments = command("relay", seat)
        terminal = pexpect.spawn(program, arguments, cwd=ROOT, encoding="utf-8", timeout=90)
        for reply, answer in [
            ("@call bush {}", "There is no tool 'bush'"),
            (f"@call bash {json.dumps({'command': FIX})}", "request 2"),
            ("Fixed.", "All tasks are done"),
        ]:
            terminal.expect_exact("Your reply")
            terminal.send(f"{reply}\n\n")
            terminal.expect_exact(answer)
    assert Results(example.out).all()[0].resolved


def test_the_clock_stands_still_while_the_player_thinks(agent_dir, project, model, monkeypatch):
    now = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def think(request):
        now[0] += 5000
        assert stand_in.clock() == 100
        return say("At last.")

    stand_in = StandIn(think)
    stand_in.connect(Pi(agent_dir, project, model))
    model.respond(Request({}, 0))
    now[0] += 3
    assert stand_in.clock() == 103


@pytest.mark.parametrize(("seat", "message"), [("nobody", "is not open"), ("a/b", "not the name of a seat")])
def test_a_wrong_seat_is_named(seat, message):
    assert message in paired("relay", seat).stderr


def test_the_relay_command_loads_nothing_of_the_harness():
    argv = [sys.executable, "-X", "importtime", "-m", "bench.paired", "relay", "nobody"]
    imports = subprocess.run(argv, cwd=ROOT, input="", capture_output=True, text=True).stderr
    assert "bench.paired.player" in imports
    assert [name for name in ("numpy", "psutil", "tests.driver") if f" {name}\n" in imports] == []


def test_a_reply_is_text_and_calls_whose_arguments_may_span_lines():
    reply = (
        'I will look.\r\n@call read {\r\n "path": "a"\r\n}\r\n@call bash {"command": "echo\\n@call x {}"}\r\n'
    )
    expected = say("I will look.") + call("read", path="a") + call("bash", command="echo\n@call x {}")
    assert parse_turn(reply, ["read", "bash"]) == expected


def test_a_string_may_hold_real_line_breaks():
    assert parse_turn('@call bash {"command": "a\n@call b\n"}') == call("bash", command="a\n@call b\n")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("\n", "empty"),
        ("@call bash", "not JSON"),
        ('@call bash {"command": "a\\d"}', "not JSON"),
        ('@call bash {"timeout": NaN}', "not JSON"),
        ('@call bash ["ls"]', "one JSON object"),
        ('@call bash {"command": "ls"}}', "one JSON object"),
        ('bash {"command": "ls"}', "looks like a tool call"),
        ('{"name": "bash", "arguments": {}}', "looks like a tool call"),
        ('First @call bash {"command": "ls"}', "looks like a tool call"),
    ],
)
def test_a_malformed_reply_is_refused(reply, message):
    with pytest.raises(BenchError, match=message):
        parse_turn(reply, ["bash"])
