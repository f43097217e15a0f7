import asyncio

import psutil
import pytest

from tests.gateways import both_languages, gateway_in, processes_in, until_nothing_runs_in
from tests.tools.waiting import is_gone, until

OWN_PID = {"typescript": "return process.pid", "python": "import os; return os.getpid()"}


async def warm_worker(gateway, project):
    gateway.warm_up()
    await until(lambda: processes_in(project))
    (worker,) = processes_in(project)
    return worker


@both_languages
async def test_a_stage_gets_the_warm_worker_and_no_other_stage_does(project, language):
    async with gateway_in(project, language) as gateway:
        worker = await warm_worker(gateway, project)
        assert (await gateway.run(OWN_PID[language])).text == str(worker.pid)
        await until(lambda: is_gone(worker.pid) and processes_in(project))
    await until_nothing_runs_in(project)


@both_languages
async def test_an_idle_worker_sleeps(project, language):
    async with gateway_in(project, language) as gateway:
        worker, before = await warm_worker(gateway, project), None
        async with asyncio.timeout(60):
            while before != (before := (worker.cpu_times(), worker.num_ctx_switches())):
                await asyncio.sleep(0.5)
        assert worker.status() == psutil.STATUS_SLEEPING


async def test_a_warm_worker_that_died_is_let_go_and_replaced(project):
    async with gateway_in(project) as gateway:
        worker = await warm_worker(gateway, project)
        with_its_pipes = psutil.Process().num_fds()
        worker.kill()
        await until(lambda: psutil.Process().num_fds() <= with_its_pipes - 3)
        assert (await gateway.run("return 1")).text == "1"


async def test_a_working_directory_that_is_gone_is_named(project):
    async with gateway_in(project) as gateway:
        project.rmdir()
        assert str(project) in (await gateway.run("return 1")).text
        project.mkdir()
        assert (await gateway.run("return 1")).text == "1"


@pytest.mark.parametrize(("script", "cause"), [(None, "was not found"), ("echo v20.1.0", "v20.1.0, too old")])
async def test_without_a_usable_node_typescript_is_refused_and_the_default_is_python(
    project, tmp_path, monkeypatch, script, cause
):
    node = tmp_path / "node"
    if script:
        node.write_text(f"#!/bin/sh\n{script}\n")
        node.chmod(0o755)
    monkeypatch.setenv("RETYPE_NODE", str(node))
    async with gateway_in(project, "typescript") as gateway:
        reply = await gateway.run("return 1")
    assert cause in reply.text
    assert "Install Node 22.18" in reply.text
    async with gateway_in(project, None) as gateway:
        assert (await gateway.run("return len([1])")).text == "1"
