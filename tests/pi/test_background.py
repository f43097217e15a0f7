"""Background commands in the real Pi: its hooks rule over them, and they end with it."""

import json
import re

import pytest

from tests.driver import ROOT, Pi, Rpc, call, say, script, stage
from tests.driver.terminal import Terminal
from tests.gateways import processes_in, runs_in
from tests.pi.setting import TOOLS, command, core_of, job_messages, until

SHELLS = ("-e", str(ROOT / "tests/extensions/shells.ts"))
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"
LOGS = "return (await recall(state.server.id)).logs"

in_all_releases = pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
in_both_kinds = pytest.mark.parametrize("version", [None, "0.84.1"])


@pytest.fixture
def version():
    return None


@pytest.fixture
def pi(agent_dir, project, model, version):
    real = Pi(agent_dir, project, model, version=version)
    real.add_retype()
    real.configure("retype.json", foregroundMs=120_000)
    return real


def start(line, options=""):
    return stage(f"return state.server = await sh({json.dumps(line)}, {{ background: true, {options} }})")


def job_id(request):
    return re.search(r"Job (\w+) runs in the background", "".join(request.replies))[1]


def play(rpc, model, *turns):
    model.respond = script(*turns)
    rpc.prompt()
    return model.requests[-1].replies[-len(turns) :]


def test_a_dev_server_serves_an_edit_is_missed_when_it_crashes_and_dies_with_pi(pi, model, project):
    pi.env["PATH"] = f"{ROOT}/node_modules/.bin:{pi.env['PATH']}"
    (project / "package.json").write_text('{"scripts": {"dev": "vite --host 127.0.0.1"}}')
    (project / "index.html").write_text('<h1>Before</h1><script type="module" src="/main.js"></script>')
    (project / "main.js").write_text("let broken = (")
    serve = start("npm run dev", r"ready: /Local:.*\/\n/")
    edit_and_fetch = """const [url] = state.server.text.match(/http:\\S+/);
        await tools.edit({ path: "index.html", edits: [{ oldText: "Before", newText: "After" }] });
        const get = (url) => sh(`node -e "fetch('${url}').then((r) => r.text()).then(console.log)"`);
        await get(`${url}main.js`);
        return get(url)"""

    def servers():
        return [each for each in processes_in(project) if "/.bin/vite" in " ".join(each.cmdline())]

    with Rpc(pi) as rpc:
        started, page, log = play(rpc, model, serve, stage(edit_and_fetch), stage(LOGS))
        assert "VITE" in started and "<h1>After</h1>" in page
        assert "error" in log and "main.js" in log and "main.js" not in started
        id = job_id(model.requests[-1])
        assert re.search(f"{id} job running npm run dev", command(rpc))

        [server] = servers()
        model.respond = script(serve)
        server.kill()
        rpc.expect("agent_settled")
        [message] = job_messages(model.requests[-1])
        assert re.match(
            rf"Job {id} failed after .*\n.*`npm run dev` has ended. It exited with status", message
        )

        assert servers()
        rpc.process.kill()
        until(lambda: not processes_in(project))
    pi.play(flags=("-c",))
    _, ended_with_pi = job_messages(model.requests[-1])
    assert "`npm run dev` was stopped. Pi has exited." in ended_with_pi


@in_both_kinds
def test_no_path_gives_the_model_what_a_hook_on_bash_redacts(pi, model, project, agent_dir):
    (project / "key").write_text("hunter2\n")

    def crash(request):
        (project / "go").touch()
        until(lambda: "failed" in (agent_dir / f"retype/runs/{job_id(request)}/run.json").read_text())
        return call("retype_job")

    *shown, listed = pi.play(
        start("cat key; exit 1", "ready: 'never'"),
        start("cat key; sleep 100", "ready: 'never', timeout: 1"),
        start(f"cat key; echo up; {UNTIL_GO}; cat key; exit 1", "ready: 'up'"),
        stage(LOGS),
        lambda request: call("retype_job", action="get", id=job_id(request)),
        crash,
        flags=SHELLS,
    )
    [message] = job_messages(model.requests[-1])
    assert ["[redacted]" in reply for reply in shown] == [True] * 5, shown
    assert message.endswith("[redacted]\nup\n[redacted]") and "failed" in listed
    stored = [*agent_dir.glob("retype/runs/*/*"), *agent_dir.glob("sessions/*/*")]
    assert not [file for file in stored if "hunter2" in file.read_text()]


