import subprocess
import sys

import pytest

from pi_retype import Retype
from tests.driver import ROOT
from tests.hosts.cli.installed import pi_retype
from tests.repositories import commit_all

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples"


def example(name, project):
    done = pi_retype("run", EXAMPLES / name, cwd=project)
    return done.returncode, done.stdout


@pytest.fixture
def repository(project):
    def commit(files):
        for name, content in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(content)
        commit_all(project, f"Change {len(files)}", "--date=2024-05-06T12:00")

    commit(
        {
            "README.md": "# Shapes\n\nDraws shapes. See [the guide](docs/my%20guide.md#top).\n",
            "docs/my guide.md": "[Back](../README.md), [code](/src), [web](https://example.com/a)\n",
            "src/area.py": "def area(r):\n    return 3 * r * r\n",
        }
    )
    commit({"src/area.py": "def area(r):\n    # TODO: use pi\n    k = 3\n    return k * r * r\n\n\nX = 1\n"})
    return project


def test_every_example_is_tested():
    tested = {name.removeprefix("test_").split("__")[0] for name in globals()}
    assert {file.stem for file in EXAMPLES.glob("*.*")} <= tested


def test_survey(repository):
    assert example("survey.ts", repository) == (
        0,
        """\
About
Draws shapes. See [the guide](docs/my%20guide.md#top).

Lines by language, in 3 files
        7  Python
        4  Markdown

Lines by folder
        7  src/
        3  ./
        1  docs/

Largest files
        7  src/area.py
        3  README.md
        1  docs/my guide.md

Latest commits
2024-05-06  Change 1
2024-05-06  Change 3
""",
    )


def test_survey__of_an_empty_folder(project):
    assert example("survey.ts", project) == (0, "No source files here.\n")


def test_hotspots(repository):
    _, table = example("hotspots.ts", repository)
    assert table.splitlines()[1:3] == ["      2      7  src/area.py", "      1      3  README.md"]


def test_todos(repository):
    _, reply = example("todos.ts", repository)
    assert "TODO: use pi" in reply
    assert "area" in reply.replace("area.py", "")


def test_broken_links(repository):
    assert example("broken_links.py", repository) == (0, "All 3 links lead to a file.\n")
    (repository / "docs/my guide.md").unlink()
    status, reply = example("broken_links.py", repository)
    assert status == 1
    assert "README.md:3: docs/my%20guide.md" in reply


async def test_sort_commits(repository):
    def model(prompt):
        return '{"kind": "docs"}' if "Change 3" in prompt else '{"kind": "fix"}'

    async with Retype(cwd=repository, language="typescript", ask=model) as retype:
        assert (await retype.run((EXAMPLES / "sort_commits.ts").read_text())).text == "1 docs\n1 fix"


def test_library__in_under_ten_lines(project):
    assert len([line for line in (EXAMPLES / "library.py").read_text().splitlines() if line.strip()]) < 10
    printed = subprocess.check_output([sys.executable, EXAMPLES / "library.py"], cwd=project, text=True)
    assert printed == "['retype', 'retype_job']\n14\n"
