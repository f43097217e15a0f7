"""A clock that stands still while a dialog waits for the user."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import Self


class Clock:
    def __init__(self) -> None:
        self._lost = 0.0
        self._paused_at: float | None = None
        self._held: set[Timer] = set()

    def now(self) -> float:
        return (self._paused_at or time.monotonic()) - self._lost

    def pause(self) -> None:
        self._paused_at = self._paused_at or time.monotonic()

    def resume(self) -> None:
        if self._paused_at is not None:
            self._lost += time.monotonic() - self._paused_at
            self._paused_at = None
            while self._held:
                self._held.pop().check()

    def after(self, seconds: float, callback: Callable[[], object]) -> "Timer":
        return Timer(self, seconds, callback)

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[asyncio.Timeout]:
        """`asyncio.timeout` by this clock."""
        async with asyncio.timeout(None) as deadline:
            with self.after(seconds, lambda: deadline.reschedule(0)):
                yield deadline


class Timer:
    """Calls back after some seconds by a `Clock`. A `with` block cancels the timer when it ends."""

    def __init__(self, clock: Clock, seconds: float, callback: Callable[[], object]) -> None:
        self._clock = clock
        self._due = clock.now() + seconds
        self._callback = callback
        self._handle = asyncio.get_running_loop().call_later(seconds, self.check)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def check(self) -> None:
        remaining = self._due - self._clock.now()
        if self._clock._paused_at is not None:
            self._clock._held.add(self)
        elif remaining > 0:
            self._handle = asyncio.get_running_loop().call_later(remaining, self.check)
        else:
            self._callback()

    def cancel(self) -> None:
        self._handle.cancel()
        self._clock._held.discard(self)
