"""A run's view goes into the session, so it stays small whatever the run did."""

import json

import pytest

from pi_retype.hosts.pi.view import view_of_calls, view_of_changes
from pi_retype.runs.call import Call
from pi_retype.runs.change import Change
from pi_retype.tools import Result

LINES = "".join(f"line {number}\n" for number in range(20_000))


def calls(name, count=1, start=0, arguments=None, **fields):
    fields = {"status": "ok", "result": Result(""), **fields}
    return [Call(start + n, name, arguments or {"path": "f"}, **fields) for n in range(count)]


@pytest.mark.parametrize(
    "many",
    [
        calls("write", 500, arguments={"path": "f", "content": LINES}),
        calls("bash", 500, result=Result(LINES)),
        calls("read", 500, status="error", result=None, error=LINES),
    ],
)
def test_it_is_bounded_and_still_counts_all(many):
    view = view_of_calls(many)
    assert len(json.dumps(view)) < 100_000
    assert view["callCount"] == 500


def test_a_cut_says_what_is_missing():
    [bash] = view_of_calls(calls("bash", result=Result(LINES)))["calls"]
    assert bash["output"].startswith("…\nline 19")
    assert bash["output"].endswith("line 19999")


def test_a_running_call_is_not_crowded_out_by_many_failures():
    failures = calls("bash", 300, result=Result("", exit_code=1))
    view = view_of_calls(failures + calls("edit", start=300, status="running") + calls("ls", 300, 301))
    assert [call["name"] for call in view["calls"] if not call.get("folded")] == ["bash"] * 7 + ["edit"]
    assert view["failedCount"] == 300


def test_a_diff_is_numbered_as_pi_numbers_its_own():
    before = "".join(f"line {n}\n" for n in range(1, 21))
    change = Change("a", before, before.replace("line 2\n", "").replace("line 20", "end"))
    [file] = view_of_changes([change])["changes"]["files"]
    assert file["diff"].splitlines() == [
        "  1 line 1",
        "- 2 line 2",
        *(f"  {n} line {n}" for n in range(3, 6)),
        "    ...",
        *(f" {n} line {n}" for n in range(17, 20)),
        "-20 line 20",
        "+19 end",
    ]


def test_changes_are_bounded_and_still_counted():
    text = ("x" * 500 + "\n") * 100
    view = view_of_changes([Change(f"f{n}", None, text) for n in range(600)])["changes"]
    assert len(json.dumps(view)) < 600_000
    assert (view["fileCount"], view["added"], len(view["files"])) == (600, 60_000, 500)
    assert all(len(file.get("diff", "").splitlines()) + file["cutLines"] == 100 for file in view["files"])


def test_a_command_that_changes_very_much_gets_its_first_diffs_and_no_wrong_totals():
    changes = [Change(str(number), LINES, LINES + "more\n", private=True) for number in range(30)]
    view = view_of_changes(changes)["changes"]
    assert view["files"][0]["diff"].endswith("more") and view["files"][-1]["diff"].startswith("too much")
    assert (view["fileCount"], view["added"]) == (30, 0)
