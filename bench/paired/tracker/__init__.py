"""An MCP server for the conversations: an issue tracker with 40 tools and generated data."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bench.paired.tasks import Ticket

DESCRIPTION = "The project's tracker: issues, people, pull requests, builds, releases and customers"


def offer(agent_dir: Path, tickets: Sequence[Ticket]) -> None:
    """Configures the server as a user would. Its exposure is left at Pi's default, in every arm."""
    file = agent_dir / "tickets.json"
    file.write_text(json.dumps([asdict(ticket) for ticket in tickets]))
    server = {
        "command": sys.executable,
        "args": ["-m", __name__, str(file)],
        # Not the task's own PYTHONPATH: the server must not import the code that the agent is changing.
        "env": {"PYTHONPATH": str(Path(__file__).parents[3]), "PYTHONSAFEPATH": "1"},
        "description": DESCRIPTION,
    }
    (agent_dir / "mcp.json").write_text(json.dumps({"mcpServers": {"tracker": server}}))
