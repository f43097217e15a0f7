"""What a host gives to `ask`: a way to call a chat model once."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pi_retype.tools import Image, ToolError


@dataclass(frozen=True)
class Question:
    prompt: str
    model: str | None
    images: tuple[Image, ...]
    max_tokens: int
    """The most that the answer may take."""


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int = 0
    """Of the question and the answer together. 0 if the provider did not say."""
    is_cut: bool = False


class ChatError(ToolError):
    """`is_busy` marks a rate limit, or another failure that may pass. `tokens` were used all the same."""

    def __init__(self, message: str, *, is_busy: bool = False, tokens: int = 0) -> None:
        super().__init__(message)
        self.is_busy = is_busy
        self.tokens = tokens


Chat = Callable[[Question], Awaitable[Completion]]
"""Raises `ToolError`. Cancelling the task stops the request."""


def chat_through(function: Callable[..., Any]) -> Chat:
    """For the library's `ask`. The function gets those fields of a question that it has names for."""
    import inspect

    parameters = inspect.signature(function).parameters.values()
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    names = {parameter.name for parameter in parameters}

    async def chat(question: Question) -> Completion:
        fields = {"model": question.model, "images": question.images, "max_tokens": question.max_tokens}
        keywords = {name: value for name, value in fields.items() if takes_any or name in names}
        if refused := [name for name in ("model", "images") if fields[name] and name not in keywords]:
            raise ToolError(f"ask takes no {refused[0]} here.")
        try:
            answer = await asyncio.to_thread(function, question.prompt, **keywords)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception as error:
            # The errors of OpenAI's and Anthropic's clients have this attribute.
            is_busy = getattr(error, "status_code", None) in (429, 500, 502, 503, 504, 529)
            raise ChatError(f"{type(error).__name__}: {error}", is_busy=is_busy) from None
        match answer:
            case str(text):
                return Completion(text)
            case (str(text), int(tokens)):
                return Completion(text, tokens)
        raise ToolError(f"The function for ask must return text, or (text, tokens), not {answer!r:.80}.")

    return chat
