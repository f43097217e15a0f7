import pytest

from pi_retype.archive.meter import Billed, savings
from pi_retype.archive.model import Prices, Window
from pi_retype.hosts.pi.archiving.setup import Setup

PRICES = Prices(input=1, output=5, cache_read=0.1)


def billed(sent, cached, added=1000, window=200_000, prices=PRICES, idle=0, **fields):
    return Billed(sent, cached, 100, prices, Window(window), idle, added, **fields)


def archived(**fields):
    """50,000 tokens would have been sent, and 10,000 are."""
    return [billed(48_000, 0), billed(49_000, 48_000), billed(10_000, 0, follows_archiving=True, **fields)]


def test_an_archiving_first_costs_the_cache_and_then_pays():
    assert savings(archived()) == pytest.approx((40_000, 4900 + 1000 - 10_000))
    assert savings([*archived(), billed(11_000, 10_000)]) == pytest.approx((80_000, -4100 + 4000))


def test_a_cache_that_was_cold_anyway_is_no_loss():
    assert savings(archived(idle=700)) == pytest.approx((40_000, 40_000))


def test_a_turn_that_fetches_again_counts_against_it():
    tokens, money = savings([*archived(), billed(13_000, 10_000, added=3000, refetched=1)])
    assert (tokens, money) == pytest.approx((40_000 - 13_100, -4100 - 1000 - 3000 - 500))


def test_no_more_is_counted_than_the_window_holds():
    assert savings(archived(window=32_768))[0] < 32_768 - 10_000


def test_without_prices_there_are_only_tokens():
    requests = [
        billed(49_000, 0, prices=Prices()),
        billed(10_000, 0, prices=Prices(), follows_archiving=True),
    ]
    assert savings(requests) == (40_000, 0)


@pytest.mark.parametrize(
    ("is_long", "sent", "expected"),
    [(False, 1000, (3, 3.75, 300)), (True, 1000, (3, 6, 3600)), (False, 250_000, (6, 7.5, 300))],
)
def test_prices_and_lifetimes_are_pis(is_long, sent, expected):
    tier = {"inputTokensAbove": 200_000, "input": 6, "cacheWrite": 7.5}
    cost = {"input": 3, "cacheWrite": 3.75, "tiers": [tier]}
    models = {"a/b": {"name": "Claude", "cost": cost, "promptCache": {"short": 300, "long": 3600}}}
    prices = Setup("a/b", models, {}, is_long, "").prices("a/b", sent, {})
    assert (prices.input * 1e6, prices.miss * 1e6, prices.cache_seconds) == pytest.approx(expected)
