"""Each probe runs twice: that it succeeds without the sandbox shows that it can."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from pi_retype.worker.runtimes import node_runtime
from tests.gateways import UNRESTRICTED, both_languages, gateway_in, save_settings
from tests.tools.waiting import is_gone, until

pytestmark = [pytest.mark.linux, pytest.mark.slow]

SANDBOXED = {"sandbox": "bubblewrap"}
FS = 'require("node:fs")'
PROBES = {
    "read": (f'return {FS}.readFileSync(texts.file, "utf8")', "return open(texts.file).read()"),
    "read here": (f'return {FS}.readFileSync("secret", "utf8")', 'return open("secret").read()'),
    "environment": ("return process.env.SECRET", 'import os; return os.environ.get("SECRET")'),
    "process": (
        'process.kill(Number(texts.pid), 0); return "sword" + "fish"',
        'import os; os.kill(int(texts.pid), 0); return "sword" + "fish"',
    ),
    "network": (
        'for await (const data of require("net").connect(Number(texts.port), "127.0.0.1")) return `${data}`',
        'import socket; return socket.create_connection(("127.0.0.1", int(texts.port))).recv(99).decode()',
    ),
}


@both_languages
@pytest.mark.parametrize("probe", PROBES)
async def test_a_stage_cannot_see(project, agent_dir, monkeypatch, language, probe):
    for folder in (project, agent_dir):
        (folder / "secret").write_text("swordfish")
    monkeypatch.setenv("SECRET", "swordfish")
    server = await asyncio.start_server(lambda _, out: (out.write(b"swordfish"), out.close()), "127.0.0.1")
    port = server.sockets[0].getsockname()[1]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        texts = {"file": str(agent_dir / "secret"), "port": str(port), "pid": str(bystander.pid)}
        code = PROBES[probe][language == "python"]
        async with server, gateway_in(project, language, settings=UNRESTRICTED) as gateway:
            assert (await gateway.run(code, texts=texts)).text == "swordfish"
            gateway.warm_up()
            await asyncio.sleep(0.05)  # a worker from before the setting must not be used
            save_settings(agent_dir / "retype.json", **SANDBOXED)
            reply = await gateway.run(code, texts=texts)
    assert "swordfish" not in reply.text
    assert "unavailable" not in reply.text


@both_languages
async def test_a_stage_acts_through_tools_and_a_write_of_its_own_fails(project, language):
    write = {"typescript": f'{FS}.writeFileSync("own", "x")', "python": 'open("own", "w").write("x")'}
    async with gateway_in(project, language, settings=SANDBOXED) as gateway:
        reply = await gateway.run(
            'await tools.write({"path": "f", "content": "hi"}); return await sh("cat f")'
        )
        assert reply.text == "hi"
        reply = await gateway.run(write[language])
    assert reply.is_error
    assert "read-only file system" in reply.text.lower()
    assert os.listdir(project) == ["f"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", 'return require("node:crypto").hash("md5", require("node:zlib").gzipSync("")).length'),
        (
            "python",
            "import hashlib, tempfile, zlib\ntempfile.mkdtemp()\nreturn hashlib.sha256().digest_size",
        ),
    ],
)
async def test_the_standard_library_works(project, language, code):
    async with gateway_in(project, language, settings=SANDBOXED) as gateway:
        assert (await gateway.run(code)).text == "32"


@both_languages
async def test_a_project_that_holds_the_runtime_is_hidden_all_the_same(language):
    code = {"typescript": f'return {FS}.readdirSync(".")', "python": "import os; return os.listdir()"}
    async with gateway_in(Path(__file__).parents[2], language, settings=SANDBOXED) as gateway:
        reply = await gateway.run(code[language])
    assert not reply.is_error
    assert "pyproject.toml" not in reply.text


@both_languages
async def test_the_worker_is_warm_and_even_a_detached_child_ends_with_the_run(project, language):
    code = {
        "typescript": 'require("node:child_process")'
        '.spawn(process.execPath, ["-e", "setTimeout(() => {}, 1e5)"], {detached: true});',
        "python": "import subprocess, sys\n"
        'subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"], start_new_session=True)',
    }
    sandboxes, inside = [], []

    def find_sandboxes():
        sandboxes[:] = [
            each for each in psutil.Process().children() if not is_gone(each.pid) and each.name() == "bwrap"
        ]
        return sandboxes

    async def look() -> None:
        inside.extend(sandboxes[0].children(recursive=True))

    async with gateway_in(project, language, tools=[look], settings=SANDBOXED) as gateway:
        gateway.warm_up()
        await until(find_sandboxes)
        assert (await gateway.run(f"{code[language]}\nawait tools.look({{}})\nreturn 1")).text == "1"
        assert len(inside) == 3  # bubblewrap's own first process, the worker and its child
        await until(lambda: all(is_gone(each.pid) for each in inside))


@both_languages
@pytest.mark.parametrize(
    ("script", "reason"),
    [(None, "`bwrap` was not found"), ("echo 'bwrap: No permissions' >&2; exit 1", "bwrap: No permissions")],
)
async def test_without_a_working_sandbox_stages_are_refused(
    project, tmp_path, monkeypatch, language, script, reason
):
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("RETYPE_NODE", node_runtime().argv[0])
    monkeypatch.setenv("PATH", str(tmp_path))
    assert bool(shutil.which("bwrap")) == bool(script)
    async with gateway_in(project, language, settings=SANDBOXED) as gateway:
        reply = await gateway.run('await tools.write({"path": "ran", "content": ""})')
    assert reply.text.startswith("Nothing ran")
    assert reason in reply.text
    assert not (project / "ran").exists()
