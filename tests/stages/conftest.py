import json

import pytest

from pi_retype.gateway import Gateway
from pi_retype.tools import Result, Tool
from pi_retype.tools.combined import CombinedToolbox
from pi_retype.tools.local import EmbeddedToolbox


class Tracker:
    """Tools with awkward names. Each answers with its own."""

    async def tools(self, wait_for=None):
        schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
        descriptions = {
            "list-issues": "Open issues.",
            "list_issues": "All issues.",
            "github.search": "Search code.",
            "mcp__jira__create-ticket": "Files a bug report.",
            "mcp__jira__close-ticket": "Ends the work on one.",
        }
        return [Tool(name, description, schema) for name, description in descriptions.items()]

    async def call(self, name, arguments, on_output):
        return Result(name, {"asked": arguments})


class Stages:
    """Runs stages on real workers. Each is given in TypeScript, then in Python where that differs."""

    def __init__(self, gateway, language, agent_dir):
        self.gateway, self.language, self._agent_dir = gateway, language, agent_dir

    def pick(self, typescript, python=None):
        return python if self.language == "python" and python is not None else typescript

    def limit_replies(self, size):
        (self._agent_dir / "retype.json").write_text(json.dumps({"maxOutputBytes": size}))

    def switch_sandbox_off(self):
        (self._agent_dir / "retype.json").write_text('{"sandbox": "off"}')

    async def run(self, typescript, python=None, **texts):
        return await self.gateway.run(self.pick(typescript, python), texts=texts, timeout_ms=200_000)

    async def reply(self, typescript, python=None, **texts):
        reply = await self.run(typescript, python, **texts)
        assert not reply.is_error, reply.text
        return reply.text

    async def failure(self, typescript, python=None, **texts):
        reply = await self.run(typescript, python, **texts)
        assert reply.is_error, reply.text
        return reply.text


def stages_in(*languages):
    @pytest.fixture(params=languages)
    async def fixture(request, project, agent_dir):
        toolbox = CombinedToolbox(EmbeddedToolbox(project), Tracker())
        async with Gateway(toolbox, cwd=project, language=request.param) as gateway:
            yield Stages(gateway, request.param, agent_dir)

    return fixture


stages = stages_in("typescript", "python")
typescript = stages_in("typescript")
python = stages_in("python")
