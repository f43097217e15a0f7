"""What the archive has saved: the requests as they were billed, against the same requests without it."""

from collections.abc import Iterable
from dataclasses import dataclass

from pi_retype.archive.model import Prices, Window

_SUMMARY_TOKENS = 2_000


@dataclass(frozen=True)
class Billed:
    """One request. `sent`, `cached` and `output` are the provider's counts."""

    sent: int
    cached: int
    output: int
    prices: Prices
    window: Window
    idle_seconds: float
    added: float
    """The estimated tokens of the messages since the request before it."""
    refetched: float = 0
    """How much of the turn before it, from 0 to 1, only fetched again what the archive had taken."""
    follows_archiving: bool = False
    follows_compaction: bool = False


def savings(requests: Iterable[Billed]) -> tuple[int, float]:
    """Tokens and money. Either is negative while the archive has cost more than it has saved."""
    tokens = money = 0.0
    absent = 0.0  # how much larger the request would be without the archive
    previous: Billed | None = None
    has_cache = False
    for request in requests:
        cached = float(request.cached)
        if previous is None or request.follows_compaction:
            absent = 0
        elif request.follows_archiving:
            if has_cache and not request.prices.is_cold_after(request.idle_seconds):
                cached = previous.sent + absent
            absent += previous.sent + request.added - request.sent
        elif request.cached >= previous.sent / 2:
            cached += absent
        absent -= request.refetched * request.added

        window = request.window
        if absent > 0 and request.sent + absent > window.compacts_at:
            # Plain Pi would have compacted and lost its cache. Its summary's price is not counted as saved.
            compacted = window.prompt + min(window.budget, window.keep_recent + _SUMMARY_TOKENS)
            absent, cached = compacted - request.sent, min(cached, window.prompt)
        plain, prices = request.sent + absent, request.prices
        # Without the archive, a turn that fetches again would not have been taken.
        needed, wasted_output = (
            1 - request.refetched,
            request.refetched * (previous.output if previous else 0),
        )
        tokens += needed * plain - request.sent - wasted_output
        money += needed * _cost(plain, min(cached, plain), prices) - wasted_output * prices.output
        money -= _cost(request.sent, request.cached, prices)
        previous, has_cache = request, has_cache or request.cached > 0
    return round(tokens), money


def _cost(sent: float, cached: float, prices: Prices) -> float:
    return cached * prices.hit + (sent - cached) * prices.miss
