"""Keeps the next worker started, so that its start-up hides behind the model's thinking."""

import asyncio
import contextlib

from pi_retype.workers.runtimes import Unavailable
from pi_retype.workers.worker import Recipe, Worker

_REFILL_DELAY_SECONDS = 0.03  # lets the host pass the reply on before a new worker competes for the CPU


class Pool:
    def __init__(self) -> None:
        self.closed = False
        self._warm: Worker | None = None
        self._refill: asyncio.TimerHandle | None = None

    def take(self, recipe: Recipe) -> Worker:
        warm, self._warm = self._warm, None
        if warm and warm.alive and warm.recipe == recipe:
            return warm
        if warm:
            warm.close()
        return Worker(recipe)

    def refill(self, recipe: Recipe) -> None:
        def start() -> None:
            with contextlib.suppress(Unavailable):  # the stage that needs the worker will report this
                self._warm = self.take(recipe)

        self._cancel_refill()
        if not self.closed:
            self._refill = asyncio.get_running_loop().call_later(_REFILL_DELAY_SECONDS, start)

    def close(self) -> None:
        self.closed = True
        self._cancel_refill()
        if self._warm:
            self._warm.close()
            self._warm = None

    def _cancel_refill(self) -> None:
        if self._refill:
            self._refill.cancel()
