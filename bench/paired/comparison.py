"""Compares arms on the tasks that all of them ran, with paired bootstrap intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.paired.results import Result

RESAMPLES = 10_000

Pairing = dict[str, Result]  # one task's results, by arm


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` bound a 95% interval. One task gives none."""

    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[Result], float]
    format: str

    def values(self, pairings: Sequence[Pairing], arm: str) -> list[float]:
        return [self.of(pairing[arm]) for pairing in pairings]


def measures(results: Sequence[Result]) -> list[Measure]:
    if any(result.usage.dollars for result in results):
        cost = Measure("Cost, $", lambda result: result.usage.dollars, ",.3f")
    else:
        cost = Measure("Cache-priced cost", lambda result: result.usage.weighted, ",.0f")
    return [
        Measure("Tokens", lambda result: result.usage.tokens, ",.0f"),
        cost,
        Measure("Model calls", lambda result: result.model_calls, ",.1f"),
        Measure("Agent time, s", lambda result: result.seconds, ",.1f"),
    ]


def pair(results: Sequence[Result], arms: Sequence[str]) -> list[Pairing]:
    by_task: dict[str, Pairing] = {}
    for result in results:
        if result.arm in arms:
            by_task.setdefault(result.task, {})[result.arm] = result
    return [pairing for pairing in by_task.values() if len(pairing) == len(arms)]


def ratio(values: Sequence[float], baseline: Sequence[float]) -> Estimate | None:
    """Of the totals. None where the baseline can total nothing, as when a provider reports no usage."""
    return _bootstrap(values, baseline) if all(baseline) else None


def mean_difference(values: Sequence[float], baseline: Sequence[float]) -> Estimate:
    return _bootstrap(
        [mine - theirs for mine, theirs in zip(values, baseline, strict=True)], [1] * len(values)
    )


def _bootstrap(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate:
    """Resamples whole tasks, so that a hard task weighs on both arms at once."""
    value, count = sum(numerators) / sum(denominators), len(numerators)
    if count == 1:
        return Estimate(value, None, None)
    picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    resampled = np.array(numerators)[picks].sum(axis=1) / np.array(denominators)[picks].sum(axis=1)
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Estimate(value, float(low), float(high))
