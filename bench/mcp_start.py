"""Times the start of `pi-retype mcp` beside an empty server on the same SDK.

    python -m bench.mcp_start [--samples N] [--no-servers]

A time runs from the start of the process to its answer. The arms take turns, so that a busy machine
slows all alike.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

EMPTY_SERVER = """
import asyncio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def list_tools(context, params):
    return types.ListToolsResult(tools=[])

async def serve():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())

asyncio.run(serve())
"""
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
UPSTREAM = {
    "mcpServers": {
        "idle": {"command": "sh", "args": ["-c", "cat >/dev/null"], "description": "Never answers"}
    }
}
RETYPE = [str(Path(sys.executable).with_name("pi-retype")), "mcp"]
CONTROL = "empty server"
ARMS = {
    CONTROL: [sys.executable, "-c", EMPTY_SERVER],
    "pi-retype mcp": RETYPE,
    "pi-retype mcp --servers": [*RETYPE, "--servers", "servers.json"],
}


def time_start(argv: list[str], folder: Path) -> dict[str, float]:
    """Seconds until each answer, and the server's CPU seconds at the first."""
    environment = {
        **os.environ,
        "PI_CODING_AGENT_DIR": str(folder),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
    began = time.perf_counter()
    with subprocess.Popen(
        argv, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as server:

        def send(method: str, **fields: Any) -> float:
            assert server.stdin and server.stdout
            server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")
            if "id" in fields and "result" not in json.loads(server.stdout.readline()):
                raise RuntimeError(f"{argv[0]} refused {method}.")
            return time.perf_counter() - began

        seconds = {"initialize": send("initialize", id=1, params=HELLO)}
        seconds["CPU by then"] = sum(psutil.Process(server.pid).cpu_times()[:4])
        send("notifications/initialized")
        seconds["tools/list"] = send("tools/list", id=2)
    return seconds


def main(
    samples: Annotated[int, typer.Option(min=1)] = 15,
    servers: Annotated[bool, typer.Option(help="Also time a start with an upstream server.")] = True,
) -> None:
    arms = {arm: argv for arm, argv in ARMS.items() if servers or "--servers" not in argv}
    times: dict[str, list[dict[str, float]]] = {arm: [] for arm in arms}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "servers.json").write_text(json.dumps(UPSTREAM))
        for _ in range(1 + samples):
            for arm, argv in arms.items():
                times[arm].append(time_start(argv, Path(folder)))
    # The first round fills the caches of files and bytecode.
    medians = {
        arm: {step: statistics.median(each[step] for each in rounds[1:]) for step in rounds[0]}
        for arm, rounds in times.items()
    }
    control = medians[CONTROL]
    print(f"| Median of {samples} | {' | '.join(control)} |\n|{'---|' * (1 + len(control))}")
    for arm, steps in medians.items():
        cells = (f"{seconds:.2f} s ({seconds / control[step]:.2f})" for step, seconds in steps.items())
        print(f"| {arm} | {' | '.join(cells)} |")


if __name__ == "__main__":
    typer.run(main)
