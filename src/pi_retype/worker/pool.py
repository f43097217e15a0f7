"""Starts the next workers early, while the model is thinking, so that no stage waits for one."""

import asyncio
import contextlib

from pi_retype.worker.runtimes import CannotStart
from pi_retype.worker.worker import Recipe, Worker

_REFILL_DELAY_SECONDS = 0.03  # lets the host pass the reply on before a new worker competes for the CPU


class Pool:
    """Workers are never reused, so no stage can affect a later one."""

    def __init__(self) -> None:
        self.closed = False
        self.size = 1
        """How many workers wait after the next refill."""
        self._warm: list[Worker] = []
        self._refill: asyncio.TimerHandle | None = None

    def take(self, recipe: Recipe) -> Worker:
        self._keep_only(recipe)
        return self._warm.pop(0) if self._warm else Worker(recipe)

    def refill(self, recipe: Recipe) -> None:
        def start() -> None:
            self._keep_only(recipe)
            with contextlib.suppress(CannotStart):  # the stage that needs the worker will report the error
                while len(self._warm) < self.size:
                    self._warm.append(Worker(recipe))

        self._cancel_refill()
        if not self.closed:
            self._refill = asyncio.get_running_loop().call_later(_REFILL_DELAY_SECONDS, start)

    def close(self) -> None:
        self.closed = True
        self._cancel_refill()
        self._keep_only(None)

    def _keep_only(self, recipe: Recipe | None) -> None:
        kept = [worker for worker in self._warm if worker.alive and worker.recipe == recipe][: self.size]
        for worker in self._warm:
            if worker not in kept:
                worker.close()
        self._warm = kept

    def _cancel_refill(self) -> None:
        if self._refill:
            self._refill.cancel()
