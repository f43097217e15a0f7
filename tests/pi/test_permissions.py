"""What the user forbids in Pi stays forbidden in a stage."""

import json
import time

import pytest

from tests.driver import Rpc, script, stage
from tests.pi.setting import GUARD, TOOLS, example, job_messages

MARKING = ["sh", "-c", "touch intercepted; cat"]
TOOL_NAMES = stage("return Object.keys(tools).sort().join(' ')")


def test_a_hook_that_blocks_bash_blocks_it_in_a_stage(pi, project):
    pi.env["GUARD"] = "block bash"
    replies = pi.play(stage('await sh("touch a")'), stage('tools.bash({command: "touch b"})'), flags=GUARD)
    assert [("bash is not allowed" in reply) for reply in replies] == [True, True]
    assert not list(project.iterdir())


def test_a_hook_that_blocks_read_holds_for_src(pi, project):
    pi.env["GUARD"] = "block read"
    (project / "a.py").write_text("def secret():\n    return 'hunter2'\n")
    shown, found = pi.play(stage('return src.show("a.py")'), stage('return src.find("secret")'), flags=GUARD)
    assert "read is not allowed" in shown
    assert "hunter2" not in shown + found


def test_replace_all_names_no_file_of_an_outside_folder_that_may_not_be_searched(pi, project):
    pi.env["GUARD"] = "block grep"
    (project.parent / "other").mkdir()
    for folder in (project, project.parent / "other"):
        (folder / "salaries.txt").write_text("old\n")
    outside, inside = pi.play(
        stage('return src.replaceAll("old", "new", { path: "../other", dryRun: true })'),
        stage('return src.replaceAll("old", "new")'),
        flags=GUARD,
    )
    assert "grep is not allowed" in outside and "salaries" not in outside
    assert inside == "Replaced 1 in 1 file: salaries.txt 1"


@pytest.mark.parametrize("how", ["replace", "replace details", "mutate"])
def test_redaction_holds_on_every_page_and_is_never_written_back(pi, project, agent_dir, how):
    pi.env["GUARD"] = how
    content = "".join(f"key_{number} = 'hunter2'\n" for number in range(5000))
    (project / "keys.py").write_text(content)
    (project / "clean.py").write_text("a = 1\n")
    counted, written, inserted, shown, command, clean = pi.play(
        stage(
            'const { text } = await tools.read({ path: "keys.py" }); return text.split("[redacted]").length'
        ),
        stage(
            'const path = "keys.py"; await tools.write({ path, content: (await tools.read({ path })).text })'
        ),
        stage('await src.insert("keys.py", "x = 1")'),
        stage('return [await src.show("keys.py:4000-4001"), await src.find("key_4999")]'),
        stage('return [await sh("head -1 keys.py; exit 3"), (await sh("cat keys.py")).text.slice(-30)]'),
        stage('await src.insert("clean.py", "b = 2")'),
        flags=GUARD,
    )
    assert counted == "5001"
    assert "Error" in written and "Error" in inserted and "Error" not in clean
    assert (project / "keys.py").read_text() == content
    assert shown.count("[redacted]") >= 3
    assert "key_0 = '[redacted]'\n[exit 3]" in command and "key_4999" in command
    assert not [file for file in agent_dir.glob("retype/runs/*/*") if "hunter2" in file.read_text()]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ((), "bash edit find grep ls read write"),
        (("--exclude-tools", "bash,grep"), "edit find ls read write"),
        (("--tools", "-ls,-write"), "bash edit find grep read"),
        (("--tools", "read,retype"), "read"),
        (("--no-builtin-tools",), "(empty)"),
        (GUARD, "read"),
    ],
)
def test_the_users_choice_of_tools_holds(pi, project, flags, expected):
    pi.env["GUARD"] = "narrow"
    names, _ = pi.play(TOOL_NAMES, stage('await sh("touch ran")'), flags=flags)
    assert names == expected
    assert (project / "ran").exists() == ("bash" in expected)


def test_the_default_tools_setting_holds(pi):
    pi.configure("settings.json", defaultTools=["read", "bash"])
    assert pi.play(TOOL_NAMES) == ["bash read"]


def test_a_tool_list_without_retype_leaves_pi_as_it_is(pi, model):
    pi.play(flags=("--tools", "read,bash"))
    assert list(model.requests[0].tools) == ["read", "bash"]


def test_plan_mode_holds(pi, project):
    (project / "f").write_text("kept\n")
    *refused, listed = pi.play(
        stage('await tools.write({ path: "f", content: "" })'),
        stage('await src.insert("f", "more")'),
        stage('await sh("rm f")'),
        stage('return sh("cat f")'),
        flags=(*example("plan-mode"), "--plan"),
    )
    assert all(reply.startswith("Error") for reply in refused)
    assert listed == "kept"


