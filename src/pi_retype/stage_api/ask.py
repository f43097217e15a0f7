"""`ask`: one question to a chat model, tried again until the answer comes and fits its schema."""

import asyncio
import contextlib
import itertools
import json
import random
import re
import weakref
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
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


def _estimate(text: str, images: Sequence[Image] = (), bytes_per_token: int = _BYTES_PER_TOKEN) -> int:
    return tokens_in(text, bytes_per_token) + len(images) * _IMAGE_TOKENS + _FRAMING_TOKENS


class _Budget:
    """The tokens and the slots that one run's questions share."""

    def __init__(self, limit: int) -> None:
        self.slots = asyncio.Semaphore(ASKS_AT_ONCE)
        self.left = self._limit = limit
        self._reserved = 0
        self._released = asyncio.Event()

    @contextlib.asynccontextmanager
    async def reserve(self, question: Question) -> AsyncIterator[int]:
        """Gives the most tokens that the answer may take. The caller subtracts what was used from `left`.

        Questions run side by side only while the worst case of each fits: a token for every byte.
        """
        worst = _estimate(question.prompt, question.images, bytes_per_token=1) + ANSWER_TOKENS
        while self._reserved and self._reserved + worst > self.left:
            self._released.clear()
            await self._released.wait()
        needed = _estimate(question.prompt, question.images)
        if self.left - needed < _LEAST_ANSWER_TOKENS:
            raise ToolError(
                f"ask needs about {needed + _LEAST_ANSWER_TOKENS:,} tokens, and this run has "
                f"{max(self.left, 0):,} of its {self._limit:,} left. The limit is the user's askTokens."
            )
        self._reserved += worst
        try:
            yield min(ANSWER_TOKENS, self.left - needed)
        finally:
            self._reserved -= worst
            self._released.set()


_budgets: weakref.WeakKeyDictionary[Context, _Budget] = weakref.WeakKeyDictionary()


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
        budget = _budgets.setdefault(context, _Budget(context.settings.ask_tokens))
        question = Question(prompt, model, tuple(map(_image, images)), 0, context.run.id)
        send = partial(_send_until_not_busy, partial(_send, context, chat, budget, call))
        # A call keeps its slot while it waits out a rate limit, so that the whole run slows down.
        async with budget.slots:
            if schema is None:
                completion = await send(question)
                call.result = result = Result(completion.text, truncated=completion.is_cut)
            else:
                call.result = result = await _answer_that_fits(send, question, schema)
        if result.truncated:
            context.run.note("An answer of ask was cut at its token limit, and has .truncated.")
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


async def _answer_that_fits(send: Chat, question: Question, schema: Mapping[str, Any]) -> Result:
    shape = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    prompt = f"{question.prompt}\n\nAnswer with JSON alone, which must fit this JSON Schema:\n{shape}"
    correction = ""
    for _ in range(_ANSWERS):
        completion = await send(replace(question, prompt=prompt + correction))
        if completion.is_cut:
            raise ToolError("The answer was cut at its token limit. Ask for less at a time.")
        data, errors = _checked(completion.text, schema)
        if not errors:
            return Result(completion.text, data)
        correction = f"\n\nAn earlier answer was refused: {errors}."
    raise ToolError(f"None of {_ANSWERS} answers fit the schema. In the last, {errors}.")


async def _send_until_not_busy(send: Chat, question: Question) -> Completion:
    for delay in (0, *BUSY_DELAYS):
        await asyncio.sleep(delay * random.uniform(0.75, 1.25))  # so that questions do not all retry at once
        try:
            return await send(question)
        except ChatError as error:
            if not error.is_busy:
                raise
            cause = str(error)
    raise ToolError(f"The model failed {len(BUSY_DELAYS) + 1} times: {cause}")


async def _send(context: Context, chat: Chat, budget: _Budget, call: Call, question: Question) -> Completion:
    seconds, used = context.settings.bridge_timeout_ms / 1000, 0
    sent = _estimate(question.prompt, question.images)
    async with budget.reserve(question) as max_tokens:
        try:
            async with context.conversation.clock.timeout(seconds):
                completion = await chat(replace(question, max_tokens=max_tokens))
            used = completion.tokens or sent + _estimate(completion.text)
            return completion
        except TimeoutError:
            used = sent + max_tokens  # the provider may have gone on, and may charge for it
            stopped = f"ask was stopped after {format_seconds(seconds)}. The limit is bridgeTimeoutMs."
            raise ToolError(stopped, kind="stopped") from None
        except ChatError as error:
            used = error.tokens
            raise
        finally:
            budget.left -= used
            call.tokens += used


def _checked(text: str, schema: Mapping[str, Any]) -> tuple[Any, str]:
    """The answer's data, and what is wrong with it."""
    fenced = _FENCED.fullmatch(text.strip())
    try:
        data = json.loads(fenced[1] if fenced else text)
        json.dumps(data, allow_nan=False)  # Python parses NaN and 1e999, which are not JSON data
    except (ValueError, RecursionError):
        return None, f"the text is not JSON: {text[:200]!r}"
    return data, "; ".join(itertools.islice(data_errors(data, schema), _ERRORS_SHOWN))
