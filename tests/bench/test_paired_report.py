"""The paired benchmark's statistics and report."""

import pytest

from bench.paired import BenchError
from bench.paired.arms import parse_arms
from bench.paired.comparison import Estimate, ratio
from bench.paired.exchanges import Usage
from bench.paired.report import write_report
from bench.paired.results import Result, Results, Setup
from bench.paired.tasks import Split


def test_resampling_keeps_the_pairs_together():
    assert ratio([5, 50, 5000], [10, 100, 10_000]) == Estimate(0.5, 0.5, 0.5)


def test_the_interval_of_two_tasks_spans_their_ratios():
    assert ratio([10, 90], [100, 100]) == Estimate(0.5, 0.1, 0.9)


def test_one_task_gives_no_interval():
    assert ratio([1], [2]) == Estimate(0.5, None, None)


@pytest.fixture
def results(project):
    results = Results(project)
    results.start(Setup("relay", 900, None, tuple(parse_arms(["retype", "plain"]))))
    for task, arm, split, ending, size in [
        ("a", "plain", Split.TUNING, "finished", 2),
        ("a", "retype", Split.TUNING, "finished", 1),
        ("b", "plain", Split.HELD_OUT, "timed out", 6),
        ("b", "retype", Split.HELD_OUT, "finished", 1),
        ("c", "plain", Split.TUNING, "finished", 99),
    ]:
        results.attempt_folder(task, arm).mkdir(parents=True)
        usage = Usage(fresh=100 * size, cached=1000 * size, output=10 * size)
        results.save(Result(task, arm, split, ending, ending == "finished", usage, size, size))
    return results


def test_the_report_shows_all_paired_tasks_and_then_those_without_a_timeout(results):
    opening, everything, in_time, _ = write_report(results).read_text().split("\n## ")
    assert "through the relay" in opening and "no result for them yet: 1." in opening
    assert everything.startswith("All tasks (2)")
    assert "| plain | 1 of 2 | 4,440 | 1,000 | 4.0 | 4.0 | 1 | 0 |" in everything
    assert "| retype | 2 of 2 · **+50** (+0 to +100) | 1,110 · **0.25** (0.17 to 0.50) |" in everything
    assert in_time.startswith("Tasks where no arm timed out (1)")
    assert "| retype | 1 of 1 · **+0** | 1,110 · **0.50** | 250 · **0.50** |" in in_time


def test_a_split_has_a_report_of_its_own(results):
    file = write_report(results, Split.HELD_OUT)
    assert file.name == "report-held-out.md" and file.with_suffix(".png").exists()
    assert "| b | " in file.read_text() and "| a | " not in file.read_text()


def test_the_first_chosen_arm_is_the_baseline(results):
    assert "| 4,440 · **4.00** " in write_report(results, arms=["retype", "plain"]).read_text()


def test_an_arm_that_never_ran_is_refused(results):
    with pytest.raises(BenchError, match="Arms with results: plain, retype"):
        write_report(results, arms=["plain", "codemode"])


def test_an_arm_cannot_change_its_prompt_under_the_same_name(results, project):
    (project / "new.md").write_text("Be brief.")
    with pytest.raises(BenchError, match="has changed since it ran"):
        results.start(Setup("relay", 900, None, tuple(parse_arms([f"retype=retype:{project / 'new.md'}"]))))
