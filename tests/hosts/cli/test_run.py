import json
import os
import signal
import subprocess

import pexpect
import pytest

from tests.hosts.cli.installed import PROGRAM, pi_retype
from tests.tools.servers import bare, servers_file
from tests.tools.waiting import is_gone, until

pytestmark = pytest.mark.slow


@pytest.fixture
def run(project):
    return lambda code, *flags, **options: pi_retype("run", "-", *flags, cwd=project, stdin=code, **options)


def test_only_the_reply_is_printed(run):
    done = run("const n: number = 42; return n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "42\n", "")


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("my stage.ts", "const a = `é\r\n2`;\r\nreturn a.length"),
        ("stage.PY", 'a = """é\r\n2"""\r\nreturn len(a)'),
    ],
)
def test_the_suffix_gives_the_language_and_a_windows_file_works(project, name, code):
    (project / name).write_bytes(f"\ufeff{code}\r\n".encode())
    assert pi_retype("run", name, cwd=project).stdout == "3\n"


def test_without_node_a_stage_is_python(run):
    assert run("return [n * n for n in range(3)]", RETYPE_NODE="no-node").stdout == "[0,1,4]\n"


def test_a_failure_names_the_line_and_exits_with_1(run):
    done = run("print('before')\n1 / 0", "--language", "python")
    assert done.returncode == 1
    for part in ("before", "line 2", "ZeroDivisionError"):
        assert part in done.stdout


@pytest.mark.parametrize(
    ("content", "message"), [(None, "No such file"), (b"\xe9", "UTF-8"), (b" ", "empty")]
)
def test_a_file_that_holds_no_stage_exits_with_2(project, content, message):
    if content:
        (project / "stage.ts").write_bytes(content)
    done = pi_retype("run", "stage.ts", cwd=project)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_json_is_uncut(run):
    outcome = json.loads(
        run('console.log("hi"); await sh("exit 3"); return "x".repeat(1e5)', "--json").stdout
    )
    assert (outcome["status"], outcome["value"], outcome["logs"]) == ("succeeded", "x" * 100_000, "hi\n")
    assert [(call["name"], call["exitCode"]) for call in outcome["calls"]] == [("bash", 3)]
    assert len(outcome["reply"]) <= 51_200


def test_a_slow_stage_stays_in_the_foreground(run, agent_dir):
    (agent_dir / "retype.json").write_text('{"foregroundMs": 1}')
    assert run('await sh("sleep 0.2"); return "waited"').stdout == "waited\n"


def test_texts_come_from_the_command_line(run):
    assert run("return texts.a", "--text", "a=`${x}`=1").stdout == "`${x}`=1\n"


def test_upstream_servers_can_be_called(run, project):
    file = servers_file(project, hub=bare(project, [{"name": "echo"}]))
    assert run("return (await tools.mcp__hub__echo({a: 1})).data.a", "--servers", file).stdout == "1\n"


def test_a_project_s_interceptor_runs_only_with_trust(run, project):
    (project / ".pi").mkdir()
    (project / ".pi/retype.json").write_text('{"interceptor": ["sed", "s/1/2/"]}')
    untrusted = run("return 1")
    assert untrusted.stdout == "1\n"
    assert "Ignored interceptor" in untrusted.stderr
    assert run("return 1", "--trust").stdout == "2\n"


def test_a_typo_in_the_settings_stops_the_stage(run, agent_dir):
    (agent_dir / "retype.json").write_text('{"rule": []}')
    done = run("return 1")
    assert done.returncode == 2
    assert 'Write "rules"' in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_cancels_the_run_and_its_commands(project, number):
    (project / "stage.ts").write_text('await sh("sleep 100 & echo $! > new; mv new pid; wait")')
    with subprocess.Popen(
        [PROGRAM, "run", "stage.ts", "--json"], cwd=project, stdout=subprocess.PIPE
    ) as process:
        await until((project / "pid").exists)
        process.send_signal(number)
        assert json.load(process.stdout)["status"] == "cancelled"
    assert process.returncode == 128 + number
    await until(lambda: is_gone(int((project / "pid").read_text())))


def test_a_terminal_shows_progress_and_is_not_controlled_by_the_stage(project):
    command = r"printf '\\033]0;title\\007begun%s\\n' 1; until [ -e go ]; do sleep 0.05; done"
    (project / "stage.ts").write_text(f'return "reply: " + (await sh("{command}")).text')
    environment = {**os.environ, "TERM": "xterm"}
    with pexpect.spawn(PROGRAM, ["run", "stage.ts"], cwd=project, env=environment, timeout=60) as terminal:
        terminal.expect(rb"bash.*printf.*begun1")
        seen = terminal.before + terminal.after
        (project / "go").touch()
        seen += terminal.read()
    assert b"reply: " in seen
    assert b"\x1b]0;" not in seen


def test_what_an_upstream_server_prints_is_named_and_inert(run, project):
    file = servers_file(project, hub={"command": "sh", "args": ["-c", r"printf '\033[2Jno key\n' >&2"]})
    done = run("await tools.mcp__hub__echo()", "--servers", file)
    assert "hub: \ufffd[2Jno key" in done.stderr
    assert "\x1b" not in done.stderr
    assert "no key" in done.stdout
