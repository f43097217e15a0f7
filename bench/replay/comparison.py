"""Plays every arm of one session, without cache warming and with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.replay.arms import Archiving, AsItWas, Compacting, Outcome
from bench.replay.billing import Tariff
from bench.replay.original import study
from bench.replay.session import Session

AS_IT_WAS, ARCHIVE, COMPACTING = "As it was", "Archive", "Compacting at 60k"


@dataclass(frozen=True)
class Comparison:
    name: str
    unwarmed: dict[str, Outcome]
    warmed: dict[str, Outcome]
    billed: float
    """The cost of the usage that the session records, at the replay's prices. Zero if it records none."""


Measure = Callable[[Comparison, str], float]

MEASURES: dict[str, Measure] = {
    "Tokens": lambda comparison, arm: comparison.unwarmed[arm].tokens,
    "Cost": lambda comparison, arm: comparison.unwarmed[arm].cost,
    "Cost with warming": lambda comparison, arm: comparison.warmed[arm].cost,
    "Turns": lambda comparison, arm: comparison.unwarmed[arm].turns,
}


def compare(session: Session, archive_tokens: int, cached_price: float, compact_too: bool) -> Comparison:
    original = study(session)

    def play(tariff: Tariff) -> dict[str, Outcome]:
        return {
            AS_IT_WAS: AsItWas(original, tariff).play(),
            ARCHIVE: Archiving(original, tariff, archive_tokens, compact_too).play(),
            COMPACTING: Compacting(original, tariff).play(),
        }

    unwarmed, warmed = Tariff(cached_price), Tariff(cached_price, warming=True)
    return Comparison(session.name, play(unwarmed), play(warmed), sum(map(unwarmed.billed, session.requests)))


def ratio(comparisons: Sequence[Comparison], measure: Measure, arm: str) -> float:
    """The arm's total over the sessions, as a share of their total as they were."""
    return sum(measure(each, arm) for each in comparisons) / sum(
        measure(each, AS_IT_WAS) for each in comparisons
    )
