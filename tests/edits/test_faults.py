"""A refusal, a cancel, a SIGKILL or a user's save, at each step of a change."""

import asyncio
import multiprocessing
import os
import random
import signal
from collections import Counter
from pathlib import Path

import pytest

from pi_retype.gateway import Gateway
from pi_retype.runs.records import Records
from pi_retype.settings import default_agent_dir
from pi_retype.tools import ToolError
from pi_retype.tools.local import EmbeddedToolbox
from tests.gateways import gateway_in
from tests.tools.hosts import contents, save_files

STAGE = """
await src.replace_all("old", "new")
await tools.edit(path="c", edits=[{"oldText": "gone", "newText": "here"}])
await tools.write(path="d", content="made\\n")
"""
USERS_LINE = "by the user"
CALLS = 12


class Faulty(EmbeddedToolbox):
    """Lets a fault strike just before or just after one of its calls."""

    def __init__(self, project, step, fault):
        super().__init__(project)
        self.steps, self.step, self.fault = 0, step, fault

    async def call(self, name, arguments, on_output):
        await self._strike(arguments)
        try:
            return await super().call(name, arguments, on_output)
        finally:
            await self._strike(arguments)

    async def _strike(self, arguments):
        self.steps += 1
        if self.steps == self.step:
            await self.fault(arguments.get("path"))


def old_files(seed):
    chance = random.Random(seed)

    def text(word):
        lines = [f"line {n}" for n in range(chance.randrange(4, 9))]
        lines.insert(chance.randrange(len(lines) - 2), word)
        end = chance.choice(["\n", "\r\n"])
        return chance.choice(["", "\ufeff"]) + end.join(lines) + end

    return {"a": text("old old"), "b": text("an old one"), "c": text("gone")}


def new_files(old):
    return {n: text.replace("old", "new").replace("gone", "here") for n, text in old.items()} | {
        "d": "made\n"
    }


async def play(project, step, kind):
    """The reply, and the file that the user saved."""
    runs, saved = [], []

    async def fault(path):
        if kind == "refusal":
            raise ToolError("not allowed")
        if kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "cancel":
            runs[0].cancel()
            await asyncio.sleep(60)
        elif path in ("a", "b", "c"):
            text = contents(project)[path]
            save_files(project, {path: text + USERS_LINE + ("\r\n" if "\r" in text else "\n")})
            saved.append(path)

    toolbox = Faulty(project, step, fault)
    async with Gateway(toolbox, cwd=project, language="python") as gateway:
        reply = await gateway.run(STAGE, watch=runs.append)
    assert toolbox.steps >= step
    return reply.text, saved


def play_and_die(project, step):
    asyncio.run(play(Path(project), step, "kill"))


def without_users_line(files):
    return {
        n: text.replace(f"{USERS_LINE}\r\n", "").replace(f"{USERS_LINE}\n", "") for n, text in files.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["refusal", "cancel", "kill", "save"])
async def test_each_file_is_accounted_for_and_undo_restores_all_that_was_ours(tmp_path, kind):
    records, forks = Records(default_agent_dir()), multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload([__name__])
    left = Counter()
    for step in range(1, 2 * CALLS + 1):
        project, old = tmp_path / str(step), old_files(f"{kind} {step}")
        new, earlier = new_files(old), set(records.ids())
        save_files(project, old)
        reply, saved = "", []
        if kind == "kill":
            child = forks.Process(target=play_and_die, args=(project, step))
            child.start()
            child.join()
            assert child.exitcode == -signal.SIGKILL
        else:
            reply, saved = await play(project, step, kind)

        (id,) = set(records.ids()) - earlier
        ledger, found = records.changes(id), without_users_line(contents(project))
        changed = {name for name in new if found.get(name) != old.get(name)}
        assert {name: found[name] for name in changed} == {name: new[name] for name in changed}, step
        certain = {change.path for change in ledger.done}
        assert certain <= changed <= certain | ledger.unsettled.keys(), step
        if "Error" in reply or "cancelled" in reply:
            assert not certain or f"Changed: {', '.join(sorted(certain))}\n" in reply, step
            assert all(f"May have changed: {name}" in reply for name in ledger.unsettled), step

        async with gateway_in(project) as gateway:
            undone = await gateway.run(f'return await undo("{id}")')
        unread = {change.path for change in ledger.done if not change.exact}
        assert not unread or f"hidden by a hook): {', '.join(unread)}" in undone.text, step
        assert len(unread) <= (kind == "refusal"), step
        # A save that comes once the change is complete makes the file the user's.
        theirs = {name for name in saved if f"changed since: {name}" in undone.text}
        left.update(theirs)
        expected = old | {name: new[name] for name in unread | theirs}
        assert without_users_line(contents(project)) == expected, step
        assert all(USERS_LINE in contents(project)[name] for name in saved), step
    assert left == (Counter("abc") if kind == "save" else Counter())
