"""`ask`: one question to a chat model, tried again until the answer comes and fits its schema."""

import asyncio
import contextlib
import itertools
import json
import os
import re
import weakref
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pi_retype.limits import format_seconds, tokens_in
from pi_retype.runs.call import Call, tagged
from pi_retype.stage_api.context import Context
from pi_retype.stage_api.json_schema import data_errors, schema_errors
from pi_retype.tools import Image, Result, ToolError
from pi_retype.tools.chat import Chat, ChatError, Completion, Question

ASKS_AT_ONCE = 8
BUSY_DELAYS = (0.5, 1, 2, 4, 8, 16, 30, 30)
"""Seconds before each new try. Together they outlast a limit that is counted by the minute."""
ANSWER_TOKENS = 8192
_LEAST_ANSWER_TOKENS = 64
_BYTES_PER_TOKEN = 3  # fewer than is usual, since a budget must err on the safe side
_IMAGE_TOKENS = 5000
_FRAMING_TOKENS = 32
_ANSWERS = 3
_ERRORS_SHOWN = 5
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)


@dataclass
class Grant:
    max_tokens: int
    """For the answer."""
    used: int = 0
    """The holder sets this before it lets go."""


def estimate(text: str, images: int = 0, bytes_per_token: int = _BYTES_PER_TOKEN) -> int:
    return tokens_in(text, bytes_per_token) + images * _IMAGE_TOKENS + _FRAMING_TOKENS


class Budget:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._left = limit
        self._reserved = 0
        self._released = asyncio.Event()

    @contextlib.asynccontextmanager
    async def grant(self, prompt: str, images: int) -> AsyncIterator[Grant]:
        """Calls run side by side only while the worst case of each fits: a token for every byte.

        Near the limit they run one at a time, by the estimate, with as long an answer as still fits.
        """
        worst = estimate(prompt, images, bytes_per_token=1) + ANSWER_TOKENS
        while self._reserved and self._reserved + worst > self._left:
            self._released.clear()
            await self._released.wait()
        needed = estimate(prompt, images)
        if self._left - needed < _LEAST_ANSWER_TOKENS:
            raise ToolError(
                f"ask needs about {needed + _LEAST_ANSWER_TOKENS:,} tokens, and this run has "
                f"{max(self._left, 0):,} of its {self._limit:,} left. The limit is the user's askTokens."
            )
        grant = Grant(min(ANSWER_TOKENS, self._left - needed))
        self._reserved += worst
        try:
            yield grant
        finally:
            self._reserved -= worst
            self._left -= grant.used
            self._released.set()


_of_run: weakref.WeakKeyDictionary[Context, tuple[Budget, asyncio.Semaphore]] = weakref.WeakKeyDictionary()


async def ask(
    context: Context,
    prompt: str,
    schema: Mapping[str, Any] | None = None,
    model: str | None = None,
    images: Sequence[Any] = (),
) -> dict[str, Any]:
    given = {"prompt": prompt, "schema": schema, "model": model, "images": len(images)}
    with context.caller.track("ask", {k: v for k, v in given.items() if v}, read_only=True) as call:
        chat = _chat_of(context)
        if not prompt.strip():
            raise ToolError("ask needs a prompt.")
        if error := next(schema_errors(True if schema is None else schema), None):
            raise ToolError(f"{error}.")
        if context not in _of_run:
            _of_run[context] = Budget(context.settings.ask_tokens), asyncio.Semaphore(ASKS_AT_ONCE)
        budget, slots = _of_run[context]
        question = Question(prompt, model, tuple(map(_image, images)), 0, context.run.id)
        # A call keeps its slot while it waits out a rate limit, so that the whole run slows down.
        async with slots:
            call.result = result = await _Asking(context, chat, budget, call).answer(question, schema)
        call.size = len(result.text.encode(errors="replace"))
    return tagged(call, result)


def _chat_of(context: Context) -> Chat:
    if not context.conversation.chat:
        raise ToolError("ask has no model here. It needs Pi with the tool retype_ask, or the library's ask=.")
    if not context.settings.ask_tokens:
        why = "the sandbox is bubblewrap" if "askTokens" not in context.settings.origins else "askTokens is 0"
        raise ToolError(f"ask is switched off, because {why}. The user can set askTokens.")
    return context.conversation.chat


def _image(given: Any) -> Image:
    match given:
        case {"mimeType": str(mime_type), "data": str(data)}:
            return Image(data, mime_type)
    raise ToolError("images is a list of {data, mimeType}, such as the .images of a read.")


class _Asking:
    def __init__(self, context: Context, chat: Chat, budget: Budget, call: Call) -> None:
        self._context = context
        self._chat = chat
        self._budget = budget
        self._call = call

    async def answer(self, question: Question, schema: Mapping[str, Any] | None) -> Result:
        if schema is None:
            completion = await self._when_not_busy(question)
            if completion.is_cut:
                self._context.run.note("An answer of ask was cut at its token limit, and has .truncated.")
            return Result(completion.text, truncated=completion.is_cut)
        shape = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        prompt = f"{question.prompt}\n\nAnswer with JSON alone, which must fit this JSON Schema:\n{shape}"
        correction = ""
        for _ in range(_ANSWERS):
            completion = await self._when_not_busy(replace(question, prompt=prompt + correction))
            if completion.is_cut:
                raise ToolError("The answer was cut at its token limit. Ask for less at a time.")
            data, errors = _checked(completion.text, schema)
            if not errors:
                return Result(completion.text, data)
            correction = f"\n\nAn earlier answer was refused: {errors}."
        raise ToolError(f"None of {_ANSWERS} answers fit the schema. In the last, {errors}.")

    async def _when_not_busy(self, question: Question) -> Completion:
        delays = iter(BUSY_DELAYS)
        while True:
            try:
                return await self._once(question)
            except ChatError as error:
                if not error.is_busy:
                    raise
                if (delay := next(delays, None)) is None:
                    raise ToolError(f"The model failed {len(BUSY_DELAYS) + 1} times: {error}") from None
            await asyncio.sleep(delay * (0.75 + os.urandom(1)[0] / 512))  # or all would come back at once

    async def _once(self, question: Question) -> Completion:
        seconds = self._context.settings.bridge_timeout_ms / 1000
        sent = estimate(question.prompt, len(question.images))
        async with self._budget.grant(question.prompt, len(question.images)) as grant:
            try:
                async with self._context.conversation.clock.timeout(seconds):
                    completion = await self._chat(replace(question, max_tokens=grant.max_tokens))
            except TimeoutError:
                grant.used = sent + grant.max_tokens  # the provider may have gone on, and may charge for it
                stopped = f"ask was stopped after {format_seconds(seconds)}. The limit is bridgeTimeoutMs."
                raise ToolError(stopped, kind="stopped") from None
            except ChatError as error:
                grant.used = error.tokens
                raise
            else:
                grant.used = completion.tokens or sent + estimate(completion.text)
                return completion
            finally:
                self._call.tokens += grant.used


def _checked(text: str, schema: Mapping[str, Any]) -> tuple[Any, str]:
    """The answer's data, and what is wrong with it."""
    fenced = _FENCED.fullmatch(text.strip())
    try:
        data = json.loads(fenced[1] if fenced else text)
        json.dumps(data, allow_nan=False)  # Python parses NaN and 1e999, which are not JSON data
    except (ValueError, RecursionError):
        return None, f"the text is not JSON: {text[:200]!r}"
    return data, "; ".join(itertools.islice(data_errors(data, schema), _ERRORS_SHOWN))
