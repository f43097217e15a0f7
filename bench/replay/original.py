"""Follows a session as it was, to learn how its model counts tokens and what each response relied on."""

from dataclasses import dataclass, replace

from bench.replay.context import Context
from bench.replay.messages import Message
from bench.replay.session import Compaction, ContextEdit, Event, Request, Session

_USUAL_PROMPT_TOKENS = 1500


@dataclass(frozen=True)
class Original:
    events: list[Event]
    """With sizes in billed tokens. Pi's extension corrects its estimates by the usage too."""
    prompt_tokens: float
    """The system prompt and the tools."""
    scale: float
    """Billed tokens for one estimated token."""
    relied_on: dict[str, frozenset[str]]
    """By the id of a response: the names and lines that it used, and that the model could see then."""
    cache_misses: set[float]
    """When the bill shows that the provider had lost the cache, though the conversation was unchanged."""


def study(session: Session) -> Original:
    context = Context()
    relied_on, cache_misses = {}, set()
    first: tuple[int, int] | None = None
    previous: Request | None = None
    billed_growth = estimated_growth = 0
    for event in session.events:
        if isinstance(event, Message):
            context.add(event)
        elif isinstance(event, Request):
            if event.sent:
                first = first or (event.sent, context.tokens)
                if previous and previous.model == event.model and context.tokens_sent:
                    billed_growth += event.sent - previous.sent
                    estimated_growth += context.tokens - context.tokens_sent
                    if event.cached < previous.sent / 2:
                        cache_misses.add(event.seconds)
                previous, context.tokens_sent = event, context.tokens
            if event.response:
                relied_on[event.response.entry.id] = event.response.uses & context.shown
                context.add(event.response)
        else:
            follow(event, context)
    scale = billed_growth / estimated_growth if billed_growth > 0 and estimated_growth else 1
    prompt = max(0, first[0] - scale * first[1]) if first else _USUAL_PROMPT_TOKENS
    return Original(
        [_scaled(event, scale) for event in session.events], prompt, scale, relied_on, cache_misses
    )


def _scaled(event: Event, scale: float) -> Event:
    match event:
        case Message():
            return event.scaled(scale)
        case Request():
            return replace(event, response=event.response and event.response.scaled(scale))
        case Compaction():
            return replace(event, summary=event.summary.scaled(scale))
        case ContextEdit():
            return replace(event, replacement=event.replacement and event.replacement.scaled(scale))


def follow(event: Compaction | ContextEdit, context: Context) -> list[Message]:
    """Rewrites the context as the session did. Returns the messages that were summarised."""
    old = context.messages
    if isinstance(event, ContextEdit):
        edited = (event.replacement if message.entry.id == event.target else message for message in old)
        context.rewrite(filter(None, edited))
        return []
    ids = [message.entry.id for message in old]
    cut = ids.index(event.first_kept) if event.first_kept in ids else len(old)
    context.rewrite([event.summary, *old[cut:]])
    return old[:cut]
