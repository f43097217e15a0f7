"""What commands change enters the ledger, and what is out of sight is named and never deleted."""

import asyncio
import os
import subprocess
import time
from dataclasses import replace

import pytest

from pi_retype import limits
from pi_retype.gateway import Gateway
from pi_retype.tools.local import EmbeddedToolbox
from tests.edits.user import User, sh, tree
from tests.gateways import Gate, gateway_in
from tests.repositories import commit_all, git
from tests.tools.hosts import save_files
from tests.tools.waiting import until

FILES = {".gitignore": ".env\nbuild/\n", "a.py": "a = 1\n", "b.py": "b = 1\n"}
IGNORED = {".env": "KEY=hunter2\n", "build/out.js": "built\n"}


@pytest.fixture
async def user(project):
    (project / "build").mkdir()
    save_files(project, FILES | IGNORED)
    commit_all(project, "first")
    for path in project.rglob("*"):
        os.utime(path, (time.time() - 60,) * 2)
    async with gateway_in(project) as gateway:
        yield User(gateway)


async def test_the_latest_request_is_undone_and_not_the_write_before_it(user, project):
    await user.request('await tools.write(path="a.py", content="a = 2\\n")')
    written = tree(project)
    reply = await user.request(sh("sed -i s/1/3/ b.py"), sh("mv a.py c.py; chmod +x b.py") + "\nreturn 1")
    assert reply.text == "1\n[Commands changed: a.py, b.py, c.py]"
    await user.request(sh("cat b.py"), 'await tools.read(path="b.py")')
    assert user.undo().split("\n") == [
        "Restore: b.py, a.py",
        "Delete: c.py",
        "Not covered: what commands did in ignored folders or outside the project",
    ]
    assert tree(project) == written


async def test_a_stage_undoes_commands_and_a_second_undo_goes_further_back(user, project):
    trees = [tree(project)]
    await user.request('await tools.write(path="a.py", content="a=2")\n' + sh("sed -i 's/=/ = /' a.py"))
    trees.append(tree(project))
    await user.request(sh("mv b.py c.py") + '\nawait src.replace_all("a =", "c =")')
    last = tree(project)
    for expected in reversed(trees):
        undo = await user.request("await undo()\n" + sh("true"))
        assert tree(project) == expected
    assert "no run of this conversation" in (await user.request("await undo()")).text
    assert (await user.request(f"return await undo({undo.run_id!r})")).text.startswith("Redid what")
    assert tree(project) == trees[1] != last


async def test_a_stage_names_what_tools_cannot_restore_and_the_user_can(user, project):
    (project / "logo.png").write_bytes(b"\0\xff")
    (project / "link").symlink_to("a.py")
    before = tree(project)
    run = await user.request(sh("mv logo.png moved.png; rm link; chmod +x a.py; echo 2 >> b.py"))
    text = (await user.request("return await undo()")).text
    assert f"binary or a link, which tools cannot restore (the user can: /retype undo {run.run_id}): " in text
    assert "): link, logo.png, moved.png]" in text and "): a.py]" in text and "restored b.py" in text
    user.undo(steps=[step for step in user.timeline.steps if step.run == run.run_id])
    assert tree(project) == before


async def test_the_model_gets_the_names_and_never_the_text(user, project):
    save_files(project, {"secret.json": '{"key": "hunter2"}', "gone.txt": "hunter2"})
    changing = sh("rm gone.txt; sed -i 's/}/,,/' secret.json")
    replies = [await user.request(changing), await user.request(changing + "; raise Exception")]
    replies.append(await user.request("return await undo()"))
    user.redo()
    for id in [action.id for action in user.actions]:
        replies.append(await user.request(f"return await recall({id!r})"))
    assert "+++ secret.json" in replies[-1].text
    replies.append(await user.request('return await search_runs("hunt" + "er")'))
    assert not [reply.text for reply in replies if "hunter2" in reply.text or "parse" in reply.text]
    assert "-hunter2" in user.gateway.records.changes(replies[0].run_id).net[0].unified


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("echo > .gitignore", "ignored or unreadable: build/"),
        ("rm .gitignore; echo 1 >> .env; echo 1 >> build/out.js", "ignored or unreadable: .env, build/"),
        (
            "mv .env env.txt",
            "no copy was kept (too large, or copied or moved here from out of sight): env.txt",
        ),
        ("mv .env env.txt; echo 1 >> env.txt", "moved here from out of sight): env.txt"),
        ("cp .env env.txt; echo 1 > .env", "moved here from out of sight): env.txt"),
        ("git checkout -q -b other", "Not covered: the change to the current branch, which was refs/heads/"),
        ("mv build/out.js out.js", "moved here from out of sight): out.js"),
        ("sed -i s/KEY/K/ .env", "Not covered: ignored or unreadable: .env"),
        ("mv .git backup", "Not covered: the change to the repository"),
        ("rm -r build", "Not covered: ignored or unreadable: build/"),
        ("git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x", "HEAD, which moved from"),
        ("git rm -q --cached b.py", "what is staged"),
    ],
)
async def test_what_was_out_of_sight_is_named_and_neither_deleted_nor_passed_over(
    command, warning, user, project
):
    await user.request('await tools.write(path="a.py", content="good")')
    await user.request(sh(command))
    after = tree(project)
    assert warning in user.undo()
    assert tree(project) == after | {".gitignore": ("0o100644", FILES[".gitignore"].encode())}
    user.undo()
    assert (project / "a.py").read_text() == FILES["a.py"]


