"""A model does its work through stages, in the real Pi."""

import itertools
import json
import shlex
import shutil
import sys
from pathlib import Path

import pyte
import pytest

from tests.driver import Model, Pi, Rpc, call, count_tokens, request_text, say, script, stage
from tests.pi.setting import TOOLS, records
from tests.tools.conformance_cases import PNG
from tests.tools.servers import SHOP

TEST = """import unittest
import pyte

class Wide(unittest.TestCase):
    def test_width(self):
        self.assertEqual(pyte.Screen(7, 1).width(), 7)
"""


def test_a_model_searches_reads_edits_tests_and_calls_other_tools(pi, project, model):
    shutil.copytree(Path(pyte.__file__).parent, project / "pyte", ignore=shutil.ignore_patterns("*.pyc"))
    (project / "test_wide.py").write_text(TEST)
    pi.configure("mcp.json", mcpServers={"shop": SHOP})
    run_tests = f"return sh({json.dumps(shlex.join([sys.executable, '-m', 'unittest', 'test_wide']))})"
    prices, found, lengths, before, after = pi.play(
        stage(
            "const { data } = await tools.mcp__shop__list_prices();"
            'return (await tool("add-numbers", { a: data.apple, b: data.pear })).data',
            timeout_ms=60_000,
        ),
        stage('return src.find("def bell")'),
        stage(
            'const { data } = await tools.find({ pattern: "*.py", path: "pyte" });'
            "const files = await Promise.all(data.map((path: string) => tools.read({ path })));"
            "return files.reduce((sum, file) => sum + Buffer.byteLength(file.text), 0)"
        ),
        stage(run_tests),
        stage(
            'await tools.edit({ path: "pyte/screens.py", edits: [{ oldText: "    def bell(", '
            f'newText: texts.method + "    def bell(" }}] }}); {run_tests}',
            texts={"method": "    def width(self):\n        return self.columns\n\n"},
        ),
        flags=TOOLS,
    )
    assert prices == '{"sum":8}'
    assert "pyte/screens.py" in found and "Screen.bell" in found
    assert int(lengths) == sum(file.stat().st_size for file in Path(pyte.__file__).parent.glob("*.py"))
    assert "no attribute 'width'" in before and "[exit 1]" in before
    assert "OK" in after and "[exit" not in after

    first = model.requests[0]
    assert set(first.tools) == {"retype", "retype_job", "plan", "add-numbers", "finish", "ask"}
    description = first.tools["retype"]["description"]
    assert "add-numbers" not in description
    assert "mcp__shop__*" in description
    assert "<codemode>" not in first.system and "<mcp_servers>" not in first.system
    assert all((r.tools, r.system) == (first.tools, first.system) for r in model.requests)


def test_the_first_request_is_smaller_than_plain_pis(pi, model, project, tmp_path):
    pi.play()
    with Model() as plain:
        Pi(tmp_path / "plain", project, plain).play()
    ours, theirs = count_tokens([request_text(each.requests[0].body) for each in (model, plain)])
    assert set(model.requests[0].tools) == {"retype", "retype_job"}
    assert ours <= 0.85 * theirs


def test_a_direct_call_is_refused_with_a_stage_that_works(pi, project):
    refusal, _, planned = pi.play(
        call("write", path="f", content="x"),
        lambda request: (
            say("written too early")
            if (project / "f").exists()
            else stage(request.replies[-1].partition("retype: ")[2])
        ),
        call("plan"),
        flags=TOOLS,
    )
    assert refusal.startswith("Not run. Call it in a stage")
    assert (project / "f").read_text() == "x"
    assert planned == "planned"


def test_a_direct_call_of_a_servers_tool_is_refused_in_the_same_way(pi):
    pi.configure("mcp.json", mcpServers={"shop": SHOP})
    connected = stage('return describeTools("mcp__shop__*")', timeout_ms=60_000)
    _, refusal, unknown = pi.play(connected, call("mcp__shop__list_prices"), call("nothing"))
    assert refusal.startswith("Not run. Call it in a stage") and "mcp__shop__list_prices" in refusal
    assert "not found" in unknown


