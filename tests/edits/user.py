"""A user who sends requests and takes them back, as in Pi, and a way to compare whole trees."""

import os
import stat
import time

from pi_retype.edits.local import plan_locally, preview, undo_locally
from pi_retype.runs.timeline import Action, Timeline


def tree(folder, *, skip=(".git",)):
    """Each path's mode, with a file's bytes or a link's target."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for path in (os.path.join(parent, name) for name in folders + files if name not in skip):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            else:
                content = os.readlink(path) if stat.S_ISLNK(mode) else None
            found[os.path.relpath(path, folder)] = oct(mode), content
    return found


def sh(command):
    return f"await sh({command!r})"


class User:
    def __init__(self, gateway):
        self.gateway = gateway
        self.actions = []
        self.requests = 0

    def adopt(self, id):
        self.actions.append(Action(id, time.time(), self.requests))

    async def request(self, *stages):
        """Gives the last reply."""
        self.requests += 1
        for stage in stages:
            reply = await self.gateway.run(stage)
            self.adopt(reply.run_id)
        return reply

    @property
    def timeline(self):
        return Timeline(self.gateway.records, self.actions)

    def plan(self, kind="undo", steps=None):
        if steps is None:
            steps = self.timeline.latest_request() if kind == "undo" else self.timeline.latest_undo()
        return plan_locally(steps, str(self.gateway.cwd), kind)

    def undo(self, kind="undo", steps=None):
        """Gives what the user was shown beforehand, or None if there was nothing to take back."""
        if not (plan := self.plan(kind, steps)).steps:
            return None
        run, text = undo_locally(self.gateway.records, plan, "test", self.adopt)
        assert run.status == "succeeded", text
        return preview(plan)

    def redo(self):
        return self.undo("redo")
