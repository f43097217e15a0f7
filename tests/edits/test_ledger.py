"""Diffs, anchors and the ledger's entries, on any text."""

import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from pi_retype.edits.anchors import anchored
from pi_retype.runs.change import Change, lines_with_ends
from pi_retype.runs.ledger import Ledger
from pi_retype.tools.editing import edited

LINES = st.lists(st.sampled_from(["a", "a ", "b", "", "‘c’", "'c'", "\x0c"]), max_size=14)
TEXTS = st.builds(
    lambda bom, lines, end: bom + end.join(lines),
    st.sampled_from(["", "", "\ufeff"]),
    LINES,
    st.sampled_from(["\n", "\n", "\r\n"]),
)


def test_a_diff_is_numbered_as_pi_numbers_it():
    before = "".join(f"line {n}\n" for n in range(1, 21))
    change = Change("a", before, before.replace("line 2\n", "").replace("line 20", "end"))
    assert change.diff.split("\n") == [
        "  1 line 1",
        "- 2 line 2",
        *(f"  {n} line {n}" for n in range(3, 6)),
        "    ...",
        *(f" {n} line {n}" for n in range(17, 20)),
        "-20 line 20",
        "+19 end",
    ]
    assert change.counts == (1, 2)
    assert Change("a", None, "x\n").unified == "--- /dev/null\n+++ a\n@@ -1 +1 @@\n+x\n"


@given(TEXTS, TEXTS)
def test_a_diff_leads_from_the_old_lines_to_the_new(before, after):
    lines = [line.rstrip("\r\n") for line in lines_with_ends(before)]
    rows = [
        (row[0], *row[1:].lstrip(" ").split(" ", 1))
        for row in Change("a", before, after).diff.split("\n")
        if row
    ]
    for sign, number, *text in reversed(rows):
        if sign == "-":
            assert [lines.pop(int(number) - 1)] == text
    for sign, number, *text in rows:
        if sign == "+":
            lines.insert(int(number) - 1, text[0])
    assert lines == [line.rstrip("\r\n") for line in lines_with_ends(after)]


@given(TEXTS, TEXTS)
def test_an_anchored_edit_makes_exactly_the_change(before, after):
    if before != after and (pieces := anchored(Change("a", before, after))):
        assert edited(before, pieces, "a")[0] == after


@given(st.lists(st.tuples(st.sampled_from("ab"), st.none() | TEXTS, st.none() | TEXTS, st.booleans())))
def test_the_entries_give_the_ledger_back(writes):
    ledger, lines = Ledger(), []
    ledger.store = lambda entry: lines.append(json.dumps(entry))
    for path, before, after, ends in writes:
        for step in ("begun", "done")[: 1 + ends]:
            ledger.enter(step, Change(path, before, after))
    read = Ledger.from_entries(map(json.loads, lines))
    assert (read.done, read.unsettled) == (ledger.done, ledger.unsettled)


@given(st.lists(st.binary(max_size=12) | st.sampled_from([b"\0\xc3\xa9", b"\0\xc3", b"\0\xa9"]), min_size=2))
def test_the_entries_keep_any_bytes_and_the_model_gets_none_of_them(contents):
    ledger, lines = Ledger(), []
    ledger.store = lambda entry: lines.append(json.dumps(entry))
    for before, after in pairwise(content.decode(errors="surrogateescape") for content in contents):
        ledger.enter("done", Change("a", before, after, private=True, modes=(0o100644, 0o100755)))
    read = Ledger.from_entries(map(json.loads, lines))
    [change] = read.net
    assert [text.encode(errors="surrogateescape") for text in (change.before, change.after)] == [
        contents[0],
        contents[-1],
    ]
    assert change.modes == (0o100644, 0o100755)
    assert [each.unified for each in read.done] == ["--- a\n+++ a\n"]


def test_small_edits_of_a_large_file_take_little_room():
    ledger, lines, text = Ledger(), [], "x" * 100_000
    ledger.store = lambda entry: lines.append(json.dumps(entry))
    for number in range(100):
        before, text = text, f"{text[:500]}{number}{text[500:]}"
        ledger.enter("begun", Change("a", before, text))
        ledger.enter("done", Change("a", before, text))
    assert sum(map(len, lines)) < 130_000
