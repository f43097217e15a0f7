"""What the archive needs to know of a model: the size of its window, and its prices."""

from dataclasses import dataclass

from pi_retype.limits import BYTES_PER_TOKEN, reply_bytes_for

_UNKNOWN_CACHE_SECONDS = 600


@dataclass(frozen=True)
class Window:
    """A context window, in tokens. `reserve` and `keep_recent` are Pi's settings for compaction."""

    tokens: int
    prompt: int = 2_000
    reserve: int = 16_384
    keep_recent: int = 20_000

    @property
    def compacts_at(self) -> float:
        """The size at which Pi compacts. In a small window, Pi waits for more than `keep_recent` tokens."""
        return max(self.tokens - self.reserve, min(self.prompt + self.keep_recent, 0.7 * self.tokens))

    @property
    def budget(self) -> float:
        """The largest conversation to which one more reply can be added without a compaction."""
        free = max(0, self.compacts_at - self.prompt)
        return max(free / 2, free - reply_bytes_for(self.tokens) / BYTES_PER_TOKEN)


@dataclass(frozen=True)
class Prices:
    """A model's prices per token, in any one unit. All zero means unknown."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_seconds: float | None = None

    @property
    def miss(self) -> float:
        """The price of an uncached token. Some providers' `cache_write` is only a fee for storage."""
        return max(self.input, self.cache_write)

    @property
    def hit(self) -> float:
        """The price of a cached token. A model with no such price has no cache."""
        return self.cache_read or self.input

    def is_cold_after(self, seconds: float) -> bool:
        return seconds > (self.cache_seconds or _UNKNOWN_CACHE_SECONDS)