def test_other_tools_are_validated_described_and_may_end_the_work(pi, model):
    invalid, described = pi.play(
        stage("return tools.add_numbers({ a: 1 })"),
        stage('return (await describeTools(["add-numbers"]))[0].description'),
        stage("return tools.finish()"),
        flags=TOOLS,
    )
    assert 'tools["add-numbers"]({a: number, b: number})' in invalid
    assert described.startswith("Adds two numbers. Both are required.")
    assert len(model.requests) == 3


def test_a_skill_is_listed_and_can_be_read(pi, model, agent_dir):
    skill = agent_dir / "skills/baking/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: baking\ndescription: Bakes bread\n---\nKnead well.\n")
    [text] = pi.play(stage(f"return tools.read({{ path: {json.dumps(str(skill))} }})"))
    assert str(skill) in model.requests[0].system
    assert "Knead well." in text


def test_stages_of_one_turn_run_in_order(pi):
    first = stage('await sh("sleep 0.3; echo 1 > f"); state.n = 1')
    assert (
        pi.play(first + stage('return [state.n, (await tools.read({path: "f"})).text.trim()]'))[1]
        == '[1,"1"]'
    )


def test_images_reach_the_model_and_bad_text_does_not_end_the_session(pi, model):
    _, broken, text = pi.play(
        stage(f'return {{ type: "image", data: "{PNG}", mimeType: "image/png" }}'),
        stage('return { type: "image", data: "?", mimeType: "image/png" }'),
        stage(r'return "\ud800 \0 😀"'),
    )
    assert json.dumps(model.requests[-1].body).count("data:image/png;base64,") == 1
    assert "not base64" in broken
    assert text == "\ufffd ␀ 😀"


def test_reads_that_pi_cannot_give_whole_reject(pi, project):
    (project / "wide").write_text("short\n" + "x" * 100 * 1024 + "\n")
    (project / "huge").write_text("line\n" * 1_000_000)
    lookalike = "a\n\n[Showing lines 1-1 of 9. Use offset=2 to continue.]"
    (project / "lookalike").write_text(lookalike)
    wide, huge, part, same = pi.play(
        stage('return tools.read({ path: "wide" })'),
        stage('return tools.read({ path: "huge" })'),
        stage('return (await tools.read({ path: "huge", offset: 7, limit: 4500 })).text.split("\\n").length'),
        stage('return tools.read({ path: "lookalike" })'),
    )
    assert "Line 2 of wide is over 50 KiB" in wide
    assert "over the limit of 4 MiB" in huge
    assert (part, same) == ("4500", lookalike)


def test_2000_calls_at_once_all_finish(pi, project):
    (project / "f").write_text("x")
    code = 'return (await Promise.all(Array.from({length: 2000}, () => tools.read({path: "f"})))).join("")'
    assert pi.play(stage(code, timeout_ms=200_000)) == ["x" * 2000]


def test_state_and_recall_survive_a_resume(pi, agent_dir):
    pi.play(stage("state.kept = [1]; state.gone = 2; return 'first'"), stage("delete state.gone"))
    first = min(records(agent_dir), key=lambda record: record["started"])
    *_, reply = pi.play(stage(f'return [state, (await recall("{first["id"]}")).value]'), flags=("-c",))
    assert reply == '[{"kept":[1]},"first"]'
    assert first["host"] == "pi"
    assert pi.play(stage("return Object.keys(state).length")) == ["0"]


def test_state_follows_the_branch(pi, model):
    with Rpc(pi, *TOOLS) as rpc:
        for prompt in ("one", "two"):
            model.respond = script(stage(f'state.last = "after {prompt}"'))
            rpc.prompt(prompt)
        rpc.send("prompt", message="/back-to two")
        rpc.expect("extension_ui_request", message="moved")
        model.respond = script(stage("return state.last"))
        rpc.prompt()
    assert model.requests[-1].replies[-1] == "after one"


