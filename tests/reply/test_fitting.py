"""However large or odd a run's outcome, its reply is within the limit, valid, and honest about its cuts."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from pi_retype.languages import TYPESCRIPT
from pi_retype.reply.fit import Text, fit
from pi_retype.reply.render import render_reply
from pi_retype.runs.call import Call
from pi_retype.runs.run import Failure, Outcome, Run
from pi_retype.tools import Result

CUT = re.compile(
    r'\[(?:cut [^:\n]*|\d+ more cut): (?:Object.entries\()?\(await recall\("a000000"\)\)'
    r"(.*?)(?:\)?\.slice\([\d,]+\))?\]$",
    re.MULTILINE,
)
STEP = re.compile(r'\.(\w+)|\[(\d+|"(?:[^"\\]|\\.)*")\]')

pieces = st.sampled_from(["a", "line\n", "\n", "\r\n", "漢", "😀", "\ud83d", "\0", '"', "\\", " "])
runs_of_text = st.builds(str.__mul__, pieces, st.sampled_from([1, 3, 40, 700]))
texts = st.lists(runs_of_text, max_size=4).map("".join)
keys = st.one_of(st.sampled_from(["a", "b", "log", "text"]), texts)
values = st.recursive(
    st.one_of(texts, st.none(), st.integers()),
    lambda inner: st.one_of(
        st.builds(list.__mul__, st.lists(inner, max_size=4), st.sampled_from([1, 1, 9])),
        st.dictionaries(keys, inner, max_size=5),
    ),
    max_leaves=12,
)


def run_with(outcome, printed=""):
    run = Run("a000000", "code", TYPESCRIPT)
    run.printed.add(printed.encode(errors="surrogatepass"))
    run.finish(outcome)
    return run


def marked(value, marks):
    """`value`, with each string ending in a mark of its own."""
    if isinstance(value, list):
        return [marked(item, marks) for item in value]
    if isinstance(value, dict):
        return {key: marked(item, marks) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    marks.append(f"<{len(marks)}>")
    return value[: len(value) // 2] + marks[-1] + value[len(value) // 2 :]


def follow(record, path):
    assert not STEP.sub("", path)
    for name, key in STEP.findall(path):
        record = record[name or json.loads(key)]
    return record


@settings(max_examples=200)
@given(values, texts, st.lists(texts, max_size=2), texts, st.integers(1, 20_000))
def test_a_reply_is_valid_text_within_its_limit(value, printed, messages, output, limit):
    failures = tuple(Failure(message, 1) for message in messages)
    run = run_with(Outcome("failed" if failures else "succeeded", True, value, failures), printed)
    run.calls.append(Call(0, "bash", {"command": output}, status="ok", result=Result(output, exit_code=1)))
    run.note(printed)
    run.is_job = True
    text = render_reply(run, limit).text
    assert len(text.encode()) <= limit
    assert "\0" not in text


@settings(max_examples=400)
@given(values, texts, st.integers(256, 6000))
def test_all_that_is_not_shown_is_behind_a_cut(value, printed, limit):
    marks = []
    record = {"value": marked(value, marks), "logs": marked(printed, marks)}
    text = render_reply(run_with(Outcome("succeeded", True, record["value"]), record["logs"]), limit).text
    assert text.count("recall(") == len(CUT.findall(text))
    reachable = text + "".join(json.dumps(follow(record, path)) for path in CUT.findall(text))
    assert set(marks) <= set(re.findall(r"<\d+>", reachable))


@given(st.lists(st.text("ab 漢", max_size=30), min_size=60, max_size=90), st.booleans())
def test_a_cut_takes_whole_lines_and_numbers_them(lines, ends_matter):
    lines = [f"{number} {line}" for number, line in enumerate(lines)]
    shown = fit(Text("\n".join(lines * 3), ends_matter=ends_matter), 600).split("\n")
    [(at, notice)] = [(at, line) for at, line in enumerate(shown) if line.startswith("[cut")]
    first, last = map(int, re.findall(r"\d+", notice)[:2])
    assert shown[:at] == (lines * 3)[: first - 1]
    assert shown[at + 1 :] == (lines * 3)[last:]


def test_a_long_list_keeps_its_start_and_counts_the_rest():
    run = run_with(Outcome("succeeded", True, [f"item {n}" for n in range(5000)]))
    shown = render_reply(run, 112).text
    assert (
        shown
        == "".join(f"item {n}\n" for n in range(7))
        + '[4993 more cut: (await recall("a000000")).value.slice(7)]'
    )


def test_without_a_record_a_cut_promises_no_recall():
    run = run_with(Outcome("succeeded", True, "x" * 5000))
    assert render_reply(run, 500, recallable=False).text.split("\n")[1] == "[cut 4.4 KiB]"


def test_a_huge_log_is_folded_and_the_reply_says_so():
    log = "test a ... ok\n" * 100_000 + "\ntest result: ok. 100000 passed; 0 failed; 0 ignored\n"
    run = run_with(Outcome("succeeded", True, log))
    run.calls.append(Call(0, "bash", {"command": "cargo test"}, status="ok", result=Result(log, exit_code=0)))
    *_, counts, source = render_reply(run, 1000).text.split("\n")
    assert "100000 passed" in counts
    assert source == '[99998 lines left out: (await recall("a000000")).calls[0].text]'
