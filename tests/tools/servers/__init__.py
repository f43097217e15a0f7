"""Upstream MCP servers for the tests, as entries of an `mcpServers` file."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.driver.pi import PROGRAMS, ROOT

HERE = Path(__file__).parent
SHOP = {"command": sys.executable, "args": [str(HERE / "shop.py"), "stdio"]}
STATELESS = {"command": sys.executable, "args": [str(HERE / "stateless.py")]}
SILENT = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}


def bare(folder, tools):
    (folder / "tools.json").write_text(json.dumps(tools))
    return {"command": sys.executable, "args": [str(HERE / "bare.py"), str(folder / "tools.json")]}


def filesystem(*folders):
    """The published server."""
    program = ROOT / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    return {"command": str(PROGRAMS / "node"), "args": [str(program), *map(str, folders)]}


@contextmanager
def shop_over(transport):
    with subprocess.Popen([sys.executable, HERE / "shop.py", transport], stdout=subprocess.PIPE) as process:
        try:
            port = int(process.stdout.readline())
            yield {
                "type": transport,
                "url": f"http://127.0.0.1:{port}/{'sse' if transport == 'sse' else 'mcp'}",
            }
        finally:
            process.kill()


def servers_file(folder, **servers):
    (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    return folder / "servers.json"
