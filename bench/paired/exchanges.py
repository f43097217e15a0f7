"""One model call: what it was newly shown, what it answered, and the tokens that this took."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from bench.paired.notation import heading, show_turn
from tests.driver import Turn
from tests.driver.model import text_of

# Prices in fresh input tokens, for models that have no prices in dollars.
CACHED_PRICE = 0.1
OUTPUT_PRICE = 5


@dataclass(frozen=True)
class Usage:
    fresh: int = 0
    cached: int = 0
    output: int = 0
    dollars: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def tokens(self) -> int:
        return self.fresh + self.cached + self.output

    @property
    def weighted(self) -> float:
        return self.fresh + CACHED_PRICE * self.cached + OUTPUT_PRICE * self.output


@dataclass(frozen=True)
class Exchange:
    shown: str
    answer: str
    usage: Usage
    spending: dict[str, Usage] = field(default_factory=dict)  # `usage`, by what the tokens were for
    rewritten: bool = False  # messages of the call before are gone or changed


def total(exchanges: Sequence[Exchange]) -> Usage:
    return sum((exchange.usage for exchange in exchanges), Usage())


def read_events(file: Path) -> Iterator[dict[str, Any]]:
    """What `pi --mode json` printed."""
    with file.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):  # the time limit can cut the last line short
                yield json.loads(line)


def reported_exchanges(events: Sequence[dict[str, Any]]) -> list[Exchange]:
    """For a real provider: the usage that Pi reports, that of its compaction summaries too."""
    exchanges = []
    shown: list[str] = []
    for event in events:
        if event["type"] == "compaction_end" and "usage" in (summary := event.get("result") or {}):
            exchanges.append(Exchange(heading("compaction"), summary["summary"], _usage(summary["usage"])))
        if event["type"] != "message_end":
            continue
        message = event["message"]
        if message["role"] != "assistant":
            title = f"result of {message['toolName']}" if "toolName" in message else message["role"]
            shown += [heading(title), text_of(message), *filter(None, message.get("sections", {}).values())]
        elif (usage := _usage(message["usage"])).tokens or message["stopReason"] != "error":
            calls = [(part["name"], part["arguments"]) for part in message["content"] if "arguments" in part]
            answer = show_turn(Turn(text_of(message).strip(), tuple(calls)))
            exchanges.append(Exchange("\n".join(shown), answer, usage))
            shown = []
    return exchanges


def _usage(reported: dict[str, Any]) -> Usage:
    fresh = reported["input"] + reported["cacheWrite"]
    return Usage(fresh, reported["cacheRead"], reported["output"], reported["cost"]["total"])


def transcript(exchanges: Sequence[Exchange]) -> str:
    return "\n".join(
        f"════ request {number}: {each.usage.fresh:,} fresh + {each.usage.cached:,} cached tokens ════\n"
        f"{each.shown}\n"
        f"════ reply {number}: {each.usage.output:,} tokens ════\n"
        f"{each.answer}\n"
        for number, each in enumerate(exchanges, 1)
    )
