"""pytest, unittest and Node run here. Each *.txt in samples/ is the real output for the sources beside it.

vitest ran jest's source with --globals, go ran with -v, and cargo with RUST_BACKTRACE=1.
"""

import os
import random
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from pi_retype.reply.logs import fold_log

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parent / "samples"
GAP = re.compile(r"\[… (\d+) lines?\]")
SOURCES = {
    "test_shop.py": """import logging
import pytest

@pytest.mark.parametrize("n", range(80))
def test_fine(n):
    if n == 40:
        print("probe from a passing test")

def test_rows():
    for n in range(400):
        print("row", n, "has the balance", -999 if n == 170 else n)

@pytest.mark.parametrize("n", range(3))
def test_logs(n):
    for row in range(300):
        logging.getLogger("db.pool").debug("fetched row %d", row)
        if row == 150:
            logging.warning("pool %d is empty", n)
    assert n * 2 + 1 == n * 2

@pytest.mark.parametrize("n", range(3))
def test_prints(n):
    for row in range(600):
        print("fetched row", row)
    {}[f"fig{n}"]
""",
    "cases.py": """import unittest

class Shop(unittest.TestCase):
    def test_stock(self):
        print("probe", 3)
        {}["fig"]

for n in range(120):
    setattr(Shop, f"test_fine_{n}", lambda self: None)
""",
    "price.test.cjs": """const { test } = require("node:test");
for (let n = 0; n < 120; n++) test(`is positive ${n}`, () => {});
test("lists", () => {
  console.log("probe", 3);
  require("node:assert").equal(23, 22);
});
""",
}
# A command, and what its folded log must still say.
LOGS = {
    "pytest -v -rA --color=yes -k fine": ["probe from a passing test", "80 passed"],
    "pytest -v -p xdist.plugin -n 1 -k fine": ["80 passed"],
    "pytest --tb=line --log-level=DEBUG -k logs | cut -c1-200": [
        *(f"test_shop.py:19: assert (({n} * 2) + 1) == " for n in range(3)),
        *(f"pool {n} is empty" for n in range(3)),
    ],
    "pytest -k prints": [*(f"E       KeyError: 'fig{n}'" for n in range(3)), "fetched row 599", "3 failed"],
    "pytest --tb=line -k prints": [f"test_shop.py:25: KeyError: 'fig{n}'" for n in range(3)],
    "python -m unittest -v cases": ["probe 3", "KeyError: 'fig'", "line 6", "FAILED (errors=1)"],
    "node --test --test-reporter=spec": ["probe 3", "23 == 22", "price.test.cjs:5", "fail 1"],
    "node --test --test-reporter=tap": ["probe 3", "23 == 22", "price.test.cjs:5", "fail 1"],
    "mocha": ["30 passing", "price.spec.cjs:6", "23 !== 22", "probe 3"],
    "jest": ["13 failed, 30 passed", "price.test.js:4", "Received: 23", "probe 3"],
    "vitest": ["13 failed | 30 passed", "test.js:4", "23 to be 22", "probe 3"],
    "cargo": ["78 passed; 1 failed", "lib.rs:21", "left: [1, 3]", "`unused`", "probe 3"],
    "go": ["price_test.go:14: got 23, want 22", "lists differ", "probe 3"],
    "gcc": ["error: ‘missing’ undeclared", "missing.o] Error 1", "unused variable"],
}
RECORDED = {
    **{name: (SAMPLES / name / "output.txt") for name in ("mocha", "jest", "vitest", "cargo", "gcc")},
    "go": SAMPLES / "go/verbose.txt",
}


@pytest.fixture(scope="module")
def output_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for name, text in SOURCES.items():
        (folder / name).write_text(text)
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "LANG": "C.UTF-8"}

    @cache
    def run(command):
        if command in RECORDED:
            return RECORDED[command].read_text(encoding="utf-8") * 2  # long enough to be folded
        script = f"exec 2>&1; {command}"
        return subprocess.run(script, shell=True, cwd=folder, env=env, capture_output=True).stdout.decode()

    return run


def fold(command, output):
    return fold_log(command, output, max_chars=8000)


def left_out(folded, output):
    """The lines in the gaps. Fails unless the rest is `output` line for line, and the counts are right."""
    lines, missing = iter(re.sub(r"\x1b\[[\d;]*[mK]", "", output).split("\n")), []
    for shown in folded.text.split("\n"):
        if gap := GAP.fullmatch(shown):
            missing += [next(lines) for _ in range(int(gap[1]))]
        else:
            assert shown == next(lines)
    assert list(lines) == []
    assert len(missing) == folded.omitted_lines
    return missing


@pytest.mark.parametrize("command", LOGS)
def test_a_long_log_keeps_its_failures_and_marks_each_gap(output_of, command):
    folded = fold(command, output_of(command))
    assert [fact for fact in LOGS[command] if fact not in folded.text] == []
    assert len(left_out(folded, output_of(command))) > 20


@pytest.mark.parametrize("command", LOGS)
def test_an_odd_line_anywhere_is_shown_or_counted(output_of, command):
    """It can be in a gap only if the log is too long for the reply, and would have been cut anyway."""
    lines, dice = output_of(command).split("\n"), random.Random(command)
    for _ in range(40):
        odd = dice.choice(["", "  ", "      ", "E   ", "# "]) + dice.choice(
            ["row -999", "ok -999", "-999..."]
        )
        at = dice.randrange(len(lines))
        output = "\n".join([*lines[:at], odd, *lines[at:]])
        for max_chars in (4000, len(output)):
            if folded := fold_log(command, output, max_chars):
                missing = left_out(folded, output)
                assert odd in folded.text.split("\n") or (odd in missing and max_chars < len(output))


def test_a_passing_test_that_prints_is_no_failure(output_of):
    command = "pytest -v -rA --color=yes -k fine"
    assert "FAIL" not in fold(command, output_of(command)).text


@pytest.mark.parametrize("command", ["pytest -sk rows", "PYTEST_ADDOPTS=-s pytest -k rows"])
def test_lines_that_differ_only_in_numbers_are_never_merged(output_of, command):
    assert output_of(command).count("has the balance") == 400
    assert fold(command, output_of(command)) is None


def test_captured_output_stays_whole_while_the_reply_has_room(output_of):
    output = output_of("pytest -k prints")
    assert fold_log("pytest -k prints", output, max_chars=len(output)) is None


@pytest.mark.parametrize("command", [command for command in LOGS if "pytest" in command])
def test_a_noisy_pytest_log_fits_the_reply(output_of, command):
    assert len(fold(command, output_of(command)).text) <= 8000


def test_a_run_that_hung_still_names_the_tests_that_began(output_of):
    command = "pytest -v -p xdist.plugin -n 1 -k fine"
    assert fold(command, output_of(command).rpartition("[gw0]")[0]) is None