async def test_a_new_cache_is_no_change(user, project):
    await user.request('await tools.write(path="a.py", content="bad")')
    cache = "mkdir -p .test_cache/v; echo '*' > .test_cache/.gitignore; touch .test_cache/v/x build/new"
    assert (await user.request(sh(cache) + "\nreturn 1")).text == "1"
    assert "restored a.py" in (await user.request("return await undo()")).text


async def test_a_file_that_a_command_starts_to_ignore_is_still_restored(user, project):
    (project / "notes.txt").write_text("mine")
    before = tree(project)
    await user.request(sh("echo notes.txt >> .gitignore; echo lost > notes.txt"))
    user.undo()
    assert tree(project) == before


async def test_undo_never_writes_through_a_link_that_a_command_made(user, project):
    save_files(project, {"dir/f": "1", "other/f": "2", "hard": "3"})
    before = tree(project)
    await user.request(sh("rm -r dir; ln -s other dir; ln -sf a.py b.py; ln -f .env hard"))
    user.undo()
    assert tree(project) == before


async def test_a_rename_that_the_file_system_cannot_see_does_not_cost_the_file(user, project):
    await user.request(sh("mv a.py A.py"))
    os.link(project / "A.py", project / "a.py")  # both names lead to one file, as on macOS
    assert "Left alone, moved from a file that cannot be restored: A.py" in user.undo()
    assert (project / "A.py").exists()


async def test_files_past_the_limits_are_named_and_left(user, project, monkeypatch):
    monkeypatch.setattr(limits, "SNAPSHOT_FILE_BYTES", 100)
    save_files(project, {"large": "x" * 101, "shrinks": "y" * 101})
    await user.request(sh("mv large moved; echo small > shrinks; seq 100 > a.py; echo 2 > b.py"))
    after = tree(project)
    assert "out of sight): a.py, large, moved, shrinks" in user.undo()
    assert tree(project) == after | {"b.py": ("0o100644", b"b = 1\n")}


async def test_a_move_stays_if_its_source_could_not_be_copied(user, project, monkeypatch):
    monkeypatch.setattr(limits, "SNAPSHOT_COPIES_BYTES", 10)
    save_files(project, {"dirty": "x" * 20, "moves": "y" * 20})
    await user.request(sh("rm dirty; mv moves moved; rm a.py"))
    assert "out of sight): dirty" in user.undo()
    assert {"a.py", "moves"} <= tree(project).keys()


async def test_where_no_snapshot_is_possible_undo_says_so_and_stops(project, monkeypatch):
    monkeypatch.setattr(limits, "PLAIN_FOLDER_FILES", 2)
    save_files(project, FILES)
    async with gateway_in(project) as gateway:
        await gateway.run('await tools.write(path="a.py", content="good")')
        await gateway.run(sh("rm b.py"))
        reply = await gateway.run("await undo()\nreturn 'went on'")
        assert reply.is_error and "no snapshot: the folder has over 2 files and is not in git" in reply.text
        assert (project / "a.py").read_text() == "good"
        await gateway.run("await undo()")
    assert (project / "a.py").read_text() == FILES["a.py"]


async def test_a_replaced_bash_and_a_background_command_are_out_of_sight(user, project):
    class Elsewhere(EmbeddedToolbox):
        async def tools(self, wait_for=None):
            return [replace(tool, is_built_in=False) for tool in await super().tools()]

    async with Gateway(Elsewhere(project), cwd=project, language="python") as gateway:
        await gateway.run(sh("true"))
        assert "may have run on another machine" in (await gateway.run("await undo()")).text
    await user.request('await sh("sleep 60", background=True)')
    assert "whatever `bash sleep 60` changed in the background" in user.undo()


async def test_another_tool_is_watched_too_and_a_read_takes_no_snapshot(project, monkeypatch):
    def generate(name: str) -> str:
        return str((project / name).write_text("made"))

    scans, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scans.append(str(path)) or scandir(path))
    save_files(project, FILES)
    before = tree(project)
    async with gateway_in(project, tools=[generate]) as gateway:
        user = User(gateway)
        scans.clear()
        await user.request('await tools.read(path="a.py")')
        assert f"{project}/" not in scans
        await user.request('await tools.generate(name="a.py")\nawait src.replace_all("made", "edited")')
        assert f"{project}/" in scans
        user.undo()
    assert tree(project) == before


async def test_a_cancelled_command_is_undone_as_far_as_it_was_seen(user, project):
    before = tree(project)
    running = asyncio.create_task(user.gateway.run(sh("rm a.py; sleep 60")))
    await until(lambda: not (project / "a.py").exists())
    running.cancel()
    await user.gateway.run("pass")
    text = (await user.gateway.run("return await undo()")).text
    assert "restored a.py" in text and "it was cut off" in text
    assert tree(project) == before


