from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_retype.reply.logs import fold_log

LOGS = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("samples/*/*.txt"))]
LOG = next(log for log in LOGS if "Test Suites:" in log)


@pytest.mark.parametrize(
    "command",
    [
        "cat test.log",
        "head -200 tests/test_pytest.py",
        "git log --grep 'npm test'",
        "git commit -m 'fix; make test' && git show",
        "grep -rn jest .",
        "ls tests # then; npm test",
        "test -f saved && cat saved",
        "timeout 5 cat tests",
        "python show.py",
        "cat > run.sh <<'EOF'\nnpm test\nEOF\ncat saved",
        "cat before.log; npm test",
        "npm test | grep -A5 FAIL",
        "npm test | head -50; git diff",
        "pytest; cat saved",
    ],
)
def test_a_quoted_or_filtered_log_is_not_folded(command):
    assert fold_log(command, LOG) is None


@pytest.mark.parametrize(
    "command",
    [
        "cd 'my app' && CI=1 npm test 2>&1 | tail -500",
        "timeout 60 npx jest --ci",
        "./node_modules/.bin/jest",
        "./scripts/test",
        "bash -c 'cd app; yarn jest'",
        "(cd app && make check) | tee all",
        "cat > a.js <<EOF\nit's\nEOF\nnpm run \\\n  test",
    ],
)
def test_a_runner_is_found_however_it_is_started(command):
    assert "11 more like it" in fold_log(command, LOG).text


def test_a_quoted_log_beside_a_real_one_stops_the_fold():
    assert fold_log("git log --format=%B; npm test", LOG + LOG) is None


def test_a_runners_other_output_is_not_a_log():
    assert fold_log("make help", "build  compile it\ntest   run 3 passed tests\n") is None


def test_a_diff_of_a_log_comes_through():
    diff = "".join(f"{sign}{line}\r\n" for sign in "+-" for line in LOG.split("\n"))
    assert fold_log("git diff; npm test", diff + LOG).text.startswith(diff)


@given(st.sampled_from(LOGS), st.integers(0, 8000), st.integers(0, 8000), st.text())
def test_what_follows_a_log_cut_anywhere_survives(log, start, length, noise):
    folded = fold_log("make; ./report", f"{log[start : start + length]}{noise}\nthe last word\n")
    assert folded is None or "the last word" in folded.text


def test_one_huge_line_in_a_failure_is_cut():
    folded = fold_log("jest", LOG.replace("Expected: 0", "Expected: " + "a::_ (1" * 100_000))
    assert len(folded.text) < len(LOG)
