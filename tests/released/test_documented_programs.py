"""Programs that follow a release's user docs still work.

examples.md holds the code blocks of that release's docs. The stages of 0.1.0 use each documented name.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pi_retype import Retype
from pi_retype.settings import load_settings
from tests.hosts.cli.installed import pi_retype
from tests.repositories import commit_all

HERE = Path(__file__).parent
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", (HERE / "8ef2189/examples.md").read_text(), re.M | re.S)
STAGES = [(kind, code) for kind, code in BLOCKS if kind == "ts" or code.startswith("# stage")]
FILES = {
    "LICENSE": "MIT License\n\nCopyright\n",
    "docs/src.md": "# src\n\n## Places\n\nA place names lines.\n",
    "src/pi_retype/limits.py": "".join(
        f"def {name}(value):\n    return value\n\n\n"
        for name in ("format_size", "format_seconds", "render_reply", "fold_log")
    ),
}
# A piece of each stage's reply, in the order of the stages.
EXPECTED = [
    "def format_size",
    "restored src/pi_retype/limits.py",
    '["docs/src.md"]',
    "listening",
    "A place names lines.",
    "#format_size 1-2",
    "def render_reply",
    '{"docs/src.md":6}',
    '{"files":["src/pi_retype/limits.py"],"exit":0}',
]
FLAGS = {
    "run": "--language --text --servers --trust --json",
    "runs": "-n --here --json",
    "runs show": "--diff --json",
    "doctor": "--trust",
    "mcp": "--cwd --servers --only-servers --language --trust",
}


@pytest.mark.parametrize(("block", "expected"), [*zip(STAGES, EXPECTED, strict=True)], ids=range(len(STAGES)))
async def test_a_stage_of_the_docs_gives_its_answer(project, block, expected):
    for path, text in FILES.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text)
    commit_all(project, "Start")
    kind, code = block
    language = "typescript" if kind == "ts" else kind
    async with Retype(cwd=project, language=language, ask=lambda prompt: '{"stale": true}') as retype:
        reply = await retype.run(code)
    assert not reply.is_error and expected in reply.text, reply.text


def test_the_library_example_prints_what_it_says(project):
    [program] = [code for _, code in BLOCKS if "import Retype" in code]
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=project, text=True)
    assert printed == "['retype', 'retype_job']\n14\n"


@pytest.mark.parametrize("text", [code for kind, code in BLOCKS if kind == "json"])
def test_the_settings_of_the_docs_load(text, agent_dir, project):
    (agent_dir / "retype.json").write_text(text)
    assert load_settings(agent_dir, project, "trusted").origins


@pytest.mark.parametrize("command", FLAGS)
def test_the_documented_flags_are_there(command, project):
    offered = re.findall(r"-[-\w]+", pi_retype(*command.split(), "--help", cwd=project).stdout)
    assert set(FLAGS[command].split()) <= set(offered)


@pytest.mark.parametrize("language", ["typescript", "python"])
async def test_each_name_of_the_stage_api_works(agent_dir, project, language):
    shutil.copytree(HERE / "0.1.0/runs", agent_dir / "retype/runs")
    async with Retype(cwd=project, language=language) as retype:
        reply = await retype.run((HERE / f"0.1.0/stage.{language}").read_text(), texts={"earlier": "c111683"})
        assert not reply.is_error, reply.text
        assert reply.text.split()[:2] == ["printed", "b"]
        assert (await retype.run("return state.kept")).text == "b"
