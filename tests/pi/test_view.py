"""A run's view goes into the session, so it stays small whatever the run did."""

import json

import pytest

from pi_retype.hosts.pi.view import view_of_calls
from pi_retype.runs.call import Call
from pi_retype.toolboxes import Result

LINES = "".join(f"line {number}\n" for number in range(20_000))


def calls(name, count=1, start=0, arguments=None, **fields):
    fields = {"status": "ok", "result": Result(""), **fields}
    return [Call(start + n, name, arguments or {"path": "f"}, **fields) for n in range(count)]


@pytest.mark.parametrize(
    "many",
    [
        calls("write", 500, arguments={"path": "f", "content": LINES}),
        calls("edit", 500, result=Result("", diff="+1 " + "x" * 100_000)),
        calls("bash", 500, result=Result(LINES)),
        calls("read", 500, status="error", result=None, error=LINES),
    ],
)
def test_it_is_bounded_and_still_counts_all(many):
    view = view_of_calls(many)
    assert len(json.dumps(view)) < 100_000
    assert view["callCount"] == 500


def test_a_cut_says_what_is_missing():
    written = calls("write", arguments={"path": "f", "content": LINES})
    write, bash = view_of_calls(written + calls("bash", start=1, result=Result(LINES)))["calls"]
    assert len(write["diff"].split("\n")) + write["cutLines"] == write["added"] == 20_000
    assert bash["output"].startswith("…\nline 19")
    assert bash["output"].endswith("line 19999")


def test_one_change_is_not_crowded_out_by_many_failures():
    failures = calls("bash", 300, result=Result("", exit_code=1))
    view = view_of_calls(
        failures + calls("edit", start=300, result=Result("", diff="+1 a")) + calls("ls", 300, 301)
    )
    assert [call["name"] for call in view["calls"] if not call.get("folded")] == ["bash"] * 7 + ["edit"]
    assert view["failedCount"] == 300
