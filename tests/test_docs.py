"""The examples in the docs work and find what they name, and links and paths lead somewhere."""

import json
import re
import subprocess
import sys
from textwrap import dedent

import pytest

from pi_retype import Retype
from pi_retype.runs.records import Records
from pi_retype.settings import load_settings
from tests.driver import ROOT
from tests.repositories import commit_all, copy_work_tree, git

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "prompts/community/README.md"])
FENCE = re.compile(r"^ *```(\w+)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
SETTINGS_KEYS = set(json.loads((ROOT / "retype.schema.json").read_text())["properties"])
PLACEHOLDER = re.compile(r"^json\.py$|/(MODEL|NAME|ID)\b")
FILES = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()


def blocks(*languages, wanted=lambda page, code: True):
    return [
        pytest.param(dedent(code), id=f"{page.name}-{number}")
        for page in PAGES
        for number, (kind, code) in enumerate(FENCE.findall(page.read_text()))
        if kind in languages and wanted(page, code)
    ]


def holds_settings(page, code):
    first_key = re.search(r'"([\w$]+)"', code)
    return page.name in ("settings.md", "security.md") or (first_key and first_key[1] in SETTINGS_KEYS)


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = copy_work_tree(tmp_path_factory.mktemp("docs") / "retype")
    commit_all(folder, "Copy")
    return folder


@pytest.fixture
def checkout(copy):
    """This repository, without what an earlier example changed."""
    git(copy, "reset", "-q", "--hard")
    git(copy, "clean", "-qfd")
    return copy


@pytest.fixture
def faults(checkout, agent_dir):
    """Runs a stage, and lists what went wrong. A stage succeeds even if its searches find nothing."""

    async def run(code, language):
        if re.match(r"(//|# stage\n#) Needs ", code):  # what a test lacks, such as a server: only compiled
            code = f"return 0;\n{code}"
        async with Retype(cwd=checkout, language=language) as retype:
            reply = await retype.run(code)
            calls = [call for call in Records(agent_dir).calls(reply.run_id) if not call.get("inner")]
            found = [f"{call['name']} {call['args']}" for call in calls if came_to_nothing(call, code)]
            git(checkout, "checkout", "-q", ".")  # the stage may have removed what it showed
            for place in (place for call in calls for place in call["args"].get("places", ())):
                counted = await retype.run(
                    "const { data } = await src.show(texts.place); return data.length"
                    if language == "typescript"
                    else "return len((await src.show(texts.place)).data)",
                    texts={"place": place},
                )
                found += [place] * (counted.is_error or counted.text == "0")
        return found + [reply.text] * reply.is_error

    return run


def came_to_nothing(call, code):
    if call["name"] in ("src.find", "grep"):  # an example always finds its own text
        return all(hit["text"].strip() in code for hit in call.get("data") or ())
    return bool(call.get("exitCode")) or call.get("data") == []


@pytest.mark.parametrize("code", blocks("ts", "typescript", "js", "javascript"))
async def test_typescript_stages_run(code, faults):
    assert await faults(code, "typescript") == []


@pytest.mark.parametrize("code", blocks("python", "py"))
async def test_python_stages_and_programs_run(code, checkout, faults):
    if code.startswith("# stage"):
        assert await faults(code, "python") == []
    else:
        subprocess.run([sys.executable, "-c", code], cwd=checkout, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize(
    "code",
    [
        'await src.find("no_such" + "_word")',
        'await src.show("LICENSE:1-3", "src/pi_retype/limits.py#no_such_name")',
        'await src.show("LICENSE:1-3", "src/no_such_file.py")',
        'await tools.find({ pattern: "*.cobol" })',
        'await sh("ls no_such_file")',
        "// Needs a server\nawait tools.issues(",
    ],
)
async def test_a_wrong_example_is_noticed(code, faults):
    assert await faults(code, "typescript")


@pytest.mark.parametrize("text", blocks("json", wanted=holds_settings))
def test_settings_load(text, agent_dir, project):
    (agent_dir / "retype.json").write_text(text)
    assert load_settings(agent_dir, project, "trusted").origins


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_paths_of_this_repository_exist(page):
    text = page.read_text()
    ours = r"(?<![\w./-])(?:bench|docs|examples|extension|prompts|scripts|src/pi_retype|tests)/[\w./-]*\w"
    shell = [code for kind, code in FENCE.findall(text) if kind == "sh"]
    quoted = re.findall(r"`([^`\n]+)`", FENCE.sub("", text))
    paths = [path for code in shell + quoted for path in re.findall(rf"{ours}(?![\w./-]*[*<{{])", code)]
    paths += [module.replace(".", "/") for module in re.findall(r"-m (bench\.[\w.]*\w)", text)]
    if page.name == "architecture.md":  # it names files by the ends of their paths
        paths += [code for code in quoted if re.fullmatch(r"\w[\w/]*(/|\.py|\.ts|\.mjs)", code)]
    paths = [path for path in paths if not PLACEHOLDER.search(path)]
    existing = "".join(f"/{file}/\n/{file.removesuffix('.py')}/\n" for file in FILES)
    assert [path for path in paths if f"/{path.rstrip('/')}/" not in existing] == []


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
