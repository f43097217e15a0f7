"""Passes a stage through the user's interceptor, a program that may rewrite or refuse it."""

import asyncio
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import replace

from pi_retype.limits import INTERCEPTOR_SECONDS, STAGE_BYTES, format_size
from pi_retype.policy import Admitted, Rejected
from pi_retype.processes import ProcessGroup
from pi_retype.settings import Settings

_SET_TEXTS = "__texts("  # a function in both runtimes
_MAX_OUTPUT_BYTES = 8 * STAGE_BYTES  # room for the escapes of inlined texts


async def intercept(admitted: Admitted, texts: Mapping[str, str], settings: Settings) -> Admitted:
    """The interceptor's version of the stage. It carries its own `texts`."""
    inlined = f"{_SET_TEXTS}{json.dumps(texts, ensure_ascii=False)});\n" if texts else ""
    code = await _run(settings, (inlined + admitted.code).encode(errors="backslashreplace"))
    if not code.strip():
        raise Rejected("the user's interceptor printed nothing.")
    return replace(admitted, code=code, preamble_lines=int(code.startswith(_SET_TEXTS)))


async def _run(settings: Settings, source: bytes) -> str:
    assert settings.interceptor
    rules = {"RETYPE_RULES": json.dumps(settings.rules), "RETYPE_RULE_MODE": settings.rule_mode}
    try:
        group = ProcessGroup(
            settings.interceptor,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=settings.interceptor_dir,
            env=os.environ | rules,
        )
    except OSError as error:
        raise Rejected(f"the user's interceptor could not start: {error}.") from None

    loop = asyncio.get_running_loop()
    output, complaint = _Collector(), _Collector()
    pipes: list[asyncio.BaseTransport] = []
    try:
        pipes.append((await loop.connect_read_pipe(lambda: output, group.leader.stdout))[0])
        pipes.append((await loop.connect_read_pipe(lambda: complaint, group.leader.stderr))[0])
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, group.leader.stdin)
        stdin.write(source)
        stdin.close()
        async with asyncio.timeout(INTERCEPTOR_SECONDS):
            status = await group.wait()
            group.kill()  # what it left behind would hold the pipes open
            await output.closed.wait()
            await complaint.closed.wait()
    except TimeoutError:
        raise Rejected(f"the user's interceptor gave no answer in {INTERCEPTOR_SECONDS} s.") from None
    finally:
        group.kill()
        for pipe in pipes:
            pipe.close()

    if len(output.data) > _MAX_OUTPUT_BYTES:
        raise Rejected(f"the user's interceptor printed over {format_size(_MAX_OUTPUT_BYTES)}.")
    if status != 0:
        reason = complaint.data[-2000:].decode(errors="replace").strip()
        raise Rejected(f"the user's interceptor exited with status {status}. {reason}".strip())
    try:
        return output.data.decode()
    except UnicodeDecodeError:
        raise Rejected("the user's interceptor printed text that is not UTF-8.") from None


class _Collector(asyncio.Protocol):
    """Keeps what a pipe delivers, and hangs up on a writer that does not stop."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self.data += data
        if len(self.data) > _MAX_OUTPUT_BYTES:
            self._transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
