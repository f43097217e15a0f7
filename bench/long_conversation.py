"""Plays a long scripted conversation in the real Pi, against a mock that has a window and bills a cache.

It shows whether the context stays bounded, and checks the meter against a run without the archive.
"""

import functools
import json
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import typer

from tests.driver import Model, Pi, Request, Rpc, Turn, request_text, say, stage

ORDER = "Throughout this conversation, sign each release with the blue key."
DETAIL = "The staging server listens on port 48213."
PRICES = {"input": 30, "output": 150, "cacheRead": 3, "cacheWrite": 0}
"""Dollars for a million tokens. They are high, since `/retype` rounds to cents."""
_TOKEN = re.compile(r" ?[A-Za-z]{1,8}|\d{1,3}|\s+|[^\w\s]{1,2}|\w")
_WORDS = re.findall(
    r"\w+", "the cache reads each order before a worker writes its total to disk and logs why"
)


@functools.lru_cache(maxsize=4096)
def _tokens(text: str) -> int:
    """Roughly as a tokenizer counts, and unlike Retype's own estimate."""
    return len(_TOKEN.findall(text))


@dataclass
class Provider:
    """Counts each request, refuses one that exceeds the window, and caches what it shares with the last."""

    window: int
    turns: list[Turn] = field(default_factory=list)
    tokens: int = 0
    dollars: float = 0
    sizes: list[int] = field(default_factory=list)
    overflows: int = 0
    summaries: int = 0
    _cached: list[str] = field(default_factory=list)

    def connect(self, pi: Pi, **windows: int) -> None:
        """`windows` are those of further models, by id."""
        providers = json.loads((pi.agent_dir / "models.json").read_text())["providers"]
        [model] = providers["stand-in"]["models"]
        providers["stand-in"]["models"] = [
            {**model, "id": id, "contextWindow": window, "cost": PRICES, "promptCache": {"short": 86_400}}
            for id, window in {"model": self.window, **windows}.items()
        ]
        pi.configure("models.json", providers=providers)
        pi.model.respond = self._answer

    def _answer(self, request: Request) -> Turn:
        parts = [request_text({**request.body, "messages": []})]
        parts += [request_text({"messages": [message]}) for message in request.body["messages"]]
        sent = sum(map(_tokens, parts))
        if sent > self.window:
            self.overflows += 1
            return Turn(f"This model's maximum context length is {self.window} tokens.", status=400)
        self.summaries += not request.tools
        turn = self.turns.pop(0) if self.turns and request.tools else say("done")
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(parts, self._cached, strict=False))
        cached = sum(_tokens(part) for part, _ in shared)
        output = _tokens(turn.text + "".join(json.dumps(arguments) for _, arguments in turn.calls))
        self._cached = parts
        self.sizes.append(sent)
        self.tokens += sent + output
        cost = (sent - cached) * PRICES["input"] + cached * PRICES["cacheRead"] + output * PRICES["output"]
        self.dollars += cost / 1e6
        return replace(turn, tokens=(sent, output), cached_tokens=cached)


def prose(seed: int, lines: int) -> str:
    rng = random.Random(seed)
    return "\n".join(" ".join(rng.choices(_WORDS, k=14)).capitalize() + "." for _ in range(lines))


def log(seed: int, lines: int) -> str:
    rng = random.Random(seed)
    return "\n".join(
        f"10:{n // 60:02}:{n % 60:02} WARN worker {rng.randrange(9)} retried the request for order {seed}{n}"
        for n in range(lines)
    )


def _requests(count: int, calls: int, fetches_again: bool) -> Iterator[tuple[str, list[Turn]]]:
    """Each has an answer of 3 KB and reads files of 1 to 9 KB. Every third has a pasted log of 6 KB."""
    for number in range(1, count + 1):
        message = ORDER if number == 1 else f"Now do task {number}."
        message += f"\n{log(number, 100)}" if number % 3 == 0 else ""
        turns = [stage(f'return await src.show("code/{number}_{n}.py")') for n in range(calls - 1)]
        if fetches_again and number % 4 == 0:
            turns.insert(0, stage('return await search_runs("def step_1_")'))
        if number == count:
            turns[-1] = stage('return await search_runs("staging server listens")')
        answer = [f"Task {number} is done.", prose(number, 30), DETAIL if number == 3 else "", prose(0, 10)]
        yield message, [*turns, say("\n".join(answer))]