@in_all_releases
def test_a_permission_hook_is_asked_once_about_the_command_as_written(pi, model, project):
    pi.env["SHELL_IS"] = "asking"
    model.respond = script(start("touch refused"), start("touch ran; echo up; cat", "ready: 'up'"))
    with Rpc(pi, *SHELLS) as rpc:
        rpc.send("prompt", message="go")
        for answer in (False, True):
            dialog = rpc.expect("extension_ui_request", method="confirm")
            rpc.send("extension_ui_response", id=dialog["id"], confirmed=answer)
        rpc.expect("agent_settled")
    refused, started = model.requests[-1].replies
    assert "did not start: the user said no" in refused and not (project / "refused").exists()
    assert "up" in started.split() and (project / "ran").exists()
    assert (project / "judged").read_text().splitlines() == [
        "touch refused",
        "touch ran; echo up; cat",
    ]


def test_a_published_guards_list_of_allowed_commands_holds(pi, project, tmp_path):
    pi.env |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    rules = {"*": "allow", "bash": {"*": "ask", "tail *": "allow"}}
    pi.configure("extensions/pi-permission-system/config.json", permission=rules)
    (project / "notes").write_text("harmless\n")
    allowed, refused = pi.play(
        start("tail -f notes", "ready: 'harm'"),
        start("rm notes"),
        flags=("-e", str(ROOT / "node_modules/@gotgenes/pi-permission-system")),
    )
    assert "harmless" in allowed and "pi-permission-system" in refused and (project / "notes").exists()


@pytest.mark.parametrize(
    ("kind", "version", "expected"),
    [
        ("replaced", None, "in replaced"),
        ("replaced", "0.84.1", "in replaced"),
        ("rewritten", None, "in rewritten"),
        ("sequential", None, "did not start: This bash runs one command at a time"),
        ("sequential", "0.84.1", "did not start: This bash runs one command at a time"),
        pytest.param(
            "contained", None, "did not start: bash runs on another machine", marks=pytest.mark.linux
        ),
    ],
)
def test_it_runs_in_the_users_bash_or_not_at_all(pi, project, kind, expected):
    pi.env |= {"SHELL_IS": kind, "TMPDIR": "/tmp"}
    [reply] = pi.play(start("touch ran; echo in $WHERE; cat", "ready: 'in'"), flags=SHELLS)
    assert expected in reply
    assert (project / "ran").exists() == expected.startswith("in")


@in_both_kinds
def test_print_mode_answers_without_waiting_and_leaves_nothing(pi, model, project):
    model.respond = script(start("sleep 1000"), call("retype_job", action="wait"), say("the last word"))
    assert pi.run("-p", "go").stdout == "the last word\n"
    assert model.requests[-1].replies[-1].startswith("Nothing to wait for")
    until(lambda: not processes_in(project))


@pytest.mark.parametrize(
    ("ending", "version"),
    [
        ("reload", None),
        ("new session", None),
        ("core killed", None),
        ("both killed", None),
        ("reload", "0.84.1"),
    ],
)
def test_it_ends_with_the_conversation(pi, model, project, ending):
    with Rpc(pi, *TOOLS) as rpc:
        play(rpc, model, start("trap '' TERM; echo up; sleep 1000", "ready: 'up'"))
        until(lambda: runs_in(project, "sleep"))
        if ending == "reload":
            rpc.send("prompt", message="/restart")
        elif ending == "new session":
            rpc.send("new_session")
        else:
            core = core_of(rpc)
            core.suspend()
            if ending == "both killed":
                rpc.process.kill()
            core.kill()
        until(lambda: not runs_in(project, "sleep"))
    pi.play(flags=("-c",))
    [message] = job_messages(model.requests[-1])
    assert ("interrupted" if "killed" in ending else "was stopped") in message


@in_both_kinds
def test_commands_that_start_together_stay_apart_and_outlast_an_interrupt(pi, model, project):
    together = """const start = (name) => sh(`echo ${name}; cat`, { background: true, ready: name });
        state.all = await Promise.all([start("one"), sh("echo plain"), start("two")]);
        return state.all.map(({ text }) => text).join("")"""
    model.respond = script(stage(together), stage('await sh("touch waiting; sleep 100")'))
    with Rpc(pi, *SHELLS) as rpc:
        rpc.send("prompt", message="go")
        until((project / "waiting").exists)
        rpc.send("abort")
        rpc.expect("agent_settled")
        [listed] = play(rpc, model, call("retype_job"))
    assert model.requests[-1].replies[0].startswith("one\nplain\ntwo\n")
    assert listed.count(" running ") == 2


def test_the_footer_shows_it_and_the_user_can_stop_it(pi, model):
    model.respond = script(start("echo serving; sleep 1000"))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        id = terminal.expect(r"^● 1 job: (\w+) \d+ s · echo serving; sleep 1000 │ serving$")[1]
        terminal.submit(f"/retype cancel {id}")
        terminal.expect("was stopped. The user stopped it.")
        terminal.expect_gone("1 job")
