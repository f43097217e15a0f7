"""What requests cost, in fresh input tokens, and how long the provider's cache lasts."""

import math
from dataclasses import dataclass

from bench.paired.exchanges import CACHED_PRICE, OUTPUT_PRICE
from bench.replay.session import Request
from pi_retype.archive.model import Prices

_WRITE_PRICE = 1.25
_CLAUDE_CACHE_SECONDS = 300
_OTHER_CACHE_SECONDS = 600
_WARM_EVERY_SECONDS = 270
_WARM_FOR_SECONDS = 1800


@dataclass(frozen=True)
class Tariff:
    cached_price: float = CACHED_PRICE
    warming: bool = False

    def prices(self, request: Request) -> Prices:
        """Pi knows the lifetime of Claude's cache, and only Claude is billed for writing to it."""
        if request.is_claude:
            return Prices(1, OUTPUT_PRICE, self.cached_price, _WRITE_PRICE, _CLAUDE_CACHE_SECONDS)
        return Prices(1, OUTPUT_PRICE, self.cached_price)

    def billed(self, request: Request) -> float:
        cache = self.cached_price * request.cached + _WRITE_PRICE * request.written
        return request.fresh + cache + OUTPUT_PRICE * request.output


class Meter:
    def __init__(self, tariff: Tariff) -> None:
        self._tariff = tariff
        self._model = ""
        self._cache_used = -math.inf
        self._is_cold = True
        self.prices = Prices()
        self.idle_seconds = math.inf
        self.tokens = self.cost = 0.0
        self.sizes: list[float] = []
        """Of each request but those for a summary."""
        self.summaries = 0

    def wait_for(self, request: Request, missed_cache: bool) -> None:
        """Lets the time pass until a request, and pays for keeping the cache warm meanwhile."""
        idle = max(0, request.seconds - self._cache_used)
        # A miss that the pause does not explain, such as after a change of thinking level, befalls every arm.
        is_lost = missed_cache and idle <= self._lifetime
        if self._tariff.warming and self.prices.cache_seconds:
            warmings = min(idle, _WARM_FOR_SECONDS) // _WARM_EVERY_SECONDS
            self.cost += warmings * self.sizes[-1] * self.prices.cache_read
            idle -= warmings * _WARM_EVERY_SECONDS
        self.idle_seconds = idle if request.model == self._model else math.inf
        self._model, self._cache_used = request.model, request.seconds
        self.prices = self._tariff.prices(request)
        self._is_cold = is_lost or self.idle_seconds > self._lifetime

    @property
    def _lifetime(self) -> float:
        return self.prices.cache_seconds or _OTHER_CACHE_SECONDS

    def send(self, tokens: float, unchanged: float, output: float) -> None:
        cached = 0 if self._is_cold else unchanged
        self.cost += cached * self.prices.cache_read + (tokens - cached) * (self.prices.cache_write or 1)
        self.cost += output * OUTPUT_PRICE
        self.tokens += tokens + output
        self.sizes.append(tokens)
        self._is_cold = False

    def summarise(self, tokens: float, output: float) -> None:
        """Pi's request for a summary neither reads the cache nor writes it."""
        self.cost += tokens + output * OUTPUT_PRICE
        self.tokens += tokens + output
        self.summaries += 1
