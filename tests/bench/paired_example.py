"""A tiny repository with one bug and its fix, and the paired benchmark's command line on it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.driver import ROOT
from tests.repositories import commit_all, git

FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"


def command(*arguments):
    return [sys.executable, "-m", "bench.paired", *map(str, arguments)]


def paired(*arguments, input=""):
    return subprocess.run(command(*arguments), cwd=ROOT, input=input, capture_output=True, text=True)


def commit(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    commit_all(folder, "change")
    return git(folder, "rev-parse", "HEAD")


@dataclass
class Example:
    folder: Path

    def __post_init__(self):
        self.repository, self.tasks = self.folder / "calc", self.folder / "tasks.toml"
        self.out, self.cache = self.folder / "my results", self.folder / "cache"
        self.repository.mkdir()
        buggy = "def add(a, b):\n    return a - b\n"
        self.base = commit(self.repository, {"calc.py": buggy, "AGENTS.md": "A LEAK", "check.py": ""})
        fixed = {"calc.py": buggy.replace("-", "+"), "check.py": "import calc\nassert calc.add(1, 2) == 3\n"}
        self.fix = commit(self.repository, fixed)
        self.write_tasks("add")

    def write_tasks(self, *ids, test_command="python check.py"):
        task = (
            f'repository = "calc"\nbase = "{self.base}"\nfix = "{self.fix}"\nissue = "add() subtracts."\n'
            f'test_files = ["check.py"]\ntest_command = "{test_command}"\n'
        )
        self.tasks.write_text("".join(f'[[task]]\nid = "{id}"\n{task}' for id in ids))

    def script(self, **replies):
        file = self.folder / "script.toml"
        quoted = {kind: ", ".join(f"'''{reply}'''" for reply in each) for kind, each in replies.items()}
        file.write_text("".join(f"{kind} = [{each}]\n" for kind, each in quoted.items()))
        return f"script:{file}"

    def run_arguments(self, model, *more):
        return [
            "run",
            "--model",
            model,
            "--tasks",
            self.tasks,
            "--out",
            self.out,
            "--cache",
            self.cache,
            *more,
        ]

    def run(self, model, *more):
        return paired(*self.run_arguments(model, *more))

    def start(self, model, *more):
        argv = command(*self.run_arguments(model, *more))
        return subprocess.Popen(argv, cwd=ROOT, stdout=subprocess.PIPE, text=True)

    def record(self, arm, name):
        return (self.out / "attempts/add" / arm / name).read_text()
