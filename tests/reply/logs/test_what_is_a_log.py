from pathlib import Path

import pytest

from pi_retype.reply.logs import fold_log

LOG = (Path(__file__).parent / "samples/jest/output.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "cat test.log",
        "head -200 tests/test_pytest.py",
        "git log --grep 'npm test'",
        "grep -rn jest .",
        "timeout 5 cat tests",
        "python show.py test.log",
        "cat > run.sh <<'EOF'\nnpm test\nEOF\ncat saved",
        "cat before.log; npm test",
        "npm test | grep -A5 FAIL",
        "npm test | head -50; git diff",
        "npm test || tail saved",
    ],
)
def test_a_quoted_or_filtered_log_is_not_folded(command):
    assert fold_log(command, LOG) is None


@pytest.mark.parametrize(
    "command",
    [
        "cd 'my app' && CI=1 npm test 2>&1 | tail -500",
        "timeout 60 npx jest --ci",
        "./node_modules/.bin/jest|cut -c1-200",
        "./scripts/test",
        "sh run_tests.sh",
        "bash -c 'cd app; yarn jest'",
        "(cd app && make check) | tee all",
    ],
)
def test_a_runner_is_found_however_it_is_started(command):
    assert fold_log(command, LOG).omitted_lines


def test_a_programs_own_ticks_are_not_passing_tests():
    assert fold_log("npm run import", "".join(f"    ✓ saved row {n}\n" for n in range(900))) is None


def test_a_short_log_stays_whole():
    assert fold_log("jest", LOG[:1000] + LOG[-500:]) is None


def test_crlf_changes_nothing():
    assert fold_log("jest", LOG.replace("\n", "\r\n")) == fold_log("jest", LOG)
