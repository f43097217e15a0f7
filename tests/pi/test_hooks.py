"""What hooks add to a result reaches the model, and what they hide does not."""

import json
from dataclasses import replace

import pytest

from tests.driver import ROOT, Rpc, call, say, script, stage
from tests.driver.terminal import Terminal
from tests.pi.setting import TOOLS, job_messages, until

HOOKS = ("-e", str(ROOT / "tests/extensions/hooks.ts"))
OFFLINE = ("-e", str(ROOT / "tests/extensions/offline.ts"))
LENS = ("-e", str(ROOT / "node_modules/pi-lens/dist/index.js"), "--no-lsp")
KEY = "sk-0123456789abcdef"
LONG = "".join(f"line {number}\n" for number in range(5000))


def values(code, returned):
    """A stage that returns a list as JSON on one line."""
    return stage(f"const r = await {code}; return JSON.stringify([{returned}])")


def sent(model):
    return json.dumps([request.body for request in model.requests])


@pytest.mark.parametrize(
    ("version", "how"),
    [
        (None, "block"),
        (None, "first"),
        (None, "inline"),
        (None, "in place"),
        ("0.99.1", "block"),
        ("0.84.1", "inline"),
    ],
)
def test_what_a_hook_adds_reaches_the_model_once_and_is_no_part_of_the_text(pi, project, version, how):
    (project / "long.txt").write_text(LONG)
    (project / "a.py").write_text("def a():\n    return 1\n")
    wrote, exited, long, copied, inserted, caught, data = replace(
        pi, version=version, env={"NOTES": how}
    ).play(
        stage('for (const path of ["b", "c"]) await tools.write({ path, content: "" }); return 1'),
        values('sh("echo out; exit 3")', "r.text, r.exitCode"),
        stage('const r = await sh("cat long.txt; exit 1"); return [r.text.length, r.exitCode]'),
        stage("""const path = "long.txt", { text } = await tools.read({ path });
            await tools.write({ path, content: text + "end" }); return text.length"""),
        stage('await src.insert("a.py", "b = 2"); return (await src.find("return")).data'),
        stage('try { await tools.read({ path: "none" }) } catch (error) { return error.message }'),
        stage('return (await tools.account({ note: "kept" })).data?.note'),
        flags=HOOKS,
    )
    assert wrote.startswith("1\n") and wrote.count("Mind the write rule.") == 1
    assert "[A hook added to write b, write c]\nMind the write rule." in wrote
    assert exited.startswith('["out\\n",3]\n') and exited.count("Mind the bash rule.") == 1
    assert long.startswith(f"[{len(LONG)},1]\n")
    assert copied.startswith(f"{len(LONG)}\n") and copied.count("Mind the read rule.") == 1
    assert (project / "long.txt").read_text() == LONG + "end"
    assert "b = 2" in (project / "a.py").read_text()
    assert inserted.count("Mind the grep rule.") == 1
    assert inserted.count("Mind the edit rule.") + inserted.count("Mind the write rule.") == 1
    assert "ENOENT" in caught and caught.count("Mind the read rule.") == 1
    assert version == "0.84.1" or data.startswith("first line\nkept\n")  # that Pi's tools have no data


@pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
def test_a_hook_sees_all_that_a_stage_gets(pi, model, project, agent_dir, version):
    (project / "big.log").write_text(f"{KEY}\n{LONG}")
    (project / "huge.log").write_text(f"{KEY}\n{LONG * 100}{KEY}\n")
    big, huge, both, data = replace(pi, version=version, env={"HIDE": "result", "NOTES": "inline"}).play(
        values('sh("cat big.log")', "r.text.slice(0, 30), r.text.length"),
        values('sh("cat huge.log")', "r.text.slice(0, 9), r.text.slice(-9), r.truncated"),
        values('sh("head -2 big.log; exit 3")', "r.text, r.exitCode"),
        values(f'tools.account({{ note: "{KEY.replace("sk", "SK")}" }})', "r.text, r.data"),
        flags=HOOKS,
    )
    assert big.startswith(f'["[hidden]\\nline 0\\nline 1\\nline 2\\n",{len(LONG) + 9}]')
    assert huge.startswith('["[hidden]\\n","[hidden]\\n",true]')
    assert both.startswith('["[hidden]\\nline 0\\n",3]') and "Mind the bash rule." in both
    assert data.startswith('["one account",null]')
    assert KEY not in sent(model)
    assert not [file for file in agent_dir.glob("retype/runs/*/*") if KEY in file.read_text()]


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_a_running_commands_output_waits_for_the_hooks(pi, model, project, agent_dir, version):
    (project / "key").write_text(f"{KEY}\n")

    def get(request):
        return call("retype_job", action="get") if "output comes" not in request.replies[-1] else cancel

    cancel = call("retype_job", action="cancel")
    model.respond = script(stage('await sh("cat key; sleep 100")', timeout_ms=300), *[get] * 200)
    with Rpc(replace(pi, version=version, env={"HIDE": "result"}), *HOOKS) as rpc:
        rpc.send("prompt", message="go")
        until(lambda: model.requests and "cancelled" in "".join(model.requests[-1].replies))
    assert "A call's output comes when it ends" in sent(model)
    assert KEY not in sent(model)
    assert not [file for file in agent_dir.glob("sessions/*/*") if KEY in file.read_text()]


