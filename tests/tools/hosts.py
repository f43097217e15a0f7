"""Plays TypeScript stages on the embedded tools or in the real Pi, each with the published file server."""

import asyncio
import json

import pytest

from pi_retype import Retype
from tests.driver import ROOT, Model, Pi, stage

FILE_SERVER = ROOT / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
in_both_toolboxes = pytest.mark.parametrize("host", ["embedded", pytest.param("pi", marks=pytest.mark.slow)])


def play(host, project, stages, *, with_server=False, flags=(), env=None):
    """The replies. The agent folder is beside the project."""
    agent_dir = project.parent / "agent folder"
    agent_dir.mkdir(exist_ok=True)
    server = {"command": str(ROOT / ".tools/conda/bin/node"), "args": [str(FILE_SERVER), str(project)]}
    if with_server:
        (agent_dir / "mcp.json").write_text(json.dumps({"mcpServers": {"fs": server}}))
    if host == "pi":
        with Model() as model:
            pi = Pi(agent_dir, project, model, env=env or {})
            pi.add_retype()
            pi.configure("retype.json", archiveTokens=None)
            return pi.play(*(stage(code, timeout_ms=200_000) for code in stages), flags=flags)

    async def run_all():
        servers = agent_dir / "mcp.json" if with_server else None
        async with Retype(cwd=project, language="typescript", servers=servers) as retype:
            return [(await retype.run(code)).text for code in stages]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PI_CODING_AGENT_DIR", str(agent_dir))
        return asyncio.run(run_all())


def save_files(project, files):
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content.encode(errors="surrogateescape"))


def contents(project):
    """As `save_files` takes them: a byte that is not UTF-8 is a lone surrogate."""
    files = (file for file in project.rglob("*") if file.is_file())
    return {str(f.relative_to(project)): f.read_bytes().decode(errors="surrogateescape") for f in files}
