"""What we read from SWE-bench and write for it, against the `swebench` package's own code.

Only its containers are replaced: they need Docker.
"""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from swebench.cli.cli import app
from swebench.harness import run_evaluation
from swebench.harness.constants import LOG_REPORT, RUN_EVALUATION_LOG_DIR
from swebench.harness.reporting import make_run_report
from swebench.harness.utils import get_predictions_from_file
from swebench.types import SWEbenchInstance
from typer.testing import CliRunner

from bench.paired import BenchError
from bench.paired.arms import parse_arms
from bench.paired.exchanges import Usage
from bench.paired.report import write_report
from bench.paired.results import Result, Results, Setup
from bench.paired.swe_bench import MINI, grade_patches, load_tasks
from bench.paired.tasks import Split

PATCHES = {"a__b-1": "the right patch\r\n", "a__b-2": "a wrong patch\n", "a__b-3": ""}


def test_a_task_comes_from_the_official_columns_and_holds_no_solution(project):
    known = {
        "instance_id": "a__b-1",
        "repo": "a/b",
        "base_commit": "0" * 40,
        "problem_statement": "It fails.",
    }
    assert known.keys() <= SWEbenchInstance.__annotations__.keys()
    (project / "set.jsonl").write_text(
        json.dumps(dict.fromkeys(SWEbenchInstance.__annotations__, "SECRET") | known)
    )

    [task] = load_tasks(str(project / "set.jsonl"))

    assert (task.id, task.repository, task.base) == ("a__b-1", "https://github.com/a/b.git", "0" * 40)
    assert task.prompt.endswith("It fails.") and "SECRET" not in repr(task)


@pytest.fixture
def results(project):
    results = Results(project)
    results.start(Setup("some/model", 900, MINI, tuple(parse_arms(["plain"]))))
    for id, patch in PATCHES.items():
        results.attempt_folder(id, "plain").mkdir(parents=True)
        (results.attempt_folder(id, "plain") / "patch.diff").write_bytes(patch.encode())
        results.save(Result(id, "plain", Split.HELD_OUT, "finished", None, Usage(1, 1, 1), 1, 1))
    return results


@pytest.fixture
def evaluations(monkeypatch):
    """Runs our command line through the official one, and lists the data set and run id of each use."""
    seen = []

    def without_containers(dataset_name, split, instance_ids, predictions_path, run_id, report_dir, **_):
        seen.append((dataset_name, run_id))
        rows = get_predictions_from_file(predictions_path, dataset_name, split)
        for row in rows:
            log = (
                RUN_EVALUATION_LOG_DIR / run_id / row["model_name_or_path"] / row["instance_id"] / LOG_REPORT
            )
            log.parent.mkdir(parents=True)
            log.write_text(
                json.dumps({row["instance_id"]: {"resolved": row["model_patch"] == PATCHES["a__b-1"]}})
            )
        dataset = [{"instance_id": id} for id in instance_ids]
        make_run_report({row["instance_id"]: row for row in rows}, dataset, run_id, report_dir=report_dir)

    def in_this_process(argv, cwd):
        assert Path(argv[0]).is_file()
        with contextlib.chdir(cwd):
            return subprocess.CompletedProcess(argv, CliRunner().invoke(app, argv[1:]).exit_code)

    monkeypatch.setattr(run_evaluation, "main", without_containers)
    monkeypatch.setattr(subprocess, "run", in_this_process)
    return seen


def test_verdicts_come_from_the_official_report(results, evaluations):
    grade_patches(results, jobs=2)
    assert [result.resolved for result in results.all()] == [True, False, False]
    assert [dataset for dataset, _ in evaluations] == ["SWE-bench/SWE-bench_Verified"]


def test_a_changed_patch_escapes_the_official_cache(results, evaluations):
    grade_patches(results, jobs=2)
    (results.attempt_folder("a__b-1", "plain") / "patch.diff").write_text("another patch")
    grade_patches(results, jobs=2)
    assert len({run_id for _, run_id in evaluations}) == 2


def test_when_the_harness_fails_nothing_is_graded(results, monkeypatch):
    with monkeypatch.context() as patched, pytest.raises(BenchError, match="needs Docker"):
        patched.setattr(subprocess, "run", lambda argv, cwd: subprocess.CompletedProcess(argv, 1))
        grade_patches(results, jobs=2)
    assert "| plain | not graded |" in write_report(results).read_text()
