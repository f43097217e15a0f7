import json

import pytest
from typer.testing import CliRunner

from bench.replay import BadSession
from bench.replay.__main__ import app
from bench.replay.comparison import ARCHIVE, AS_IT_WAS, COMPACTING, compare
from bench.replay.session import load

PROMPT = 1000


def text_of(tokens, start=""):
    return start + "." * (int(tokens * 3.5) - len(start))


class Written:
    """A session of plain Pi, billed as a provider with a perfect cache would bill it."""

    def __init__(self, reads=0, model="claude-x"):
        self.entries = [{"type": "session", "version": 3, "id": "s", "cwd": "/shop"}]
        self.model, self.seconds, self.tokens, self.cached = model, 1e9, PROMPT, 0
        self.user()
        self.reads(reads)

    def add(self, type, **fields):
        parent = self.entries[-1]["id"] if self.entries[1:] else None
        self.entries.append({"type": type, "id": f"e{len(self.entries)}", "parentId": parent, **fields})
        return self.entries[-1]["id"]

    def user(self):
        self.tokens += 100
        return self.add("message", message={"role": "user", "content": text_of(100)})

    def respond(self, blocks=None, hidden=0, **fields):
        self.seconds += 10
        usage = {"cacheRead": self.cached, "cacheWrite": self.tokens - self.cached, "output": 100 + hidden}
        self.cached, self.tokens = self.tokens, self.tokens + 100 + hidden
        content = [{"type": "thinking", "thinking": ""}] * bool(hidden)
        content += blocks or [{"type": "text", "text": text_of(100)}]
        message = {"role": "assistant", "content": content, "usage": usage, "model": self.model}
        return self.add("message", message={**message, "timestamp": self.seconds * 1000, **fields})

    def call(self, name, arguments, result="", tokens=2000):
        padding = text_of(100)[len(json.dumps([{**arguments, "pad": ""}])) :]
        call = {"type": "toolCall", "id": "c", "name": name, "arguments": {**arguments, "pad": padding}}
        self.respond([call])
        self.tokens += tokens
        content = [{"type": "text", "text": text_of(tokens, result + "\n")}]
        return self.add("message", message={"role": "toolResult", "toolCallId": "c", "content": content})

    def reads(self, count):
        for _ in range(count):
            self.call("read", {"path": f"{len(self.entries)}"})

    def save(self, file):
        file.write_text("".join(json.dumps(entry) + "\n" for entry in self.entries))
        return file


@pytest.fixture
def replayed(tmp_path):
    def replay(session, compact_too=False):
        file = session.save(tmp_path / "s.jsonl") if isinstance(session, Written) else session
        return compare(load(file), 40_000, 0.1, compact_too)

    return replay


def test_a_short_session_costs_what_was_billed_in_every_arm(replayed):
    comparison = replayed(Written(reads=3))
    assert comparison.billed == 5300 * 1.25 + (1100 + 3200) * 0.1 + 300 * 5
    for outcome in comparison.unwarmed.values():
        assert (outcome.cost, outcome.sizes) == (comparison.billed, [1100, 3200, 5300])


def test_a_long_session_stays_small_and_the_control_pays_for_its_summaries(replayed):
    comparison = replayed(Written(reads=80))
    was, archive, control = (comparison.unwarmed[arm] for arm in (AS_IT_WAS, ARCHIVE, COMPACTING))
    assert was.cost == pytest.approx(comparison.billed)
    assert max(archive.sizes) < 52_000 < max(control.sizes) <= 60_000 < max(was.sizes)
    assert (archive.rewrites, archive.turns) == (3, 80)
    assert (control.rewrites, control.turns) == (3, 83)
    assert archive.cost < control.cost < was.cost


@pytest.mark.parametrize(
    ("path", "tool", "arguments", "is_charged"),
    [
        ("a", "edit", {"path": "a", "edits": [{"oldText": "total = price * 2", "newText": ""}]}, True),
        ("a", "bash", {"command": "pytest -k test_discount"}, True),
        ("a", "bash", {"command": "pytest -k test_never_seen"}, False),
        ("AGENTS.md", "bash", {"command": "pytest -k test_discount"}, False),
    ],
)
def test_using_what_was_archived_costs_a_turn_and_the_tokens(replayed, path, tool, arguments, is_charged):
    session = Written()
    session.call("read", {"path": path}, "def test_discount():\n  total = price * 2", tokens=3000)
    session.reads(30)
    session.call(tool, arguments)
    archive = replayed(session).unwarmed[ARCHIVE]
    assert archive.turns == 32 + is_charged
    assert archive.sizes[-1] - archive.sizes[-2] == 2100 + 3100 * is_charged


@pytest.mark.parametrize(
    ("model", "pause", "unwarmed", "warmed"),
    [
        ("claude-x", 400, 1.15, 0.1),
        ("claude-x", 4000, 1.15, 1.75),
        ("gpt", 400, 0, 0),
        ("gpt", 700, 0.9, 0.9),
    ],
)
def test_a_pause_costs_the_cache_unless_pi_keeps_it_warm(replayed, model, pause, unwarmed, warmed):
    def costs(seconds):
        session = Written(reads=2, model=model)
        session.seconds += seconds
        session.respond()
        comparison = replayed(session)
        return comparison.unwarmed[ARCHIVE].cost, comparison.warmed[ARCHIVE].cost

    extra = [(paused - prompt) / 3200 for paused, prompt in zip(costs(pause), costs(0), strict=True)]
    assert extra == pytest.approx([unwarmed, warmed])


def test_a_cache_miss_in_the_bill_befalls_every_arm(replayed):
    session = Written(reads=2)
    session.cached = 0
    session.respond()
    comparison = replayed(session)
    assert {outcome.cost for outcome in comparison.warmed.values()} == {comparison.billed}


