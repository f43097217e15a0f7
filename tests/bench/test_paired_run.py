"""The paired benchmark from end to end, in the real Pi."""

import asyncio
import json
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.attempt import Attempt
from bench.paired.models import StandIn
from bench.paired.notation import show_turn
from bench.paired.repositories import Repositories
from bench.paired.results import Results
from bench.paired.tasks import read_tasks
from tests.bench.paired_example import FIX, Example, paired
from tests.driver import call, count_tokens, request_text, script, stage


@pytest.fixture
def example(project):
    return Example(project)


def bash(command):
    return show_turn(call("bash", command=command))


def results_by_arm(example):
    return {result.arm: result for result in Results(example.out).all()}


def requests(example, arm):
    return [json.loads(line) for line in example.record(arm, "requests.jsonl").splitlines()]


def test_every_arm_fixes_the_bug_with_its_own_tools(example, project):
    (project / "terse.md").write_text("Write one stage.")
    code = f"return await tools.bash({json.dumps({'command': FIX})})"
    model = example.script(
        plain=[bash(FIX)], codemode=[show_turn(call("codemode", code=code))], retype=[show_turn(stage(code))]
    )
    arms = ["plain", "codemode", "retype", f"retype:{project / 'terse.md'}"]
    run = example.run(model, *(f"--arm={arm}" for arm in arms))

    assert run.returncode == 0, run.stdout + run.stderr
    results = results_by_arm(example)
    assert {
        arm: (each.resolved, each.ending, each.model_calls) for arm, each in results.items()
    } == dict.fromkeys(("plain", "codemode", "retype", "retype-terse"), (True, "finished", 2))
    first = {arm: requests(example, arm)[0] for arm in results}
    assert {arm: sorted(tool["function"]["name"] for tool in first[arm]["tools"]) for arm in first} == {
        "plain": ["bash", "edit", "read", "write"],
        "codemode": ["codemode"],
        "retype": ["retype", "retype_job"],
        "retype-terse": ["retype", "retype_job"],
    }
    assert [arm for arm in first if "Write one stage." in request_text(first[arm])] == ["retype-terse"]
    assert "The model was a script" in (example.out / "report.md").read_text()
    assert (example.out / "report.png").read_bytes().startswith(b"\x89PNG")


def test_retype_has_its_parser(example):
    code = 'await sh("echo used=1 > a.py"); return (await src.uses("used")).data.length * 4321'
    run = example.run(example.script(retype=[show_turn(stage(code))]), "--arm=retype")
    assert run.returncode == 0, run.stdout + run.stderr
    assert requests(example, "retype")[-1]["messages"][-1]["content"].startswith("4321")


async def test_an_arm_whose_gateway_did_not_start_has_no_result(example):
    class Disabled(StandIn):
        def connect(self, pi):
            pi.configure("retype.json", enabled=False)
            return super().connect(pi)

    [task], results = read_tasks(example.tasks), Results(example.out)
    attempt = Attempt(task, Arm("retype", "retype"), 100, results, Repositories(example.cache))
    with pytest.raises(BenchError, match="did not offer the retype tool"):
        await attempt.run(Disabled(script()))
    assert results.all() == []


def test_tokens_are_summed_over_requests_and_the_previous_request_is_cached(example):
    example.run(example.script(plain=[bash("cat calc.py"), "Looks fine."]), "--arm=plain")

    first, second = count_tokens([request_text(body) for body in requests(example, "plain")])
    usage = results_by_arm(example)["plain"].usage
    assert (usage.fresh, usage.cached) == pytest.approx((second, first), abs=8)  # the separators differ
    assert usage.output == sum(count_tokens(['bash {"command":"cat calc.py"}', "Looks fine."]))
    transcript = example.record("plain", "transcript.txt")
    assert transcript.count("add() subtracts.") == 1
    assert "──── result of bash ────\ndef add(a, b):" in transcript


def test_an_agent_can_neither_find_the_fix_nor_pass_by_changing_the_tests(example):
    look = "git cat-file --batch-all-objects --batch-check; git remote -v; cat check.py; echo pass > check.py"
    example.run(example.script(plain=[bash(look)]), "--arm=plain")

    transcript = example.record("plain", "transcript.txt")
    assert example.base in transcript
    assert example.fix not in transcript and "assert calc" not in transcript
    assert results_by_arm(example)["plain"].resolved is False
    assert "AssertionError" in example.record("plain", "tests.log")