async def test_a_job_is_not_blamed_for_what_later_stages_write(project):
    save_files(project, FILES)
    gate = Gate()
    async with gateway_in(project, tools=[gate.gate]) as gateway:
        job = await gateway.run(Gate.CALL + "\n" + sh("echo job > job.txt"), timeout_ms=1)
        await gate.reached.wait()
        await gateway.run('await tools.write(path="new/a.py", content="2")')
        other = await gateway.run(sh("echo 2 > b.py"))
        gate.opened.set()
        await gateway.job("wait", job.run_id)
        assert [change.path for change in gateway.records.changes(job.run_id).net] == ["job.txt"]
        text = (await gateway.run("return await undo()")).text
    assert text.startswith(f"Undid {job.run_id}: deleted job.txt")
    assert f"changes of {job.run_id} and {other.run_id}, which ran at the same time" in text


def with_filters(project):
    """Git holds none of these files byte for byte, and any of its hooks or filters would leave a mark."""
    save_files(project, {".gitattributes": "*.txt text=auto\n*.bin filter=lfs\n", "crlf.txt": "a\r\nb\r\n"})
    (project / "same size.bin").write_text("abc")
    git(project, "init", "-q")
    git(project, "config", "core.autocrlf", "input")
    git(project, "config", "core.safecrlf", "false")
    git(project, "config", "filter.lfs.clean", "tr a-c x-z")
    commit_all(project, "first")
    hook = project / ".git/hooks/post-index-change"
    hook.write_text(f"#!/bin/sh\ntouch '{project}/.git/ran'\n")
    hook.chmod(0o755)
    for key in ("filter.lfs.clean", "filter.lfs.smudge", "core.fsmonitor"):
        git(project, "config", key, f"'{hook}'")
    return project


def with_no_commit(project):
    git(project, "init", "-q")
    git(project, "add", "a.py")
    return project


def with_submodule(project):
    save_files(project.parent / "library", {"lib.py": "1", ".gitignore": "*.log"})
    commit_all(project.parent / "library", "first")
    git(project, "init", "-q")
    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "sub")
    commit_all(project, "first")
    return project


def in_a_work_tree(project):
    commit_all(project, "first")
    git(project, "worktree", "add", "-qb", "work", "../work tree")
    return project.parent / "work tree"


def in_an_ignored_folder(project):
    commit_all(project, "first")
    save_files(project / "build", {"a.py": "1"})
    return project / "build"


@pytest.mark.parametrize(
    "prepare",
    [with_filters, with_no_commit, with_submodule, in_a_work_tree, in_an_ignored_folder, lambda p: p],
)
async def test_any_kind_of_repository_is_restored_exactly_and_never_touched(prepare, project):
    save_files(project, FILES)
    folder = prepare(project)
    stamps = ["find", ".", "-path", "*/.git/*", "-printf", "%p %T@ %s\n"]
    before = tree(folder), subprocess.check_output(stamps, cwd=project)
    async with gateway_in(folder) as gateway:
        user = User(gateway)
        await user.request(sh("find . -name .git -prune -o -type f ! -name '.git*' -exec rm {} +"))
        assert tree(folder) != before[0]
        user.undo()
    assert (tree(folder), subprocess.check_output(stamps, cwd=project)) == before


async def test_from_a_subfolder_the_whole_work_tree_is_seen(user, project):
    (project / "src").mkdir()
    before = tree(project)
    async with gateway_in(project / "src") as gateway:
        user = User(gateway)
        await user.request(sh("mv ../a.py ."))
        user.undo()
    assert tree(project) == before


@pytest.mark.parametrize("command", ["rm -r ../app", "mv ../app ../moved", "cd ../..; rm -r src"])
async def test_the_working_folder_itself_comes_back(user, project, command):
    save_files(project, {"src/app/main.py": "1\n", "src/app/lib/a.py": "2\n"})
    before = tree(project)
    async with gateway_in(project / "src/app") as gateway:
        user = User(gateway)
        await user.request(sh(command))
        after = tree(project)
        user.undo()
        assert tree(project) == before
        user.redo()
        assert tree(project) == after


@pytest.mark.parametrize(("command", "ref"), [("stash pop", "refs/stash"), ("branch -D b", "refs/heads/b")])
async def test_undo_gives_the_commit_of_a_stash_or_branch_that_is_gone(user, project, command, ref):
    (project / "a.py").write_text("my work\n")
    git(project, "stash")
    git(project, "branch", "b")
    commit = git(project, "rev-parse", ref)
    await user.request(sh(f"git {command}"))
    assert f"Not covered: the change to {ref}, which was {commit[:12]}" in user.undo()


async def test_a_commit_in_another_work_tree_is_not_the_requests(user, project, tmp_path):
    git(project, "worktree", "add", "-q", str(tmp_path / "other"), "-b", "other")
    await user.request('await tools.write(path="a.py", content="bad")')
    commit = "-c user.name=a -c user.email=a@b commit -q --allow-empty -m x"
    await user.request(sh(f"git -C '{tmp_path}/other' {commit}"))
    assert user.undo().startswith("Restore: a.py")
