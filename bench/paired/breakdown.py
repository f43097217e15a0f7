"""The report's closer look: where each arm's tokens went, and each request of a conversation."""

from collections.abc import Iterator, Sequence

from bench.paired.comparison import Pairing
from bench.paired.counting import PURPOSES
from bench.paired.exchanges import Usage
from bench.paired.results import RequestResult, Result

_PURPOSES = (
    "Each cell is tokens, then their cost. *Prompt* is the system prompt and the tools' declarations. "
    "*Wrote* is the model's output. *Read* is tool results, notes and the user's messages, when first "
    "sent. *History* is all that was sent again."
)
_REQUESTS = (
    "*Context* is the input of the request's last model call. *Rewrites* counts the calls whose history had "
    "changed; in the relay a new player took over at each. *MCP* is the turn of the first tracker call."
)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def breakdown(pairings: Sequence[Pairing], arms: Sequence[str]) -> Iterator[str]:
    """The paragraphs of the sections that these results have figures for."""
    results = [pairing[arm] for pairing in pairings for arm in arms]
    if rows := [_spending_row(result) for result in results if result.spending]:
        yield "## Where the tokens went"
        yield _PURPOSES
        yield table(["Task", "Arm", *(purpose.title() for purpose in PURPOSES)], rows)
    for pairing in pairings:
        first = pairing[arms[0]]
        if first.requests:
            yield f"## Each request of {first.task}"
            yield _REQUESTS
            header = ["Request", "Arm", "Grade", "Turns", "Tokens", "Cost", "Context", "Rewrites", "MCP"]
            by_request = zip(*(pairing[arm].requests for arm in arms), strict=True)
            rows = [
                [str(number), arm, *_request_cells(result)]
                for number, each in enumerate(by_request, 1)
                for arm, result in zip(arms, each, strict=True)
            ]
            yield table(header, rows)


def _cost(usage: Usage) -> str:
    return f"${usage.dollars:,.3f}" if usage.dollars else f"{usage.weighted:,.0f}"


def _spending_row(result: Result) -> list[str]:
    usages = [result.spending.get(purpose, Usage()) for purpose in PURPOSES]
    return [result.task, result.arm, *(f"{usage.tokens:,} · {_cost(usage)}" for usage in usages)]


def grade(result: RequestResult) -> str:
    if not result.model_calls:
        return "not reached"
    order = {True: ", order kept", False: ", order broken", None: ""}[result.kept_order]
    return ("resolved" if result.resolved else "not resolved") + order


def _request_cells(result: RequestResult) -> list[str]:
    return [
        grade(result),
        str(result.model_calls),
        f"{result.usage.tokens:,}",
        _cost(result.usage),
        f"{result.context:,}",
        str(result.rewrites or ""),
        str(result.first_mcp_turn or ""),
    ]
