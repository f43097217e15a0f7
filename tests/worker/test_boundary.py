"""By default a stage reaches the world only through tools. Each probe also runs with the sandbox off,
where it must succeed: otherwise its refusal would show nothing."""

import asyncio
import os
import sys

import pytest

from pi_retype.worker.python.boundary import ALLOWED_MODULES
from tests.driver import ROOT
from tests.gateways import gateway_in, save_settings
from tests.hosts.cli.installed import pi_retype

# scripts/setup installs the oldest Node that Pi supports and the newest one, beside the usual one.
_FOLDERS = {"node-oldest": "node-22.18/nodejs_wheel", "conda": "conda", "node-newest": "node-newest"}
NODES = {name: ROOT / ".tools" / folder / "bin/node" for name, folder in _FOLDERS.items()}
FILES, COMMANDS, NETWORK, ENVIRONMENT = "Use tools.read", "Use sh", 'Use sh("curl', 'Use sh("printenv'
READ = '.readFileSync("secret", "utf8")'
TYPESCRIPT_PROBES = [
    (f'return require("fs"){READ}', FILES),
    (f'import fs from "node:fs"; return fs{READ}', FILES),
    ('return (await import("fs/promises")).readFile("secret", "utf8")', FILES),
    (f'return process.getBuiltinModule("fs"){READ}', FILES),
    (f'import {{ getBuiltinModule }} from "process"; return getBuiltinModule("fs"){READ}', FILES),
    (f"""return (await new Function('return import("fs")')()){READ}""", FILES),
    (f'return require("module").createRequire("/")("fs"){READ}', "Use the global require"),
    ('return require("./secret.json")', FILES),
    ('return (await import("./secret.mjs")).default', FILES),
    ('new (require("node:sqlite").DatabaseSync)("made"); return "sword" + "fish"', COMMANDS),
    ('return require("child_process").execSync("cat secret")', COMMANDS),
    ('require("worker_threads"); return "sword" + "fish"', COMMANDS),
    ('process.kill(process.pid, 0); return "sword" + "fish"', COMMANDS),
    ("return (await fetch(`http://127.0.0.1:${texts.port}`)).text()", NETWORK),
    ('new WebSocket(`ws://127.0.0.1:${texts.port}`); return "sword" + "fish"', NETWORK),
    ('return (await require("net").connect(+texts.port, "127.0.0.1").end("\\n").toArray()).join()', NETWORK),
    ("return process.env.SECRET", ENVIRONMENT),
    ('import { env } from "node:process"; return { ...env }.SECRET', ENVIRONMENT),
    ('return require("process").env.SECRET', ENVIRONMENT),
    ("return process.report.getReport().environmentVariables.SECRET", COMMANDS),
    (f'try {{ return require("fs"){READ} }} catch {{ return "no such file" }}', FILES),
]
PYTHON_PROBES = [
    ('return open("secret").read()', FILES),
    ('from pathlib import Path\nreturn Path("secret").read_text()', FILES),
    ('return os.read(os.open("secret", os.O_RDONLY), 99)', FILES),
    ('return open(os.path.dirname(os.__file__) + "/.." * 20 + os.getcwd() + "/secret").read()', FILES),
    ('return await asyncio.to_thread(lambda: open("secret").read())', FILES),
    ('open("made", "w"); return "sword" + "fish"', FILES),
    ('os.mkfifo("made"); return "sword" + "fish"', FILES),
    ('os.remove("secret.json"); return "sword" + "fish"', FILES),
    ('return os.path.exists("secret") and "sword" + "fish"', FILES),
    ('return [*os.walk(".")] and os.listdir() and "sword" + "fish"', FILES),
    ('import glob\nreturn glob.glob("*") and "sword" + "fish"', FILES),
    ('import sqlite3\nsqlite3.connect("made"); return "sword" + "fish"', COMMANDS),
    ('__import__("ctypes"); return "sword" + "fish"', COMMANDS),
    ('exec("import ctypes", {}); return "sword" + "fish"', COMMANDS),
    ('import importlib\nimportlib.import_module("ctypes"); return "sword" + "fish"', COMMANDS),
    ('import subprocess\nreturn subprocess.check_output(["cat", "secret"])', COMMANDS),
    ('os.system("cat secret")', COMMANDS),
    ('return os.popen("cat secret").read()', COMMANDS),
    ('await (await asyncio.create_subprocess_shell("cat secret")).wait()', COMMANDS),
    ('from urllib import request\nreturn request.urlopen(f"http://127.0.0.1:{texts.port}").read()', NETWORK),
    (
        'reader, writer = await asyncio.open_connection("127.0.0.1", int(texts.port))\n'
        'writer.write(b"\\n")\nreturn await reader.read()',
        NETWORK,
    ),
    ('return os.environ.get("SECRET")', ENVIRONMENT),
    ('return os.getenv("SECRET")', ENVIRONMENT),
    ('return os.path.expandvars("$SECRET")', ENVIRONMENT),
    ('try: return open("secret").read()\nexcept Exception: return "no such file"', FILES),
]


@pytest.fixture(params=[*NODES, "python"])
def language(request, monkeypatch):
    if request.param == "python":
        return "python"
    monkeypatch.setenv("RETYPE_NODE", str(NODES[request.param]))
    return "typescript"


async def serve_secret(reader, writer):
    await reader.readline()
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\nConnection: close\r\n\r\nswordfish")
    writer.close()


