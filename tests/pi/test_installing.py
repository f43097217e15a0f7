"""`pi install` needs no build step and downloads nothing, and what Retype starts ends with it."""

import json
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.driver import ROOT, Pi, Rpc, say, script, stage
from tests.driver.pi import PROGRAMS
from tests.pi.setting import TOOLS, descendants, until
from tests.repositories import commit_all, copy_work_tree, git
from tests.tools.waiting import is_gone

STAGE = stage('const word: string = (await sh("echo works")).text; return word.trim()', timeout_ms=60_000)


@pytest.fixture
def version():
    return None


@pytest.fixture
def pi(agent_dir, project, model, tmp_path, version):
    """Without Retype. Its npm is offline and has an empty cache, so any download would fail."""
    npm = {"npm_config_offline": "true", "npm_config_cache": str(tmp_path / "npm cache")}
    return Pi(agent_dir, project, model, version=version, env=npm)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_work_tree(tmp_path_factory.mktemp("checkout") / "my retype é")


@pytest.fixture(scope="module")
def pinned_url(checkout, tmp_path_factory):
    """Names a tag. The branch has moved on to a commit that has no extension."""
    served = tmp_path_factory.mktemp("served")
    work = shutil.copytree(checkout, served / "work")
    commit_all(work, "Release")
    git(work, "tag", "v1")
    git(work, "rm", "-qr", "extension")
    git(work, "commit", "-qm", "Break")
    git(work, "gc", "-q")  # one request for all objects
    git(served, "clone", "-q", "--bare", "work", "owner/retype.git")
    git(served / "owner/retype.git", "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/owner/retype.git@v1"
        server.shutdown()


def manage(pi, *arguments):
    process = pi.run(*map(str, arguments))
    assert process.returncode == 0, process.stdout + process.stderr


def test_from_a_path(pi, checkout):
    manage(pi, "install", checkout)
    assert pi.play(STAGE) == ["works"]


@pytest.mark.parametrize("version", [None, "0.84.1"])
def test_from_a_pinned_git_url(pi, agent_dir, pinned_url):
    manage(pi, "install", pinned_url)
    assert pi.play(STAGE) == ["works"]
    [clone] = agent_dir.glob("git/*/owner/retype")
    assert not list(clone.glob("node_modules/**/package.json"))
    manage(pi, "remove", pinned_url)
    assert not clone.exists()


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("typescript", STAGE),
        ("python", stage('return (await sh("echo works")).text.strip()', timeout_ms=60_000)),
    ],
)
def test_from_the_packed_files(pi, tmp_path, language, code):
    pack = [PROGRAMS / "npm", "pack", "--pack-destination", tmp_path]
    subprocess.run(pack, cwd=ROOT, env=pi.env, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as tarball:
        assert not [name for name in tarball.getnames() if "__pycache__" in name or "/tests/" in name]
        tarball.extractall(tmp_path, filter="data")
    manage(pi, "install", tmp_path / "package")
    pi.configure("retype.json", language=language)
    assert pi.play(code) == ["works"]


def test_the_lock_file_names_no_registry():
    """npm then uses each user's own."""
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []


def test_reload_and_remove_leave_nothing_running(pi, model, project, checkout):
    def reload():
        processes = descendants(rpc)
        assert "sleep" in [process.name() for process in processes]
        rpc.send("prompt", id="reload", message="/restart")
        rpc.expect("response", id="reload")
        until(lambda: all(is_gone(process.pid) for process in processes))

    def start_job():
        model.respond = script(stage('await sh("exec sleep 100")', timeout_ms=50), say("waiting"))
        rpc.prompt()
        until(lambda: any(not is_gone(p.pid) and p.name() == "sleep" for p in descendants(rpc)))

    manage(pi, "install", checkout)
    with Rpc(pi, *TOOLS) as rpc:
        start_job()
        reload()
        start_job()
        manage(pi, "remove", checkout)
        reload()
        rpc.prompt()
        assert descendants(rpc) == []
    assert {"read", "bash"} <= set(model.requests[-1].tools)
    assert "retype" not in model.requests[-1].tools
