"""What a host gives to `ask`: a way to call a chat model once."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pi_retype.tools import Image, ToolError


@dataclass(frozen=True)
class Question:
    prompt: str
    model: str | None
    images: tuple[Image, ...]
    max_tokens: int
    """The most tokens that the answer may take."""
    run_id: str


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: int = 0
    """The tokens of the question and the answer together. 0 if the provider did not say."""
    is_cut: bool = False


class ChatError(ToolError):
    """`is_busy` marks a rate limit, or another failure that may pass. `tokens` were used all the same."""

    def __init__(self, message: str, *, is_busy: bool = False, tokens: int = 0) -> None:
        super().__init__(message)
        self.is_busy = is_busy
        self.tokens = tokens


Chat = Callable[[Question], Awaitable[Completion]]