def test_hidden_reasoning_counts_and_an_archiving_drops_that_of_earlier_answers(replayed):
    session = Written()
    session.respond(hidden=20_000)
    session.user()
    session.reads(22)
    sizes = replayed(session).unwarmed[ARCHIVE].sizes
    assert sizes[1] == 21_300
    assert min(sizes[2:]) < 12_000


def test_pi_can_compact_beside_the_archive(replayed):
    session = Written(model="gpt")
    for _ in range(40):
        session.call("ask_user", {})
    assert max(replayed(session).unwarmed[ARCHIVE].sizes) > 80_000
    assert max(replayed(session, compact_too=True).unwarmed[ARCHIVE].sizes) <= 60_000


@pytest.mark.parametrize(("name", "is_charged"), [("first_option", False), ("second_option", True)])
def test_using_what_was_cut_from_an_answer_costs_a_turn_and_the_answer(replayed, name, is_charged):
    session = Written()
    session.respond([{"type": "text", "text": "Try first_option.\n" + "or\n" * 200 + "second_option"}])
    for _ in range(3):
        session.user()
        session.respond()
    session.user()
    session.reads(30)
    session.call("bash", {"command": name})
    assert replayed(session).unwarmed[ARCHIVE].turns == 35 + is_charged


def compacted():
    session = Written(reads=3)
    kept = session.user()
    session.add("compaction", summary=text_of(500), firstKeptEntryId=kept)
    session.respond()
    return session


def test_a_recorded_compaction_holds_only_for_the_session_as_it_was(replayed):
    outcomes = replayed(compacted()).unwarmed
    assert (outcomes[AS_IT_WAS].sizes[-1], outcomes[ARCHIVE].sizes[-1]) == (1600, 7500)


def test_the_first_format_has_no_ids(replayed):
    old = compacted()
    old.entries[-2]["firstKeptEntryIndex"] = 8
    for entry in old.entries:
        for key in ("id", "parentId", "firstKeptEntryId", "version"):
            entry.pop(key, None)
    assert replayed(old) == replayed(compacted())


def test_a_session_that_ran_with_the_archive_says_so(tmp_path, replayed):
    session = Written(reads=2)
    session.add("custom", customType="retype-archive", data={"event": "archived"})
    session.add("context_edit", targetId="e2", replacement=None)
    session.add("context_edit", targetId="e3", replacement=None)
    session.add("context_edit", targetId="e5", replacement={"content": text_of(2200)})
    session.respond()
    assert replayed(session).unwarmed[AS_IT_WAS].sizes[-1] == 3400
    assert "it ran with the archive" in load(session.save(tmp_path / "s.jsonl")).remarks[0]


def test_only_the_current_branch_is_replayed(tmp_path, replayed):
    session = Written(reads=3)
    session.respond()
    session.entries[-1]["parentId"] = "e3"
    session.entries[-1]["message"]["usage"] = None
    assert replayed(session).unwarmed[AS_IT_WAS].sizes == [1100, 3200]
    assert load(session.save(tmp_path / "s.jsonl")).remarks == ["entries of other branches left out: 4"]


def test_a_failed_response_is_not_sent_again(replayed):
    session = Written()
    session.respond(stopReason="error", usage={})
    session.tokens = 1100
    session.respond(stopReason="aborted")
    session.tokens = 1100
    session.respond()
    assert replayed(session).unwarmed[AS_IT_WAS].sizes == [1100, 1100]


@pytest.mark.parametrize(
    ("saved", "unreadable"),
    [
        (lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), 0),
        (lambda text: text.replace("\n", "", 3), 0),
        (lambda text: text + '{"type": "message", "mess', 1),
        (lambda text: text.replace("\n", '\n[1]\n\0\0\n{"type": "label"\n', 1), 3),
        (lambda text: text + '{"type": "message", "message": {"role": "assistant", "content": [7]}}', 1),
    ],
)
def test_a_file_as_it_is_really_saved_gives_the_same(tmp_path, replayed, saved, unreadable):
    file = compacted().save(tmp_path / "s.jsonl")
    clean = replayed(file)
    file.write_bytes(saved(file.read_text()).encode())
    assert replayed(file) == clean
    assert load(file).remarks == [f"unreadable lines left out: {unreadable}"] * bool(unreadable)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (None, "Cannot read"),
        (b"", "is not a Pi session"),
        (b"\x89PNG\xff", "is not a Pi session"),
        (b'{"type": "user"}', "is not a Pi session"),
        (b'{"type": "session"}', "has no response of a model"),
    ],
)
def test_what_is_no_session_is_refused(tmp_path, content, error):
    file = tmp_path / "s.jsonl"
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(BadSession, match=error):
        load(file)


def test_the_command_prints_a_table_and_draws_a_chart(tmp_path):
    folder = tmp_path / "my sessions"
    folder.mkdir()
    Written(reads=3).save(folder / "$a|b$.jsonl")
    (folder / "notes.jsonl").write_text("{}")
    apart, chart = Written(reads=60).save(tmp_path / "long.jsonl"), tmp_path / "out/chart.png"
    result = CliRunner().invoke(app, [str(folder), "--held-out", str(apart), "--chart", str(chart)])
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in result.stdout.splitlines()[2:7]]
    assert [row[0] for row in rows] == ["?a?b?", "Tuning", "long", "Held out", "All"]
    assert rows[0][1:] == ["3", *["1.00 / 1.00"] * 4, "1.00"]
    assert float(rows[2][2].split("/")[0]) < 0.5
    assert "Skipped" in result.stderr
    assert chart.read_bytes().startswith(b"\x89PNG")