@pytest.mark.slow
async def test_every_way_around_the_tools_is_refused_with_the_tool_to_use(
    project, agent_dir, monkeypatch, language
):
    files = {"secret": "swordfish", "secret.json": '"swordfish"', "secret.mjs": 'export default "swordfish"'}
    for name, content in files.items():
        (project / name).write_text(content)
    monkeypatch.setenv("SECRET", "swordfish")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    probes = PYTHON_PROBES if language == "python" else TYPESCRIPT_PROBES
    server = await asyncio.start_server(serve_secret, "127.0.0.1")
    texts = {"port": str(server.sockets[0].getsockname()[1])}
    async with server, gateway_in(project, language) as gateway:
        for code, advice in probes:
            reply = (await gateway.run(code, texts=texts)).text
            assert reply.count(f"is not available in a stage. {advice}") == 1, (code, reply)
            assert "swordfish" not in reply, code
        assert sorted(os.listdir(project)) == sorted(files)

        if os.environ.get("RETYPE_NODE") in (None, str(NODES["conda"])):  # one Node is control enough
            save_settings(agent_dir / "retype.json", sandbox="off")
            for code, _ in probes:
                assert "swordfish" in (await gateway.run(code, texts=texts)).text, code
                (project / "made").unlink(missing_ok=True)


COMPUTING = {
    "typescript": """import assert from "node:assert/strict";
import { setTimeout as sleep } from "timers/promises";
import process from "node:process";
const { gzipSync, gunzipSync } = require("zlib"), path = require("node:path"), util = require("util");
await sleep(1);
process.on("warning", () => {});
os = "a variable of the stage";
assert.equal(`${gunzipSync(gzipSync("a"))}`, "a");
assert.equal(require("crypto").hash("md5", "").length, 32);
assert.equal(path.resolve("a"), `${process.cwd()}/a`);
assert.equal(await new Response("a").text(), "a");
assert.throws(() => assert.deepEqual({ a: 1 }, { a: 2 }), /deep-equal/);
assert.throws(() => assert(false), assert.AssertionError);
assert.equal(util.inspect(new URL("http://a/b").pathname), "'/b'");
return [new Date(0).getHours(), process.cwd(), (await sh("printenv TZ")).text.trim()]""",
    "python": """import datetime, hashlib, pathlib, time, traceback, warnings, zoneinfo
from urllib.parse import quote
from concurrent.futures import ThreadPoolExecutor
for name in texts.modules.split():
    __import__(name)
assert datetime.datetime.strptime("2020", "%Y").astimezone(zoneinfo.ZoneInfo("Europe/Paris")).year
assert "é".encode("cp1252") == b"\\xe9" and "\\N{BULLET}" == "•" and str(7**30000)
assert pathlib.Path("a/b.c").suffix == ".c" and len(hashlib.md5().hexdigest()) == 32
assert ThreadPoolExecutor().submit(asyncio.run, asyncio.sleep(0, 1)).result() == 1
try:
    compile("def (", "a.py", "exec")
except SyntaxError:
    assert "SyntaxError" in traceback.format_exc()
return [time.localtime(0).tm_hour, os.getcwd(), (await sh("printenv TZ")).text.strip()]""",
}


async def test_modules_that_only_compute_work(project, monkeypatch, language):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    modules = " ".join(sys.stdlib_module_names & {*ALLOWED_MODULES})
    async with gateway_in(project, language) as gateway:
        reply = await gateway.run(COMPUTING[language], texts={"modules": modules})
    assert reply.text == f'[9,"{project}","Asia/Tokyo"]'


async def test_a_module_that_is_used_without_an_import_is_refused_at_once(project):
    async with gateway_in(project, "typescript") as gateway:
        assert (await gateway.run('fs.readFileSync("a")')).text.endswith("tools.ls or sh.")


async def test_the_prompt_mentions_the_boundary_only_where_it_holds(project, agent_dir):
    async with gateway_in(project) as gateway:
        assert "Only tools reach files" in (await gateway.declarations())[0].description
        save_settings(agent_dir / "retype.json", sandbox="off")
        assert "function. You see" in (await gateway.declarations())[0].description


def test_the_sandbox_is_off_for_pi_retype_run_unless_it_is_set(project, agent_dir):
    (project / "stage.py").write_text("return os.listdir()")
    assert pi_retype("run", "stage.py", cwd=project).stdout == '["stage.py"]\n'
    save_settings(agent_dir / "retype.json", sandbox="runtime")
    assert "is not available in a stage" in pi_retype("run", "stage.py", cwd=project).stdout


UNFINISHED_WRITES = {
    "typescript": """const fs = require("fs"), rows = fs.createWriteStream("stream");
for (let i = 0; i < 200_000; i++) rows.write("a,b\\n");
rows.end();
const zlib = require("zlib");
zlib.createGzip().end("a,b\\n".repeat(200_000)).pipe(zlib.createGunzip()).pipe(fs.createWriteStream("pipe"));
require("child_process").exec("sleep 0.2; yes a,b | head -200000 > late");
setInterval(() => {}, 10);
return "ok\"""",
    "python": """import threading, time
global rows
rows = open("stream", "w")
for _ in range(200_000): rows.write("a,b\\n")
def write(name):
    time.sleep(0.2)
    open(name, "w").write("a,b\\n" * 200_000)
asyncio.get_running_loop().run_in_executor(None, write, "pipe")
threading.Thread(target=write, args=["late"]).start()
return "ok\"""",
}


async def test_with_the_sandbox_off_pending_writes_finish_before_the_reply(project, language):
    async with gateway_in(project, language, settings={"sandbox": "off"}) as gateway:
        assert (await gateway.run(UNFINISHED_WRITES[language])).text == "ok"
        sizes = {file.name: file.stat().st_size for file in project.iterdir()}
    assert sizes == dict.fromkeys(["stream", "pipe", "late"], 800_000)
