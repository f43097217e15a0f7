"""Each file in samples/ named *.txt is the real program's output for the sources beside it.

vitest ran jest's source with --globals; go's verbose.txt is from -v.
"""

import re
from pathlib import Path

import pytest

from pi_retype.reply.logs import fold_log

SAMPLES = Path(__file__).parent / "samples"


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


@pytest.fixture
def cases(write):
    write(
        "test_shop.py",
        """
        import unittest

        class Shop(unittest.TestCase):
            def test_price(self):
                for n in range(12):
                    with self.subTest(n=n):
                        self.assertEqual(n * 2 + 1, n * 2)

            def test_stock(self):
                print("probe", 7)
                {}["fig"]

            def test_fine(self):
                pass
        """,
    )
    mocha = sample("mocha/price.spec.cjs")
    write("price.test.cjs", f'const {{ describe, it }} = require("node:test"); {mocha}')


@pytest.mark.parametrize("options", ["", "-v", "-b"])
def test_unittest(cases, fold, options):
    text = fold(f"python -m unittest {options}").text
    for needed in (
        "FAIL test_shop.Shop.test_stock",
        "KeyError: 'fig'",
        "line 7",
        "probe 7",
        "11 more like it",
    ):
        assert needed in text
    assert "(n=11): AssertionError: 23 != 22" in text
    assert text.endswith("FAILED (failures=12, errors=1)")


def test_a_passing_unittest_run_is_its_counts(cases, fold):
    assert re.fullmatch(r"Ran 1 test in \S+: OK", fold("python -m unittest -k fine").text)


@pytest.mark.parametrize("reporter", ["spec", "tap"])
def test_node(cases, fold, reporter):
    text = fold(f"FORCE_COLOR=1 node --test --test-reporter={reporter}").text
    for needed in (
        "tests 43, pass 30, fail 13",
        "price.test.cjs:6:",
        "doubles 11: 23 !== 22",
        "+   b: 3",
        "probe",
    ):
        assert needed in text
    assert not re.search(r"node:internal|is positive|\x1b", text)


@pytest.mark.parametrize("reporter", ["spec", "tap"])
def test_a_passing_node_run_is_its_counts(write, fold, reporter):
    write("a.test.cjs", 'require("node:test")("fine", () => {});')
    assert fold(f"node --test --test-reporter={reporter}").text == "tests 1, pass 1, fail 0"


def test_a_node_file_that_cannot_load_keeps_its_error(write, fold):
    write("a.test.cjs", 'require("./nowhere");')
    assert "Cannot find module './nowhere'" in fold("node --test").text


def test_a_node_run_that_never_ended_is_left_alone(cases, run):
    unfinished = run("node --test").partition("ℹ tests")[0]
    assert fold_log("node --test", unfinished) is None


@pytest.mark.parametrize("pretty", ["false", "true"])
def test_tsc(write, fold, pretty):
    write("a.ts", "missing();\n" * 60 + "const n: { x: { y: number } } = [{ x: { y: '' } }][0]!;\n")
    text = fold(f"tsc --noEmit --pretty {pretty} a.ts").text
    assert text.count("Cannot find name 'missing'") == 1
    assert re.search(r"also at a.ts[(:]2.* and 29 more", text)
    assert "Type 'string' is not assignable to type 'number'" in text
    assert "61 errors" in text
    assert "\x1b" not in text


def test_two_runners_behind_one_script(cases, write, fold):
    write("run_tests.sh", "python -m unittest; echo between; node --test")
    python, node = fold("sh run_tests.sh").text.split("between")
    assert "failures=12" in python and "11 more like it" in python
    assert "fail 13" in node and "11 more like it" in node


@pytest.mark.parametrize(
    ("command", "name", "needed"),
    [
        ("npx mocha", "mocha", ["30 passing", "price.spec.cjs:6", "23 !== 22", "+   b: 3", "probe 3"]),
        (
            "npm test",
            "jest",
            ["13 failed, 30 passed", "price.test.js:4", "Received: 23", '"b": 3', "probe 3"],
        ),
        (
            "pnpm vitest run",
            "vitest",
            ["13 failed | 30 passed", "test.js:4", "23 to be 22", '"b": 3', "probe 3"],
        ),
        ("cargo test", "cargo", ["1 passed, 13 failed", "lib.rs:9", "left: 23", "`unused`", "probe 3"]),
        (
            "make -k",
            "gcc",
            ["shop.c:3:26: error: too many", "shop.h:1:12: note", "‘missing’", "a.o] Error 1"],
        ),
    ],
)
def test_recorded_logs(command, name, needed):
    output = sample(f"{name}/output.txt")
    folded = fold_log(command, output)
    assert [each for each in needed if each not in folded.text] == []
    assert len(folded.text) < len(output) / 2
    assert "\x1b" not in folded.text
    assert folded.omitted_lines > 0


@pytest.mark.parametrize("name", ["output", "verbose"])
def test_go(name):
    text = fold_log("go test ./...", sample(f"go/{name}.txt")).text
    for needed in ("price_test.go:14: got 1, want 0", "TestDoubles/29", "lists differ", "[1 3]", "probe 3"):
        assert needed in text
    assert "TestPositive" not in text


def test_crlf_and_redraws_change_nothing():
    output = sample("cargo/output.txt")
    redrawn = output.replace("   Compiling", "Building [=>  ] 0/2\r\x1b[K   Compiling").replace("\n", "\r\n")
    assert fold_log("cargo test", redrawn) == fold_log("cargo test", output)