def test_python_stages(pi, model, project):
    pi.configure("retype.json", language="python")
    (project / "f").write_text("a b c")
    assert pi.play(stage('return len((await tools.read(path="f")).text.split())')) == ["3"]
    assert "async Python function" in model.requests[0].tools["retype"]["description"]


def test_the_project_and_the_environment_do_not_reach_retype(pi, project):
    for name in ("json.py", "asyncio.py", "sitecustomize.py"):
        (project / name).write_text("raise SystemExit(9)")
    (project / "hook.cjs").write_text("globalThis.hooked = true")
    pi.env |= {"PYTHONPATH": str(project), "NODE_OPTIONS": "--require ./hook.cjs"}
    pi.configure("retype.json", sandbox="off")
    code = 'return [typeof hooked, (await sh("printf %s \\"$NODE_OPTIONS\\"")).text, process.env.PYTHONPATH]'
    assert json.loads(pi.play(stage(code))[0]) == ["undefined", "--require ./hook.cjs", str(project)]


@pytest.mark.parametrize("python", ["/nowhere/python", "/bin/false"])
def test_without_python_pi_keeps_its_tools_and_the_user_is_told_once(pi, model, project, python):
    pi.env["RETYPE_PYTHON"] = python
    model.respond = script(call("write", path="f", content="x"))
    process = pi.run("-p", "go", "again")
    assert list(model.requests[0].tools) == ["read", "bash", "edit", "write"]
    assert (project / "f").exists()
    assert process.stderr.count("needs Python 3.11") == 1 and "RETYPE_PYTHON" in process.stderr


def test_python_is_found_past_one_that_is_too_old_and_through_uv(pi, tmp_path):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name, body in {"python3": "exit 1", "uv": f'echo "{sys.executable}"'}.items():
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    pi.env["PATH"] = str(programs)
    pi.env.pop("RETYPE_PYTHON", None)
    assert pi.play(stage("return 6 * 7")) == ["42"]


def test_when_not_enabled_the_request_is_plain_pis(pi, model, project, tmp_path):
    pi.configure("retype.json", enabled=False)
    pi.play()
    with Model() as plain:
        Pi(tmp_path / "plain", project, plain).play()
    assert request_text(model.requests[0].body) == request_text(plain.requests[0].body)


def test_a_server_that_hangs_holds_up_neither_a_typo_nor_another_server(pi):
    silent = {"command": "sh", "args": ["-c", "cat > /dev/null"], "timeout": 600}
    pi.configure("mcp.json", mcpServers={"silent": silent, "my-shop": SHOP})
    prices, typo = pi.play(
        stage('return tool("my-shop.list_prices", {})', timeout_ms=30_000),
        stage("return tools.reed({})", timeout_ms=30_000),
    )
    assert "apple" in prices
    assert "Nearest: tools.read" in typo


def test_files_that_end_at_the_edge_of_a_page_are_read_exactly(pi, project):
    bodies = ["x\n" * 1999 + "x", "\n" * 2000, "a" * 51_199, ("a" * 99 + "\n") * 511 + "a" * 100]
    for number, (body, end) in enumerate(itertools.product(bodies, ["", "\n", "\n\n", "\n\nb", "\r\n"])):
        (project / str(number)).write_bytes((body + end).encode())
    pi.configure("retype.json", sandbox="off")
    code = """const fs = require("node:fs"), same = [];
        for (const path of fs.readdirSync(".")) for (const limit of [undefined, 1, 512, 2000, 2001]) {
          const expected = fs.readFileSync(path, "utf8").split("\\n").slice(0, limit).join("\\n");
          same.push((await tools.read({ path, limit })).text === expected);
        }
        return same.filter(Boolean).length"""
    assert pi.play(stage(code, timeout_ms=60_000)) == ["100"]
