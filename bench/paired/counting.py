"""Counts a stand-in model's tokens in o200k, and says what they were for and which a cache would hold."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.paired.exchanges import Exchange, Usage
from bench.paired.notation import compact, is_aside, rewrites, show_request, show_turn
from tests.driver import Request, Turn, count_tokens
from tests.driver.model import text_of

PURPOSES = PROMPT, WROTE, READ, HISTORY = "prompt", "wrote", "read", "history"


@dataclass(frozen=True)
class _Piece:
    """A tool's declaration or a message. Providers put the declarations first."""

    role: str
    text: str
    call_id: str | None = None  # tells two results with the same text apart


def _pieces(request: Request) -> list[_Piece]:
    pieces = [_Piece("system", compact(tool)) for tool in request.tools.values()]
    for message in request.body["messages"]:
        calls = ["{name} {arguments}".format(**call["function"]) for call in message.get("tool_calls") or []]
        text = "\n".join(filter(None, [text_of(message), *calls]))
        pieces.append(_Piece(message["role"], text, message.get("tool_call_id")))
    return pieces


def _cached_texts(pieces: Sequence[_Piece], previous: Sequence[_Piece]) -> list[str]:
    """For each piece, its part that lies inside the common prefix of the two requests."""
    texts = []
    for mine, theirs in zip(pieces, previous, strict=False):
        is_same_message = (mine.role, mine.call_id) == (theirs.role, theirs.call_id)
        texts.append(os.path.commonprefix([mine.text, theirs.text]) if is_same_message else "")  # noqa: RUF071
        if mine != theirs:
            break
    return texts + [""] * (len(pieces) - len(texts))


def _output(turn: Turn) -> str:
    calls = [f"{name} {compact(arguments)}" for name, arguments in turn.calls]
    return "\n".join(filter(None, [turn.text, *calls]))


class Counter:
    """Counts each text once, however many requests repeat it."""

    def __init__(self) -> None:
        self._tokens: dict[str, int] = {}

    def exchanges(self, answered: Sequence[tuple[Request, Turn]]) -> list[Exchange]:
        calls = []
        texts: set[str] = set()
        latest: Request | None = None
        for request, turn in answered:
            previous = None if is_aside(request) else latest
            latest = latest if is_aside(request) else request
            pieces = _pieces(request)
            cached = _cached_texts(pieces, _pieces(previous) if previous else [])
            texts.update((piece.text for piece in pieces), cached, [_output(turn)])
            calls.append((request, previous, turn, pieces, cached))
        if uncounted := list(texts - self._tokens.keys()):
            self._tokens.update(zip(uncounted, count_tokens(uncounted), strict=True))

        exchanges = []
        seen: set[_Piece] = set()
        for request, previous, turn, pieces, cached in calls:
            spending = self._spending(pieces, cached, seen)
            spending[WROTE] = Usage(output=self._tokens[_output(turn)])
            seen.update(pieces)
            shown, usage = show_request(request, previous), sum(spending.values(), Usage())
            exchanges.append(Exchange(shown, show_turn(turn), usage, spending, rewrites(request, previous)))
        return exchanges

    def _spending(self, pieces: list[_Piece], cached_texts: list[str], seen: set[_Piece]) -> dict[str, Usage]:
        spending: dict[str, Usage] = defaultdict(Usage)
        for piece, cached_text in zip(pieces, cached_texts, strict=True):
            if piece.role in ("system", "developer"):
                purpose = PROMPT
            else:
                purpose = HISTORY if piece.role == "assistant" or piece in seen else READ
            tokens = self._tokens[piece.text]
            cached = min(tokens, self._tokens[cached_text])
            spending[purpose] += Usage(tokens - cached, cached)
        return dict(spending)


def spending_of(exchanges: Sequence[Exchange]) -> dict[str, Usage]:
    spending: dict[str, Usage] = defaultdict(Usage)
    for exchange in exchanges:
        for purpose, usage in exchange.spending.items():
            spending[purpose] += usage
    return dict(spending)