@dataclass(frozen=True)
class Played:
    provider: Provider
    last_requests: list[str]
    """The texts of the last two."""
    report: str
    """What `/retype` said at the end."""
    footer: str

    @property
    def saved(self) -> tuple[float, float]:
        """The tokens and the dollars in the report."""
        found = re.search(r"saved (-?[\d.]+)([KM]?) tokens and (-?)\$([\d.,]+)", self.report)
        assert found, self.report
        scale = {"": 1, "K": 1e3, "M": 1e6}[found[2]]
        return float(found[1]) * scale, float(found[3] + found[4].replace(",", ""))


def play(pi: Pi, window: int, requests: int, calls: int, fetches_again: bool = False) -> Played:
    pi.configure("retype.json", language="python")  # its workers start several times sooner
    (pi.cwd / "code").mkdir(exist_ok=True)
    for number in range(1, requests + 1):
        for n in range(calls):
            size = 15 + (number * calls + n) * 37 % 120
            functions = (
                f"def step_{number}_{k}(items):\n    return sum(items) * {n * k}\n" for k in range(size)
            )
            (pi.cwd / f"code/{number}_{n}.py").write_text("\n".join(functions))
    provider = Provider(window)
    provider.connect(pi)
    with Rpc(pi) as rpc:
        for message, turns in _requests(requests, calls, fetches_again):
            provider.turns = turns
            rpc.send("prompt", message=message)
            rpc.expect("agent_settled", timeout=600)
            del pi.model.requests[:-2]
        rpc.send("prompt", message="/retype")
        report = rpc.expect("extension_ui_request", method="notify")["message"]
    footers: list[Any] = [
        event.get("statusText") for event in rpc.events if event.get("method") == "setStatus"
    ]
    texts = [request_text(request.body) for request in pi.model.requests]
    return Played(provider, texts, report, next(filter(None, reversed(footers)), ""))


def _in_new_pi(
    window: int, requests: int, calls: int, fetches_again: bool = False, **settings: Any
) -> Played:
    with tempfile.TemporaryDirectory() as folder, Model() as model:
        pi = Pi(Path(folder, "agent"), Path(folder, "project"), model)
        pi.add_retype()
        pi.configure("retype.json", **settings)
        return play(pi, window, requests, calls, fetches_again)


def main(
    window: Annotated[list[int], typer.Option(help="In tokens. May be repeated.")] = [32_768, 200_000],  # noqa: B006
    requests: Annotated[int, typer.Option(min=6)] = 100,
    calls: Annotated[int, typer.Option(min=2, help="Of the model, in each request.")] = 10,
    meter: Annotated[bool, typer.Option("--meter", help="Check the meter instead.")] = False,
) -> None:
    if meter:
        for size in window:
            archived = _in_new_pi(size, requests, calls, fetches_again=True)
            plain, billed = _in_new_pi(size, requests, calls, archiveTokens=None).provider, archived.provider
            tokens, dollars = archived.saved
            print(f"Window {size:,}. The meter: {tokens:,.0f} tokens, ${dollars:.2f}")
            tokens, dollars = plain.tokens - billed.tokens, plain.dollars - billed.dollars
            print(
                f"The bills differ by {tokens:,} tokens, ${dollars:.2f}; {plain.summaries} summaries without"
            )
        return
    print("| Window | Model calls | Largest request | Compactions | Overflows | Order kept | Detail found |")
    print("|---|---|---|---|---|---|---|")
    for size in window:
        played = _in_new_pi(size, requests, calls)
        provider, (before, last) = played.provider, played.last_requests
        counts = [size, len(provider.sizes), max(provider.sizes), provider.summaries, provider.overflows]
        checks = [ORDER in last, DETAIL not in before and DETAIL in last]
        print("|", " | ".join([*(f"{n:,}" for n in counts), *("yes" if ok else "NO" for ok in checks)]), "|")
        print(*played.report.split("\n")[-4:-1], sep="\n", file=sys.stderr, flush=True)


if __name__ == "__main__":
    typer.run(main)
