"""A stand-in's tokens: what they were for, and which of them were cached."""

import pytest

from bench.paired import counting
from bench.paired.exchanges import Usage
from tests.driver import Request, say


@pytest.fixture(autouse=True)
def one_token_a_character(monkeypatch):
    monkeypatch.setattr(counting, "count_tokens", lambda texts: map(len, texts))


def request(*messages, system="S" * 100, tools=({"function": {"name": "t"}},)):
    listed = [{"role": role, "content": text} for role, text in [("system", system), *messages]]
    return Request({"messages": listed, "tools": tools}, 0)


ASKED, ANSWERED, AGAIN = ("user", "u" * 10), ("assistant", "a" * 5), ("user", "v" * 20)
PROMPT = 100 + len('{"name":"t"}')


def count(*requests):
    return counting.Counter().exchanges([(each, say("a" * 5)) for each in requests])


def test_what_is_sent_again_is_history_and_cached():
    _, second = count(request(ASKED), request(ASKED, ANSWERED, AGAIN))
    assert second.spending == {
        "prompt": Usage(0, PROMPT),
        "history": Usage(5, 10),
        "read": Usage(20),
        "wrote": Usage(output=5),
    }
    assert second.usage == Usage(25, PROMPT + 10, 5) and not second.rewritten


def test_all_after_a_rewritten_message_is_fresh():
    note = ("user", "n" * 7)
    _, second = count(request(ASKED, ANSWERED, AGAIN), request(ASKED, note, AGAIN))
    assert second.rewritten
    assert (second.spending["history"], second.spending["read"]) == (Usage(20, 10), Usage(7))


def test_a_changed_prompt_costs_the_cache_but_hides_nothing_from_the_player():
    _, second = count(request(ASKED), request(ASKED, ANSWERED, AGAIN, system="S" * 60 + "T" * 40))
    assert second.usage == Usage(40 + 35, PROMPT - 40, 5) and not second.rewritten
    assert "TTTT" in second.shown and "uuuu" not in second.shown


def test_a_call_outside_the_conversation_leaves_its_cache_alone():
    _, aside, third = count(request(ASKED), request(AGAIN, tools=()), request(ASKED, ANSWERED))
    assert (aside.usage.cached, third.usage.cached) == (0, PROMPT + 10)
    assert not aside.rewritten and not third.rewritten
