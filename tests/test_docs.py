"""The examples in the docs work, and their links lead somewhere."""

import re
import subprocess
import sys

import pytest

from pi_retype import Retype
from pi_retype.settings import load_settings
from tests.driver import ROOT
from tests.repositories import commit_all, copy_work_tree

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "prompts/community/README.md"])
FENCE = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(language, pages=PAGES):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in pages
        for number, (kind, code) in enumerate(FENCE.findall(page.read_text()))
        if kind == language
    ]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = copy_work_tree(tmp_path_factory.mktemp("docs") / "retype")
    commit_all(folder, "Copy")
    return folder


async def run_stage(code, language, cwd):
    async with Retype(cwd=cwd, language=language) as retype:
        reply = await retype.run(code)
    assert not reply.is_error, reply.text


@pytest.mark.parametrize("code", blocks("ts"))
async def test_typescript_stages_run(code, checkout):
    await run_stage(code, "typescript", checkout)


@pytest.mark.parametrize("code", blocks("python"))
async def test_python_stages_and_programs_run(code, checkout):
    if code.startswith("# stage"):
        await run_stage(code, "python", checkout)
    else:
        subprocess.run([sys.executable, "-c", code], cwd=checkout, check=True)


@pytest.mark.parametrize("text", blocks("json", [ROOT / "docs/settings.md", ROOT / "docs/security.md"]))
def test_settings_load(text, agent_dir, project):
    (agent_dir / "retype.json").write_text(text)
    assert load_settings(agent_dir, project, "trusted").origins


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = []
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        headings = re.findall(r"^#+ (.+)", file.read_text(), re.MULTILINE) if anchor and file.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not file.exists() or (anchor and anchor not in anchors):
            broken.append(target)
    assert not broken


def test_the_chinese_readme_has_the_same_commands_and_figures():
    def essence(name):
        text = (ROOT / name).read_text()
        commands = [re.sub(r" *# .*", "", code) for _, code in FENCE.findall(text)]
        return commands, sorted(re.findall(r"\d+\.\d+", text))

    assert essence("README.zh-CN.md") == essence("README.md")