@pytest.mark.parametrize(
    ("version", "hook"),
    [(None, "request"), (None, "context"), (None, "results in context"), ("0.84.1", "request")],
)
def test_ask_passes_the_hooks_on_requests(pi, model, project, version, hook):
    (project / "log").write_text(f"token {KEY}")
    question = stage('return ask(`Is this bad? ${await sh("cat log")}`)')
    replies = replace(pi, version=version, env={"HIDE": hook}).play(question, say("yes"), flags=HOOKS)
    assert replies == ["yes"]
    assert model.requests[1].texts("user") == ["Is this bad? token [hidden]"]


def test_a_hook_on_the_models_own_calls_sees_a_jobs_reply(pi, model, project, agent_dir):
    pi.env["HIDE"] = "direct results"
    (project / "key").write_text(f"{KEY}\n")
    pi.play(stage('return sh("cat key; sleep 1")', timeout_ms=500), flags=HOOKS)
    assert job_messages(model.requests[-1])[0].endswith("\n[hidden]")
    assert KEY not in sent(model)


def test_a_servers_log_is_checked_under_its_command_and_only_in_complete_lines(pi, model, project):
    pi.env |= {"HIDE": "result", "NOTES": "block"}
    (project / "key").write_text(f"{KEY}\nup {KEY[:15]}")
    [reply] = pi.play(values('sh("cat key; cat", { background: true, ready: "up" })', "r.text"), flags=HOOKS)
    assert reply.startswith('["[hidden]\\n"]') and reply.count("Mind the bash rule.") == 1
    assert KEY[:15] not in sent(model)


def test_what_a_hook_adds_is_on_the_screen(pi, model):
    pi.env["NOTES"] = "block"
    model.respond = script(
        stage('await tools.write({ path: "a", content: "" }); return "line\\n".repeat(40)')
    )
    with Terminal(pi, *HOOKS) as terminal:
        terminal.submit("go")
        terminal.expect(r"A hook added to write a\]\n.*Mind the write rule")


def test_a_published_linter_reaches_the_model(pi, model, project, tmp_path):
    pi.env |= {"HOME": str(tmp_path), "PI_LENS_STARTUP_MODE": "quick"}
    write = 'await tools.write({ path: "a.ts", content: "export function a() {\\n  debugger;\\n}\\n" });'
    search = stage(
        'return src.find("debugger")'
    )  # pi-lens switches some of its own tools off, and none of Pi's
    model.respond = script(stage(f'{write} return "tests pass"', timeout_ms=50_000), search)
    with Rpc(pi, *OFFLINE, *LENS) as rpc:
        rpc.prompt()
    reply, found = model.requests[-1].replies
    assert found.startswith("== a.ts")
    assert reply.startswith("tests pass\n[A hook added to write a.ts]\n") and "debugger" in reply


@pytest.mark.parametrize("ending", ["quit", "killed"])
def test_without_a_session_nothing_stays_once_pi_has_ended(pi, model, project, agent_dir, tmp_path, ending):
    temporary = tmp_path / "temporary files"
    temporary.mkdir()
    pi.env["TMPDIR"] = str(temporary)
    (project / ".env").write_text(f"HOST=localhost\nKEY={KEY}\n")

    def copies():
        files = [*agent_dir.rglob("*"), *temporary.rglob("*")]
        return [file for file in files if file.is_file() and KEY.encode() in file.read_bytes()]

    model.respond = script(stage('await src.replaceAll("localhost", "db"); await sh("echo >> .env")'))
    with Rpc(pi, "--no-session", *TOOLS) as rpc:
        rpc.prompt()
        rpc.send("prompt", message="/restart")
        rpc.expect("response", command="prompt")
        model.respond = script(stage("await undo()"))
        rpc.prompt()
        assert (project / ".env").read_text().startswith("HOST=localhost") and copies()
        if ending == "killed":
            rpc.process.kill()
    if ending == "killed":
        until(lambda: not [*temporary.glob("retype-*")])
    assert not copies() and not (agent_dir / "retype/runs").exists()
