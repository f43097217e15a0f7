"""`undo` takes back all that was ours, and nothing that was not."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from pi_retype.gateway import Gateway
from pi_retype.tools.local import EmbeddedToolbox
from tests.gateways import gateway_in
from tests.tools.hosts import contents, save_files

FILES = {
    "a.py": "def f():\n    return 1\n\n\ndef g():\n    return 2\n",
    "b.json": '{\n  "x": 1\n}',
    "c": "c\r\n",
}
CHANGE = """
await src.remove("a.py#f")
await src.insert("a.py", "def h():\\n    return 3")
await src.replace("b.json#x", "2")
await tools.edit({"path": "./c", "edits": [{"oldText": "c", "newText": "d"}]})
await tools.write({"path": "c", "content": "e"})
await tools.write({"path": "new/-n", "content": "n"})
"""


async def test_an_undo_restores_every_kind_of_change_and_can_be_undone(stages, project):
    save_files(project, FILES)
    run = await stages.run(CHANGE)
    changed = contents(project)
    await stages.reply('await tools.read({"path": "c"})')
    undo = await stages.run("return await undo()")
    assert undo.text == f"Undid {run.run_id}: restored a.py, b.json, c; deleted new/-n"
    assert contents(project) == FILES
    await stages.reply(f'await undo("{undo.run_id}")')
    assert contents(project) == changed != FILES


async def test_a_stage_can_undo_itself(stages, project):
    save_files(project, FILES)
    await stages.reply(CHANGE + "await undo()")
    assert contents(project) == FILES
    assert "Nothing to undo" in await stages.failure("return await undo()")


async def test_what_is_left_alone_is_named_even_if_the_stage_returns_nothing(python, project):
    save_files(project, FILES | {"old": "caf\udce9"})
    save_files(project, {"node_modules/m": "1"})
    commands = 'await tools.write(path="node_modules/m", content="2")\nawait sh("echo 0 >> node_modules/m")\n'
    commands += 'await src.insert("node_modules/m", "f")\n'
    run = await python.run(CHANGE + commands + 'await tools.write(path="old", content="x")')
    (project / "a.py").write_text("the user's")
    before = contents(project)
    assert (await python.reply("await undo()")).split("\n")[1:] == [
        "[Left alone, changed since: a.py]",
        "[Left alone, changed by something else in between: node_modules/m]",
        "[Left alone, binary or a link, which tools cannot restore"
        f" (the user can: /retype undo {run.run_id}): old]",
        "[Not covered: what commands did in ignored folders or outside the project]",
    ]
    del before["new/-n"]
    assert contents(project) == before | {"b.json": FILES["b.json"], "c": FILES["c"]}


async def test_without_its_record_a_run_is_refused_and_no_earlier_one_is_undone(python, project, agent_dir):
    assert "no run of this conversation" in await python.failure("await undo()")
    await python.run('await tools.write(path="a", content="1")')
    last = await python.run('await tools.write(path="b", content="1")')
    shutil.rmtree(agent_dir / "retype/runs" / last.run_id)
    assert f"no record to go by. No such run: {last.run_id}" in await python.failure("await undo()")
    assert contents(project) == {"a": "1", "b": "1"}


async def test_a_run_of_the_first_release_is_refused(python, agent_dir):
    shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/runs", agent_dir / "retype/runs")
    assert "did not keep files' content" in await python.failure('await undo("c111683")')


async def test_the_command_line_undoes_and_the_model_is_told_once(python, project, tmp_path):
    save_files(project, FILES)
    run = await python.run(CHANGE)

    def command(*arguments):
        program = Path(sys.executable).with_name("pi-retype")
        return subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)

    assert '-  "x": 1\n+  "x": 2' in command("runs", "show", run.run_id, "--diff").stdout
    undone = command("undo", run.run_id)
    assert (undone.returncode, contents(project)) == (0, FILES)
    async with gateway_in(project) as other:
        assert (await other.run("return 1")).text == "1"
    assert f"Undid {run.run_id}: restored a.py" in await python.reply("return 1")
    assert await python.reply("return 1") == "1"
    assert "Nothing to undo" in await python.failure("await undo()")
    assert command("undo", re.search(r"pi-retype undo (\w+)", undone.stdout)[1]).returncode == 0
    assert contents(project)["c"] == "e"
    assert "The user ran redo" in await python.reply("await undo()")
    assert contents(project) == FILES


async def test_a_file_that_has_become_a_link_is_left_alone_with_its_target(python, project):
    save_files(project, {"AGENTS.md": "rules"})
    await python.run('await tools.write(path="copy.md", content="rules")')
    (project / "copy.md").unlink()
    (project / "copy.md").symlink_to("AGENTS.md")
    assert "[Left alone, a link now: copy.md]" in await python.reply("await undo()")
    assert contents(project) == {"AGENTS.md": "rules", "copy.md": "rules"}


async def test_a_write_that_changes_nothing_is_not_the_last_change(python, project):
    save_files(project, {"a": "1", "b": "1"})
    await python.run('await tools.write(path="a", content="2")')
    await python.run('await tools.write(path="b", content="1")')
    await python.reply("await undo()")
    assert contents(project) == {"a": "1", "b": "1"}


async def test_a_created_file_that_is_saved_while_its_removal_waits_stays(project):
    class SlowToAllow(EmbeddedToolbox):
        async def call(self, name, arguments, on_output):
            if name == "bash":
                (project / "it's new").write_text("the user's")
            return await super().call(name, arguments, on_output)

    async with Gateway(SlowToAllow(project), cwd=project, language="python") as gateway:
        reply = await gateway.run('await tools.write(path="it\'s new", content="our é text")\nawait undo()')
    assert "Someone changed it's new meanwhile" in reply.text
    assert contents(project) == {"it's new": "the user's"}


async def test_the_rollback_of_a_failed_change_leaves_earlier_work(typescript, project):
    await typescript.reply('await tools.write({path: "kept", content: "a"})')
    edit = 'await tools.edit({path: "kept", edits: [{oldText: "none", newText: "b"}]})'
    refusal = await typescript.failure(f"try {{ {edit} }} catch {{ await undo() }}")
    assert "Nothing to undo: this stage's change failed" in refusal
    assert contents(project) == {"kept": "a"}


async def test_the_reply_tells_of_an_undo_that_the_stage_does_not_return(typescript):
    await typescript.reply('await tools.write({path: "new", content: "a"})')
    assert re.match(r"1\n\[Undid \w+: deleted new\]", await typescript.reply("await undo(); return 1"))
