"""Times `src.find` of a name beside `tools.grep` of it, inside a stage, on Go's library and on its `net`.

    python -m bench.search [embedded] [pi]

The two take turns, so that the machine's load falls on both. Each round searches a copy of its own, because
outlines are cached by path and a second search of the same files would parse nothing.
"""

import asyncio
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.outline_corpus import CORPUS
from pi_retype.gateway import Gateway
from pi_retype.tools.local import EmbeddedToolbox
from tests.driver import Model, Pi, Rpc, script, stage

NAMES = {"": ("ReadAtLeast", "NewReader", "Errorf"), "net": ("parseContentLength", "NewReader")}
"""Rare and common names, by the folder that is searched."""
SECONDS = 900
ROUNDS = 6
STAGE = """
const times = [[], []], hits = [];
for (const path of PATHS) {
  const calls = [() => tools.grep({ pattern: NAME, path }), () => src.find(NAME, { path })];
  await calls[0](); // so that neither is the first to read the copy from disk
  for (const [arm, call] of calls.entries()) {
    const start = Date.now();
    hits[arm] = (await call()).data.length;
    times[arm].push(Date.now() - start);
  }
}
return JSON.stringify({ hits, times });
"""


def _embedded(project: Path, agent_dir: Path, code: str) -> str:
    async def run() -> str:
        toolbox = EmbeddedToolbox(project)
        async with Gateway(toolbox, cwd=project, agent_dir=agent_dir, language="typescript") as gateway:
            return (await gateway.run(code, timeout_ms=SECONDS * 1000)).text

    return asyncio.run(run())


def _in_pi(project: Path, agent_dir: Path, code: str) -> str:
    with Model() as model:
        pi = Pi(agent_dir, project, model)
        pi.add_retype()
        pi.configure("retype.json", foregroundMs=SECONDS * 1000)
        model.respond = script(stage(code, timeout_ms=SECONDS * 1000))
        with Rpc(pi) as rpc:
            rpc.send("prompt", message="go")
            rpc.expect("agent_settled", SECONDS)
        return model.requests[-1].replies[-1]


HOSTS = {"embedded": _embedded, "pi": _in_pi}


def _figures(reply: str) -> str:
    if '{"hits"' not in reply:
        raise SystemExit(f"The stage failed: {reply[:500]}")
    result, _ = json.JSONDecoder().raw_decode(reply, reply.index('{"hits"'))
    if len(set(result["hits"])) > 1:
        raise SystemExit(f"The two found different numbers of hits: {result['hits']}")
    grep, find = (statistics.median(times[1:]) for times in result["times"])  # the first round loads code
    return f"{result['hits'][0]:,} | {grep:,.0f} | {find:,.0f} | {find / grep:.1f}"


def main(hosts: Sequence[str]) -> None:
    print(f"| Tools | Files | Name | Hits | `tools.grep`, ms | `src.find`, ms | Ratio |\n{'|---' * 7}|")
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        library = Path(shutil.copytree(CORPUS / "go", Path(folder, "go")))
        for host in hosts or HOSTS:
            for part, names in NAMES.items():
                files = sum(1 for _ in (library / part).rglob("*.go"))
                for name in names:
                    paths = [f"{host}-{part}-{name}-{number}" for number in range(ROUNDS)]
                    for path in paths:
                        shutil.copytree(library / part, project / path, copy_function=os.link)
                    code = STAGE.replace("PATHS", json.dumps(paths)).replace("NAME", json.dumps(name))
                    reply = HOSTS[host](project, Path(folder, host), code)
                    print(f"| {host} | {files:,} | `{name}` | {_figures(reply)} |", flush=True)
                    shutil.rmtree(project)


if __name__ == "__main__":
    main(sys.argv[1:])
