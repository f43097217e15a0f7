"""Shares one run's `askTokens` among its calls of a model, so that a burst of them cannot overshoot it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from pi_retype.tools import ToolError

ANSWER_TOKENS = 8192
_LEAST_ANSWER_TOKENS = 64
_BYTES_PER_TOKEN = 3
_IMAGE_TOKENS = 5000
_FRAMING_TOKENS = 32


@dataclass
class Grant:
    max_tokens: int
    """For the answer."""
    used: int = 0
    """The holder sets this before it lets go."""


def estimate(text: str, images: int = 0, bytes_per_token: int = _BYTES_PER_TOKEN) -> int:
    return len(text.encode(errors="replace")) // bytes_per_token + images * _IMAGE_TOKENS + _FRAMING_TOKENS


class Budget:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._left = limit
        self._reserved = 0
        self._released = asyncio.Event()

    @contextlib.asynccontextmanager
    async def grant(self, prompt: str, images: int) -> AsyncIterator[Grant]:
        """Calls run side by side only while the worst case of each fits: a token for every byte.

        Near the limit they run one at a time, by the estimate, with as long an answer as still fits.
        """
        worst = estimate(prompt, images, bytes_per_token=1) + ANSWER_TOKENS
        while self._reserved and self._reserved + worst > self._left:
            self._released.clear()
            await self._released.wait()
        needed = estimate(prompt, images)
        if self._left - needed < _LEAST_ANSWER_TOKENS:
            raise ToolError(
                f"ask needs about {needed + _LEAST_ANSWER_TOKENS:,} tokens, and this run has "
                f"{max(self._left, 0):,} of its {self._limit:,} left. The limit is the user's askTokens."
            )
        grant = Grant(min(ANSWER_TOKENS, self._left - needed))
        self._reserved += worst
        try:
            yield grant
        finally:
            self._reserved -= worst
            self._left -= grant.used
            self._released.set()
