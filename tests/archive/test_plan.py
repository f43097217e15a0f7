import math
from dataclasses import replace

import pytest

from pi_retype.archive.entries import Entry
from pi_retype.archive.model import Prices, Window
from pi_retype.archive.plan import Moment, plan

CLAUDE = Prices(input=5, output=25, cache_read=0.5, cache_write=6.25, cache_seconds=300)
CHEAP_CACHE = replace(CLAUDE, cache_read=0.125)
WORKING, ASKED = Moment(between_requests=False), Moment(between_requests=True)


def cut(entry, size):
    if size is None:
        return entry
    tokens, cut_bytes = round((size + 60) / 3.5), entry.cut_bytes + entry.text_bytes - size
    return replace(entry, tokens=tokens, text_bytes=size, cut_bytes=cut_bytes, has_more_than_text=False)


class Conversation:
    def __init__(self, turns=0, window=200_000):
        self.window, self.cuts = Window(window), {}
        self.entries = []
        self.archivings = 0
        self.add("user", 50)
        for _ in range(turns):
            self.turn()

    def add(self, kind, tokens, **fields):
        self.entries.append(Entry(f"e{len(self.entries)}", kind, tokens, **fields))
        return self.entries[-1].id

    def say(self, kind, size, **fields):
        return self.add(kind, round(size / 3.5), text_bytes=size, **fields)

    def turn(self, tokens=1000, **fields):
        return [self.add("calls", 100), self.add("result", tokens - 100, **fields)]

    @property
    def live(self):
        return [entry for entry in self.entries if not entry.archived]

    @property
    def tokens(self):
        return sum(entry.tokens for entry in self.live)

    def archive(self, moment=WORKING, prices=CLAUDE, limit=40_000):
        """The ids that went."""
        if not (planned := plan(self.entries, moment, prices, self.window, limit)):
            return set()
        ids = set(planned.ids)
        self.entries = [replace(entry, archived=True) if entry.id in ids else entry for entry in self.entries]
        self.entries = [cut(entry, planned.cuts.get(entry.id)) for entry in self.entries]
        self.cuts |= planned.cuts
        self.add("note", min(1500, self.window.tokens // 45))
        self.archivings += 1
        return ids


def turns_until_archived(moment, prices=CLAUDE, limit=40_000, is_first=False):
    def archives_after(turns):
        talk = Conversation(turns)
        if not is_first:
            talk.add("result", 10, archived=True)
        return talk.archive(moment, prices, limit)

    return next(filter(archives_after, range(200)))


@pytest.mark.parametrize(
    ("moment", "prices", "turns"),
    [
        (WORKING, CLAUDE, 50),
        (ASKED, CLAUDE, 12),
        (ASKED, Prices(), 12),
        (ASKED, replace(CLAUDE, cache_read=0.25), 13),
        (ASKED, CHEAP_CACHE, 18),
        (ASKED, Prices(input=1, output=5), 12),
        (ASKED, replace(CHEAP_CACHE, cache_write=0.4), 17),
        (ASKED, replace(CHEAP_CACHE, cache_write=0), 17),
        (Moment(True, idle_seconds=301), CHEAP_CACHE, 12),
        (Moment(True, idle_seconds=301), replace(CHEAP_CACHE, cache_seconds=3600), 18),
        (Moment(True, idle_seconds=math.inf), replace(CHEAP_CACHE, cache_seconds=None), 12),
        (Moment(True, forced=True), CLAUDE, 10),
        (Moment(False, forced=True), CLAUDE, 11),
    ],
)
def test_the_cheaper_an_archiving_is_the_sooner_it_comes(moment, prices, turns):
    assert turns_until_archived(moment, prices) == turns


@pytest.mark.parametrize(
    ("moment", "prices", "turns"),
    [
        (ASKED, CLAUDE, 32),
        (ASKED, CHEAP_CACHE, 42),
        (ASKED, Prices(input=1, output=5), 12),
        (Moment(True, idle_seconds=301), CLAUDE, 12),
    ],
)
def test_the_first_archiving_waits_while_history_is_cheap(moment, prices, turns):
    assert turns_until_archived(moment, prices, is_first=True) == turns


def test_a_conversation_of_few_turns_is_not_expected_to_repay_an_archiving():
    talk = Conversation()
    talk.add("result", 10, archived=True)
    for _ in range(6):
        talk.turn(5000)
    assert not talk.archive(ASKED)
    assert talk.archive(Moment(True, idle_seconds=301))


def test_archive_tokens_sets_the_limit():
    assert turns_until_archived(WORKING, limit=5000) == 15


def test_whole_turns_go_and_the_rest_stays():
    talk = Conversation()
    going = [*talk.turn(), talk.add("result", 10), talk.add("report", 500)]
    talk.turn()
    talk.add("other", 10)
    talk.add("result", 10, pinned=True)
    talk.add("report", 10, pinned=True)
    talk.add("answer", 200)
    talk.add("user", 20)
    going += talk.turn()
    for _ in range(10):
        talk.turn()
    assert talk.archive(Moment(False, forced=True)) == set(going)


def test_of_a_finished_request_only_the_last_two_calls_stay():
    talk = Conversation(35)
    talk.add("answer", 300)
    talk.archive(ASKED)
    assert [entry.kind for entry in talk.live] == ["user", *["calls", "result"] * 2, "answer", "note"]


def test_results_that_the_model_has_just_fetched_stay_however_large():
    talk = Conversation(5)
    latest = {*talk.turn(30_000), *talk.turn(60_000)}
    assert not talk.archive(Moment(False, forced=True)) & latest
    assert talk.archivings == 1


def test_a_conversation_of_nothing_but_short_messages_is_left_to_pi():
    talk = Conversation(5)
    for _ in range(100):
        talk.add("user", 500)
        talk.add("answer", 500)
        talk.turn(110)
        assert not talk.archive(ASKED)


@pytest.mark.parametrize("turns_per_request", [5, 500])
def test_500_turns_stay_small_with_few_archivings_and_one_note(turns_per_request):
    talk = Conversation()
    skill = talk.turn(3000, pinned=True)
    for number in range(1, 500):
        talk.turn(200 + number * 7919 % 3000, reads=frozenset([f"file{number}"]))
        if is_over := number % turns_per_request == 0:
            talk.add("answer", 150)
            talk.add("user", 50)
        talk.archive(Moment(is_over))
        assert talk.tokens < 56_000
        assert not plan(talk.entries, Moment(is_over), CLAUDE, talk.window, 40_000)
    assert 20 <= talk.archivings <= 50
    assert [entry.kind for entry in talk.live].count("note") == 1
    assert set(skill) < {entry.id for entry in talk.live}


@pytest.mark.parametrize("files", [8, 12, 20])
def test_a_working_set_beyond_the_limit_comes_to_fit_and_the_room_is_given_back(files):
    talk, fetches = Conversation(), 0
    needed = [f"file{number}" for number in range(files)]
    while missing := [name for name in needed if not any(name in entry.reads for entry in talk.live)]:
        talk.turn(7000, reads=frozenset(missing[:1]))
        talk.archive()
        fetches += 1
        assert fetches <= 3 * files
    for _ in range(100):
        talk.turn(3000)
        talk.archive()
    assert talk.tokens < 56_000


def test_recalling_archived_runs_counts_as_fetching_again():
    def archives_after(recalls):
        talk = Conversation()
        for _ in range(10):
            talk.turn(5000)
        assert talk.archive()
        for _ in range(8):
            talk.turn(5000, recalls=recalls)
        return bool(talk.archive())

    assert archives_after(False)
    assert not archives_after(True)


def exchanges(talk, count, message=100, answer=2000, **fields):
    pairs = []
    for _ in range(count):
        asked = talk.say("user", message, **fields)
        talk.turn()
        pairs.append((asked, talk.say("answer", answer)))
    return pairs


def test_old_answers_are_shortened_and_the_last_two_exchanges_are_not():
    talk = Conversation()
    pairs = exchanges(talk, 12, message=5000)
    talk.say("user", 5000)
    talk.archive(Moment(True, forced=True))
    assert talk.cuts == {answer: 300 for _, answer in pairs[:-2]}


def test_long_messages_are_shortened_past_a_quarter_of_the_window_and_the_first_one_last():
    talk = Conversation(window=100_000)
    talk.entries.clear()
    asked = [message for message, _ in exchanges(talk, 12, message=10_000)]
    talk.archive(Moment(True, forced=True))
    assert [id for id in asked if id in talk.cuts] == asked[1:5]

    talk = Conversation(window=32_768)
    talk.entries.clear()
    [(first, _)] = exchanges(talk, 1, message=50_000)
    short = exchanges(talk, 5, message=1000)
    talk.archive(Moment(True, forced=True))
    assert first in talk.cuts and not any(message in talk.cuts for message, _ in short)


def test_old_images_go_and_the_text_beside_them_stays():
    talk = Conversation()
    [(old, _)] = exchanges(talk, 1, message=3000, has_more_than_text=True)
    exchanges(talk, 10)
    recent = exchanges(talk, 2, has_more_than_text=True)
    talk.archive(Moment(True, forced=True))
    assert talk.cuts[old] == 3000 and not any(message in talk.cuts for message, _ in recent)


@pytest.mark.parametrize("window", [32_768, 65_536, 200_000])
def test_1000_turns_never_reach_pis_compaction(window):
    talk = Conversation(window=window)
    for request in range(100):
        talk.say("user", 6000 if request % 3 == 0 else 100)
        for number in range(9):
            talk.archive(Moment(between_requests=number == 0))
            talk.turn(200 + (request * 9 + number) * 7919 % 3500)
            assert talk.tokens + talk.window.prompt <= talk.window.compacts_at
        talk.archive()
        talk.say("answer", 3000)