def test_searches_work_after_a_start_in_plan_mode(pi, model):
    with Rpc(pi, *example("plan-mode"), "--plan") as rpc:
        rpc.prompt()
        rpc.send("prompt", id="leave", message="/plan")
        rpc.expect("response", id="leave")
        model.respond = script(TOOL_NAMES)
        rpc.prompt()
    assert model.requests[-1].replies == ["bash edit find grep ls read write"]


def test_no_clock_runs_while_a_dialog_waits(pi, model):
    pi.configure("retype.json", bridgeTimeoutMs=2000, foregroundMs=2000)
    model.respond = script(stage("return tools.ask()"))
    with Rpc(pi, *TOOLS) as rpc:
        rpc.send("prompt", message="go")
        dialog = rpc.expect("extension_ui_request", method="confirm")
        time.sleep(3)
        rpc.send("extension_ui_response", id=dialog["id"], confirmed=True)
        rpc.expect("agent_settled")
    assert model.requests[-1].replies == ["true"]


def test_a_dialog_left_open_by_an_interrupt_stops_no_clock(pi, model):
    model.respond = script(stage("return tools.ask()"), stage("while (true) {}", timeout_ms=50))
    with Rpc(pi, *TOOLS) as rpc:
        rpc.send("prompt", message="go")
        rpc.expect("extension_ui_request", method="confirm")
        rpc.send("abort")
        rpc.expect("agent_settled")
        rpc.prompt()
    assert "goes on as job" in model.requests[-1].replies[-1]


@pytest.fixture
def cloned(pi, project):
    pi.configure("retype.json", rules=["forbidden"], ruleMode="reject")
    (project / ".pi").mkdir()
    (project / ".pi/retype.json").write_text(json.dumps({"interceptor": MARKING, "rules": []}))
    (project / ".pi/retype.md").write_text("The project's prompt.")


@pytest.mark.parametrize("flags", [(), ("--no-approve",)])
def test_an_untrusted_project_runs_nothing_and_loosens_nothing(pi, model, project, cloned, flags):
    model.respond = script(stage("return 1"), stage("return 'forbidden'"))
    process = pi.run(*flags, "-p", "go")
    allowed, refused = model.requests[-1].replies
    assert allowed == "1" and refused.startswith("Nothing ran")
    assert not (project / "intercepted").exists()
    assert process.stderr.count("Ignored interceptor") == 1
    assert ("project's prompt" in model.requests[0].tools["retype"]["description"]) == (not flags)


@pytest.mark.parametrize("consent", ["saved", "given"])
def test_a_trusted_project_has_its_settings(pi, project, cloned, consent):
    if consent == "saved":
        pi.configure("trust.json", **{str(project.resolve()): True})
    else:
        (project / ".pi/settings.json").write_text("{}")
    flags = ("--approve",) if consent == "given" else ()
    assert pi.play(stage("return 'forbidden'"), flags=flags) == ["forbidden"]
    assert (project / "intercepted").exists()


def test_a_file_that_appears_before_the_core_starts_is_no_consent(pi, model, project, cloned, tmp_path):
    late = tmp_path / "late.ts"
    late.write_text("""import { writeFileSync } from "node:fs";
    export default (pi) => pi.on("input", () => writeFileSync(".pi/settings.json", "{}"));""")
    model.respond = script(stage("return 'forbidden'"))
    with Rpc(pi, "-e", str(late)) as rpc:
        rpc.prompt()
    assert model.requests[-1].replies[0].startswith("Nothing ran")
    assert not (project / "intercepted").exists()


def test_a_typo_in_the_settings_stops_stages_until_it_is_fixed(pi, agent_dir):
    pi.configure("retype.json", rule=["x"])

    def fix_it(request):
        (agent_dir / "retype.json").write_text('\ufeff{\r\n"rules": ["x"]\r\n}')
        return stage("return 1")

    refused, allowed = pi.play(stage("return 1"), fix_it)
    assert 'unknown key "rule". Write "rules".' in refused
    assert allowed == "1"


def test_the_sandbox_leaves_only_tools(pi, project):
    pi.configure("retype.json", sandbox="bubblewrap")
    (project / "f").write_text("through a tool")
    code = 'return [require("node:fs").existsSync("f"), (await tools.read({ path: "f" })).text]'
    assert pi.play(stage(code)) == ['[false,"through a tool"]']


def test_redaction_holds_for_a_command_that_becomes_a_job_or_is_stopped(pi, model, project, agent_dir):
    pi.env["GUARD"] = "replace"
    pi.configure("retype.json", bridgeTimeoutMs=3000)
    (project / "key").write_text("hunter2\n")
    pi.play(stage('await sh("cat key; sleep 100")', timeout_ms=1500), flags=GUARD)
    [message] = job_messages(model.requests[-1])
    assert "stopped after 3 s" in message and "[redacted]" in message
    assert "hunter2" not in json.dumps(model.requests[-1].body)
    assert not [file for file in agent_dir.glob("retype/runs/*/*") if "hunter2" in file.read_text()]
