"""Passes a stage through the user's interceptor, a program that may rewrite or refuse it."""

import asyncio
import contextlib
import io
import json
import os
import subprocess
from dataclasses import replace
from typing import IO

from pi_retype.limits import INTERCEPTOR_SECONDS, STAGE_BYTES, format_size
from pi_retype.policy.rules import Admitted, Rejected
from pi_retype.runs.clock import Clock
from pi_retype.settings import Settings
from pi_retype.worker.processes import ProcessGroup

_SET_TEXTS = "__texts("  # the function that sets a stage's `texts`, in both runtimes
_MAX_OUTPUT_BYTES = 8 * STAGE_BYTES  # allows for the escapes of inlined texts


async def intercept(admitted: Admitted, settings: Settings, clock: Clock) -> Admitted:
    """The interceptor's version of the stage. It carries its `texts` inside its code."""
    texts = admitted.texts
    inlined = f"{_SET_TEXTS}{json.dumps(texts, ensure_ascii=False)});\n" if texts else ""
    code = await _run(settings, (inlined + admitted.code).encode(errors="backslashreplace"), clock)
    return replace(admitted, code=code, texts={}, preamble_lines=int(code.startswith(_SET_TEXTS)))


async def _run(settings: Settings, stage: bytes, clock: Clock) -> str:
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as cleanup:
        # Keep both ends of the pipe open here, to tell afterwards whether the interceptor read the stage.
        reading, writing = os.pipe()
        stdin = cleanup.enter_context(open(reading, "rb", buffering=0))
        feed, _ = await loop.connect_write_pipe(asyncio.Protocol, io.FileIO(writing, "w"))
        cleanup.callback(_drop_unsent, feed)
        feed.write(stage)
        feed.close()

        group = _start(settings, reading)
        cleanup.callback(group.kill)
        group.on_exit(group.kill)  # the interceptor's leftover children would hold the pipes open
        try:
            async with clock.timeout(INTERCEPTOR_SECONDS):
                outputs = _read(group.leader.stdout), _read(group.leader.stderr)
                output, complaint, status = await asyncio.gather(*outputs, group.wait())
        except TimeoutError:
            raise Rejected(f"the user's interceptor gave no answer in {INTERCEPTOR_SECONDS} s.") from None
        os.set_blocking(reading, False)
        left_unread = feed.get_write_buffer_size() or stdin.read(1)

    if len(output) > _MAX_OUTPUT_BYTES:
        raise Rejected(f"the user's interceptor printed over {format_size(_MAX_OUTPUT_BYTES)}.")
    if status != 0:
        reason = complaint[-2000:].decode(errors="replace").strip()
        raise Rejected(f"the user's interceptor exited with status {status}. {reason}".strip())
    if not output.strip():
        raise Rejected("the user's interceptor printed nothing.")
    if left_unread:
        raise Rejected("the user's interceptor exited without reading the whole stage.")
    try:
        return output.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Rejected("the user's interceptor printed text that is not UTF-8.") from None


def _drop_unsent(feed: asyncio.WriteTransport) -> None:
    if feed.get_write_buffer_size():  # with nothing left to send, the pipe has closed already
        feed.abort()


def _start(settings: Settings, stdin: int) -> ProcessGroup:
    assert settings.interceptor
    rules = {"RETYPE_RULES": json.dumps(settings.rules), "RETYPE_RULE_MODE": settings.rule_mode}
    try:
        return ProcessGroup(
            settings.interceptor,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=settings.interceptor_dir,
            env=os.environ | rules,
        )
    except (OSError, ValueError) as error:
        raise Rejected(f"the user's interceptor could not start: {error}.") from None


async def _read(pipe: IO[bytes] | None) -> bytes:
    """All that a pipe delivers, up to just past the limit. Closing it then stops the writer."""
    reader = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
    try:
        return await reader.readexactly(_MAX_OUTPUT_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    finally:
        transport.close()
