import re

import pytest

from pi_retype.reply.logs import fold_log


@pytest.fixture(autouse=True)
def shop(write):
    write(
        "shop.py",
        """
        def price(n):
            return n * 2 + 1

        def stock(item):
            shelves = {"pear": 1}
            return shelves[item]
        """,
    )
    write(
        "test_shop.py",
        """
        import pytest
        from shop import price, stock

        @pytest.mark.parametrize("n", range(12))
        def test_price(n):
            for attempt in range(25):
                print("DEBUG pool", attempt)
            assert price(n) == n * 2

        @pytest.mark.parametrize("n", range(40))
        def test_fine(n):
            print("row", n)

        class TestShelf:
            def test_stock(self):
                print("probe", 7)
                stock("fig")

        def test_basket():
            assert {"a": 1, "b": 2} == {"a": 1, "b": 3}
        """,
    )


@pytest.mark.parametrize(
    "command",
    [
        "pytest --color=yes",
        "python -m pytest -q",
        "pytest -v",
        "pytest -vv --tb=short",
        "CI=true pytest",
        "pytest --tb=line",
        "pytest --tb=native",
        "pytest -p xdist.plugin -n 2 -v",
        "pytest > all.log; cat all.log",
    ],
)
def test_a_noisy_log_becomes_its_counts_and_distinct_failures(run, command):
    output = run(command)
    folded = fold_log(command, output)
    assert re.search(r"14 failed, 40 passed in \S+$", folded.text)
    assert "11 more like it" in folded.text
    assert all(f"test_price[{n}]" in folded.text for n in range(12))
    for needed in (
        "KeyError: 'fig'",
        "test_shop.py::TestShelf::test_stock",
        "probe 7",
        "{'b': 2} != {'b': 3}",
    ):
        assert needed in folded.text
    assert re.search(r'\bshop.py(:|", line )6', folded.text)
    assert "\x1b" not in folded.text
    assert len(folded.text) < len(output) / 3
    assert folded.omitted_lines > 250


def test_one_short_failure_loses_only_boilerplate(fold):
    folded = fold("pytest -x -k basket")
    assert folded.text.split("\n")[:-1] == [
        "FAIL test_shop.py::test_basket",
        "    def test_basket():",
        '>       assert {"a": 1, "b": 2} == {"a": 1, "b": 3}',
        "E       AssertionError: assert {'a': 1, 'b': 2} == {'a': 1, 'b': 3}",
        "E         Omitting 1 identical items, use -vv to show",
        "E         Differing items:",
        "E         {'b': 2} != {'b': 3}",
        "test_shop.py:20: AssertionError",
        "stopping after 1 failures",
    ]
    assert folded.omitted_lines == 0


def test_few_failures_keep_the_source_of_the_innermost_frame(fold):
    assert '        shelves = {"pear": 1}\n>       return shelves[item]' in fold("pytest").text


def test_many_distinct_failures_each_keep_their_assertion_and_place(write, fold):
    write("test_many.py", "".join(f"def test_{n}():\n    assert len('ab') == {n + 3}\n" for n in range(20)))
    text = fold("pytest test_many.py").text
    for n in range(20):
        assert f"test_{n}\n  test_many.py:{2 * n + 2} assert len('ab') == {n + 3}\n" in text


def test_a_passing_run_is_its_counts(fold):
    assert re.fullmatch(r"40 passed, 14 deselected in \S+", fold("pytest -k fine").text)


def test_a_few_chosen_tests_keep_their_names(fold):
    assert "test_shop.py::test_fine[39] PASSED\n" in fold("pytest -v -k 'fine and 39'").text


def test_prints_that_were_asked_for_all_stay(fold):
    text = fold("pytest -s -k fine").text
    assert all(f"row {n}\n" in text for n in range(40))


@pytest.mark.parametrize("quiet", ["", "-q"])
def test_a_listing_stays_whole(fold, run, quiet):
    command = f"pytest --collect-only {quiet}"
    output = run(command)
    folded = fold_log(command, output)
    assert all(f"test_fine[{n}]" in (folded.text if folded else output) for n in range(40))


def test_a_collection_error_keeps_its_cause(write, fold):
    write("test_broken.py", "import nowhere\n")
    text = fold("pytest").text
    assert "FAIL test_broken.py (collecting)" in text
    assert "test_broken.py:1: in <module>\n    import nowhere\nE   ModuleNotFoundError" in text


def test_a_crash_keeps_the_progress_so_far_and_the_dump(write, fold):
    write("test_zero.py", "import os\ndef test_dies():\n    os.abort()\n")
    text = fold("ulimit -c 0; pytest").text
    assert "test_shop.py FFFFFFFFFFFF." in text
    assert "Fatal Python error: Aborted" in text
    assert "line 3 in test_dies" in text


def test_a_plugins_table_stays_whole(write, fold):
    write(
        "conftest.py",
        """
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.write_sep("=", "tests coverage")
            for n in range(50):
                terminalreporter.write_line(f"module{n}.py   10   2   80%")
        """,
    )
    assert fold("pytest").text.count("80%") == 50


def test_a_log_cut_by_tail_still_names_every_failure(fold):
    text = fold("pytest 2>&1 | tail -30").text
    assert all(f"test_price[{n}]" in text for n in range(12))
    assert "{'b': 2} != {'b': 3}" in text


@pytest.mark.parametrize("quiet", ["", "-q", "-qq"])
def test_other_commands_come_through_untouched(run, fold, quiet):
    other = run("cat shop.py; seq 100")
    text = fold(f"cat shop.py; seq 100; pytest {quiet}; cat shop.py; seq 100").text
    assert text.startswith(other)
    assert f"{text}\n".endswith(other)
    assert "11 more like it" in text


def test_two_runs_are_not_mixed(fold):
    first, second = fold("pytest -q -k price; echo AFTER; pytest -q").text.split("AFTER")
    assert "11 more like it" in first and "12 failed" in first
    assert "11 more like it" in second and "14 failed" in second


def test_among_many_failures_the_odd_ones_still_say_where_and_why(write, fold):
    write(
        "test_odd.py",
        '''
        def test_fixture(nowhere):
            """
            >>> 1 + 1
            3
            """

        def test_chain():
            try:
                int("x")
            except ValueError as error:
                raise RuntimeError("bad") from error
        ''',
    )
    text = fold("pytest --doctest-modules").text
    assert "test_odd.py, line 1" in text and "fixture 'nowhere' not found" in text
    assert "RuntimeError: bad\n  after ValueError: invalid literal" in text
    assert text.count("test_odd.test_fixture") == 1 and "Expected:" in text