def is_running(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def hang(pid_file):
    return bash(f'{FIX}; (sleep 200 > /dev/null 2>&1 & echo $! > "{pid_file}"); sleep 200')


def test_the_time_limit_ends_every_process_and_the_work_so_far_is_graded(example, project):
    example.run(example.script(plain=[hang(project / "pid")]), "--arm=plain", "--timeout=12")

    result = results_by_arm(example)["plain"]
    assert (result.ending, result.resolved) == ("timed out", True)
    assert not is_running(project / "pid")


def test_ctrl_c_ends_every_process_and_the_next_run_does_only_what_is_left(example, project):
    pid_file, flags = project / "pid", ("--arm=codemode", "--arm=plain", "--jobs=1")
    with example.start(example.script(codemode=["No."], plain=[hang(pid_file)]), *flags) as run:
        while not (pid_file.exists() and pid_file.read_text()):
            assert run.poll() is None
            time.sleep(0.05)
        assert is_running(pid_file)
        run.send_signal(signal.SIGINT)
        assert "Stopped" in run.communicate()[0]
    assert run.returncode == 130
    assert not is_running(pid_file)
    before = results_by_arm(example)
    assert list(before) == ["codemode"]

    example.run(example.script(codemode=["No."], plain=[bash(FIX)]), *flags)
    after = results_by_arm(example)
    assert after["codemode"] == before["codemode"] and after["plain"].resolved

    refused = example.run("relay", *flags)
    assert refused.returncode == 1 and "another --out" in refused.stderr


@pytest.fixture
def provider(agent_dir):
    """A provider in the user's own Pi, which wants a key and reports usage."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200 if self.headers["Authorization"] == "Bearer right" else 401)
            self.end_headers()
            usage = {
                "prompt_tokens": 1000,
                "completion_tokens": 20,
                "prompt_tokens_details": {"cached_tokens": 600},
            }
            choice = {"delta": {"content": "All good."}, "finish_reason": "stop"}
            self.wfile.write(f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\n".encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        prices = {"input": 10, "cacheRead": 1, "cacheWrite": 0, "output": 50}
        url = f"http://127.0.0.1:{server.server_port}/v1"
        mine = {"baseUrl": url, "api": "openai-completions", "models": [{"id": "big", "cost": prices}]}
        (agent_dir / "models.json").write_text(json.dumps({"providers": {"mine": mine}}))
        yield lambda key: (agent_dir / "auth.json").write_text(
            json.dumps({"mine": {"type": "api_key", "key": key}})
        )
        server.shutdown()


def test_a_provider_gets_the_users_key_and_nothing_else_of_theirs(example, provider, agent_dir, monkeypatch):
    provider("right")
    (agent_dir / "APPEND_SYSTEM.md").write_text("A LEAK")
    (agent_dir / "settings.json").write_text('{"defaultTools": ["read"]}')
    skill = agent_dir / "home/.agents/skills/leak/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: leak\ndescription: A LEAK\n---\n")
    monkeypatch.setenv("HOME", str(agent_dir / "home"))

    run = example.run("mine/big", "--arm=plain")

    assert run.returncode == 0, run.stdout + run.stderr
    [request] = requests(example, "plain")
    assert "A LEAK" not in json.dumps(request) and len(request["tools"]) == 4
    usage = results_by_arm(example)["plain"].usage
    assert (usage.fresh, usage.cached, usage.output, usage.dollars) == (400, 600, 20, pytest.approx(0.0056))
    assert "add() subtracts.\n════ reply 1: 20 tokens ════\nAll good." in example.record(
        "plain", "transcript.txt"
    )
    assert "The model was mine/big" in (example.out / "report.md").read_text()


def test_a_wrong_key_is_an_error_and_not_a_lost_task(example, provider):
    provider("wrong")
    run = example.run("mine/big", "--arm=plain")
    assert run.returncode == 1 and "The model never answered. 401" in run.stdout
    assert results_by_arm(example) == {}


@pytest.mark.parametrize(
    ("test_command", "status", "message"),
    [
        ("python check.py", 0, "fails at the base, passes at the fix"),
        ("true", 1, "its tests pass without the fix"),
        ("false", 1, "its tests fail with the fix"),
    ],
)
def test_check_wants_tests_that_tell_the_fix_from_the_base(example, test_command, status, message):
    example.write_tasks("add", test_command=test_command)
    check = paired("check", example.tasks, "--cache", example.cache)
    assert check.returncode == status and f"add: {message}" in check.stdout


async def test_runs_at_the_same_time_share_one_cache(example):
    [task] = read_tasks(example.tasks)
    checkouts = [example.folder / f"checkout-{n}" for n in range(12)]
    await asyncio.gather(*(Repositories(example.cache).check_out(task, task.base, at) for at in checkouts))
    assert all("a - b" in (at / "calc.py").read_text() for at in checkouts)
