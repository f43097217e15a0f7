"""Executes the one stage that the worker is sent, and reports how it ended."""

import asyncio
import json
import os
import re
import resource
import selectors
import signal
import sys
import threading
import traceback
from typing import Any

from .api import capture_printing, stage_globals
from .boundary import enforce_boundary, refusals
from .compiling import compile_stage
from .requests import STAGE_FILE, Requests, ToolError
from .unrestricted import flush_files, join_threads
from .values import describe_error, to_settled_data
from .wire import Fields, limits, receive, send

_OWN_DESCRIPTORS = 2  # the wire, and the event loop's wake-up socket


def _failure(error: BaseException) -> dict[str, Any]:
    lines = [
        n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == STAGE_FILE
    ]
    line = lines[-1] if lines else None
    if isinstance(error, ToolError):
        line = error.line
    elif isinstance(error, SyntaxError) and error.filename == STAGE_FILE:
        line = error.lineno
    return {"message": describe_error(error)[: 2**20], "line": line}


def _abort(message: str) -> None:
    send({"type": "end", "failures": [{"message": message}]})


def _enter(folder: str) -> None:
    """If the folder is gone, relative paths must fail, and not mean some other folder."""
    try:
        os.chdir(folder)
    except OSError:
        import tempfile

        with tempfile.TemporaryDirectory() as doomed:
            os.chdir(doomed)


def _substitute(frame: Fields) -> None:
    try:
        regex = re.compile(frame.source, sum(re.RegexFlag[letter.upper()] for letter in frame.flags))
        replaced = (regex.subn(frame.replacement, text) for text in frame.texts)
        results = [(count, text if count else "") for text, count in replaced]
        send({"type": "substituted", "id": frame.id, "results": results})
    except (re.error, IndexError, ValueError) as error:
        send({"type": "substituted", "id": frame.id, "error": f"Invalid regular expression: {error}"})


def _check_memory(*_: object) -> None:
    # Polled on a timer, because the stage's children would inherit a resource limit.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if peak > limits["heapBytes"]:
        _abort(f"Out of memory: a stage may use {limits['heapBytes'] / 2**30:g} GiB.")
        os._exit(1)


class _Worker(selectors.DefaultSelector):
    """Runs the stage. As the event loop's selector, it can tell when the loop would wait forever."""

    def __init__(self, sandbox: str) -> None:
        super().__init__()
        self._sandbox = sandbox
        self._requests = Requests()
        self._task: asyncio.Task[None] | None = None
        self._unawaited: list[BaseException] = []

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is None and self._is_stuck():
            if events := super().select(0):
                return events
            self._requests.closed = True
            _abort("The stage awaits something that nothing can complete.")
        return super().select(timeout)

    def _is_stuck(self) -> bool:
        waits_on_others = len(self.get_map()) > _OWN_DESCRIPTORS or threading.active_count() > 1
        return bool(self._task) and not (
            self._requests.closed or self._requests.unanswered or waits_on_others
        )

    async def serve(self) -> None:
        asyncio.get_running_loop().set_exception_handler(self._on_lost_exception)
        receive(self._on_frame)
        send({"type": "ready"})
        await asyncio.Event().wait()

    def _on_lost_exception(self, _: object, context: dict[str, Any]) -> None:
        if "exception" in context:
            self._unawaited.append(context["exception"])

    def _on_frame(self, frame: Fields) -> None:
        if frame["type"] == "run":
            self._task = asyncio.create_task(self._execute(frame))
        elif frame["type"] == "substitute":
            _substitute(frame)
        else:
            self._requests.answer(frame)

    async def _execute(self, run: Fields) -> None:
        try:
            outcome = await self._outcome(run)
            send({"type": "end", "unawaited": True, "refusals": [*refusals], **outcome})
        except SystemExit as stop:
            if not isinstance(stop.code, int | None):
                print(stop.code)
            os._exit(stop.code if isinstance(stop.code, int) else int(stop.code is not None))
        except BaseException as error:
            unsent = await self._requests.close()
            send({"type": "end", "failures": [_failure(error)], "refusals": [*refusals], "unsent": unsent})
        self._requests.closed = True

    async def _outcome(self, run: Fields) -> dict[str, Any]:
        limits.update(run["limits"])
        os.environ.update(run["env"])
        _enter(run["cwd"])
        signal.signal(signal.SIGVTALRM, _check_memory)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
        before = {key: json.dumps(value) for key, value in dict.items(run["state"])}
        names = stage_globals(run, self._requests)
        if self._sandbox == "runtime":
            enforce_boundary(names)

        try:
            returned = await compile_stage(run["code"], names)()
            await self._requests.all_answered()
            value = {} if returned is None else {"value": await to_settled_data(returned)}
            await self._requests.all_answered()
            if self._sandbox == "off":
                join_threads()
        finally:
            if self._sandbox == "off":
                flush_files()
        after = await to_settled_data(dict(names["state"]))
        return {
            **value,
            "failures": [*map(_failure, (self._requests.unawaited_failures() + self._unawaited)[:100])],
            "changes": {key: item for key, item in after.items() if json.dumps(item) != before.get(key)},
            "removals": [key for key in before if key not in after],
        }


def main() -> None:
    sys.set_int_max_str_digits(0)
    capture_printing()
    compile_stage("warm = await up()", {})
    worker = _Worker(sandbox=sys.argv.pop())
    asyncio.SelectorEventLoop(worker).run_until_complete(worker.serve())
