"""The library: a gateway for an agent written in Python."""

import asyncio
import copy
import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pi_retype.hosts.standalone import StandaloneGateway
from pi_retype.languages import LANGUAGES
from pi_retype.limits import WAIT_SECONDS
from pi_retype.reply import Reply
from pi_retype.tools import ToolError
from pi_retype.tools.chat import Chat, ChatError, Completion, Question

_SHAPES: dict[str, Callable[[dict[str, Any], Any], dict[str, Any]]] = {
    "anthropic": lambda head, schema: {**head, "input_schema": schema},
    "openai-chat": lambda head, schema: {"type": "function", "function": {**head, "parameters": schema}},
    # This API is strict by default, and strict schemas can have no optional properties.
    "openai-responses": lambda head, schema: {
        "type": "function",
        **head,
        "parameters": schema,
        "strict": False,
    },
}


class Retype:
    """One conversation's gateway. Use it with `async with`, which ends its runs and processes.

    Args:
        tools: Functions, plain or async, that stages can call. Their type hints are their schemas.
        cwd: The folder in which stages work.
        standard_tools: Whether stages also get read, bash, edit, write, grep, find and ls.
        servers: An `mcpServers` file, whose servers' tools stages can call.
        language: The language of stages. By default the settings say; else TypeScript where it can run.
        trust: Whether to accept all of `.pi/retype.json` in `cwd`, which can run programs.
        ask: Calls a model for a stage's `ask`. It gets the prompt, and `max_tokens`, `model` and `images`
            if it has such parameters. It returns the answer's text, or that and the tokens used.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., Any]] = (),
        *,
        cwd: str | os.PathLike[str] = ".",
        standard_tools: bool = True,
        servers: str | os.PathLike[str] | None = None,
        language: Literal["typescript", "python"] | None = None,
        trust: bool = False,
        ask: Callable[..., Any] | None = None,
    ) -> None:
        if language not in (*LANGUAGES, None):
            raise ValueError(f"language is {' or '.join(map(repr, LANGUAGES))}, not {language!r}.")
        self._open = partial(
            StandaloneGateway,
            Path(cwd),
            functions=list(tools),
            standard_tools=standard_tools,
            servers=Path(servers) if servers else None,
            trusted=trust,
            language=language,
            max_wait=WAIT_SECONDS,
        )
        self._chat = _chat_through(ask) if ask else None
        self._opened: StandaloneGateway | None = None

    async def __aenter__(self) -> Self:
        if self._opened:
            raise RuntimeError("This Retype is open already. Make one for each conversation.")
        self._opened = self._open()
        self._opened.chat = self._chat
        self._opened.warm_up()
        return self

    async def __aexit__(self, *_: object) -> None:
        gateway, self._opened = self._gateway, None
        await gateway.close()

    @property
    def _gateway(self) -> StandaloneGateway:
        if not self._opened:
            raise RuntimeError("Retype is not open. Use it inside `async with Retype(…) as retype:`.")
        return self._opened

    async def declarations(
        self, api: Literal["anthropic", "openai-chat", "openai-responses"]
    ) -> list[dict[str, Any]]:
        """`retype` and `retype_job`, as the `tools` argument of that API."""
        if api not in _SHAPES:
            raise ValueError(f"api is one of {', '.join(_SHAPES)}, not {api!r}.")
        return [
            _SHAPES[api]({"name": tool.name, "description": tool.description}, copy.deepcopy(tool.parameters))
            for tool in await self._gateway.declarations()
        ]

    async def call(self, name: str, arguments: Mapping[str, Any] | str) -> Reply:
        """Answers a tool call of the model, whose arguments may still be JSON text.

        Whatever goes wrong is told in the reply, for the model to fix. Cancelling this cancels the run.
        """
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        except ValueError as error:
            return Reply(f"The arguments are not JSON: {error}", is_error=True)
        if not isinstance(given, Mapping):
            return Reply("The arguments must be one JSON object.", is_error=True)
        return await self._gateway.call(name, given)

    async def run(self, code: str, *, texts: Mapping[str, str] | None = None) -> Reply:
        """Runs a stage of your own. It becomes a job only after ten minutes."""
        reply = await self._gateway.run(code, texts=texts, timeout_ms=WAIT_SECONDS * 1000)
        return self._gateway.with_ended_jobs(reply)


def _chat_through(function: Callable[..., Any]) -> Chat:
    """For the library's `ask`. The function gets those fields of a question that it has names for."""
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
