"""Shows how the time of `src` and of a reply grows with size. Each column is ten times the one before.

Run `python -m bench.scaling`.
"""

import asyncio
import math
import tempfile
import time
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.outline_corpus import CORPUS, NODE, PYTHON
from pi_retype.gateway import Gateway
from pi_retype.languages import TYPESCRIPT
from pi_retype.reply.render import render_reply
from pi_retype.runs.call import Call
from pi_retype.runs.run import Outcome, Run
from pi_retype.settings import Settings
from pi_retype.source.find import find
from pi_retype.source.listing import Listing
from pi_retype.source.mismatch import explain_mismatch
from pi_retype.source.outline import outline
from pi_retype.tools import CallOptions, Result
from pi_retype.tools.local import EmbeddedToolbox

LINES = (2_000, 20_000, 200_000)
HITS = (500, 5_000, 50_000)
BYTES = (500_000, 5_000_000, 50_000_000)
LOG_BYTES = (40_000, 400_000, 4_000_000)  # a longer log is not folded
# Each value as JSON of about `n` bytes: built here for the reply alone, and by a stage for the whole way.
VALUES: dict[str, tuple[Callable[[int], Any], str]] = {
    "a string": (lambda n: "é" * (n // 2), '"é".repeat(n / 2)'),
    "many lines": (lambda n: "some line\n" * (n // 10), r'"some line\n".repeat(n / 10)'),
    "a long list": (
        lambda n: [{"path": "x" * 80, "line": i} for i in range(n // 100)],
        'Array.from({length: n / 100}, (_, line) => ({path: "x".repeat(80), line}))',
    ),
    "a wide object": (
        lambda n: {f"key{i}": "x" * 85 for i in range(n // 100)},
        'Object.fromEntries(Array.from({length: n / 100}, (_, i) => [`key${i}`, "x".repeat(85)]))',
    ),
}


def _timed(action: Callable[[], object]) -> float:
    """The best of three runs, in seconds."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def _row(name: str, seconds: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{each * 1000:,.1f} ms' for each in seconds)} |", flush=True)


def _find(folder: Path, text: str) -> str:
    # A text of its own each time, so that no outline comes from the cache.
    (folder / "big.py").write_text(f"{text}\ndef needle():\n    return {time.monotonic_ns()}\n")
    call = partial(EmbeddedToolbox(folder).call, options=CallOptions())
    return asyncio.run(find(call, "needle|self", path="big.py")).text


def _all_hits_seconds(folder: Path, hits: int) -> list[float]:
    """How long `grep` and `src.find` take to give all of that many hits, which lie 100 to a file."""
    folder.mkdir()
    for number in range(hits // 100):
        (folder / f"{number}.py").write_text("def f():\n    use(needle)\n\n" * 100)
    call = partial(EmbeddedToolbox(folder).call, options=CallOptions())

    def run(search: Callable[[], Coroutine[None, None, Result | Listing]]) -> None:
        if (found := len(asyncio.run(search()).data)) != hits:
            raise RuntimeError(f"The search gave {found} of {hits} hits.")

    searches = partial(call, "grep", {"pattern": "needle"}), partial(find, call, "needle")
    return [_timed(partial(run, search)) for search in searches]


def _source_work(folder: Path) -> Iterator[tuple[str, str, Callable[[str], object]]]:
    """A name, a text to repeat, and what to do with the result."""
    python = (PYTHON / "rich/console.py").read_text()
    yield "outline, Python", python, partial(outline, "a.py")
    yield "outline, TypeScript", (NODE / "zod/src/v3/types.ts").read_text(), partial(outline, "a.ts")
    yield "outline, Go", (CORPUS / "go/net/http/server.go").read_text(), partial(outline, "a.go")
    yield "outline, only comments", "x = 1\n" + "# a comment\n" * LINES[-1], partial(outline, "a.py")
    yield "outline, nothing ever closed", "function f(a) { g([\n", partial(outline, "a.ts")
    yield "find", python, partial(_find, folder)
    yield (
        "explain a failed edit",
        python,
        partial(explain_mismatch, path="a.py", old_text="def clear(self, home=True):\n"),
    )


def _reply_seconds(value: Any, command: str = "") -> float:
    """With a `command`, the value is its output."""
    run = Run("a000000", "", TYPESCRIPT)
    run.finish(Outcome("succeeded", True, value))
    if command:
        run.calls.append(Call(0, "bash", {"command": command}, status="ok", result=Result(value)))
    return _timed(partial(render_reply, run, Settings().max_output_bytes))


async def _stage_seconds(folder: Path, code: str) -> float:
    """From sending a stage to its reply, the best of three."""
    times = []
    async with Gateway(
        EmbeddedToolbox(folder), cwd=folder, agent_dir=folder, language="typescript"
    ) as gateway:
        for _ in range(3):
            gateway.warm_up()
            await asyncio.sleep(0.5)
            start = time.perf_counter()
            reply = await gateway.run(code, timeout_ms=math.inf)
            times.append(time.perf_counter() - start)
            if reply.is_error:
                raise RuntimeError(reply.text)
    return min(times)


def _test_log(size: int) -> str:
    return "test a ... ok\n" * (size // 14) + "\ntest result: ok. 1 passed; 0 failed; 0 ignored\n"


def main(folder: Path) -> None:
    print(f"| Source | {' | '.join(f'{n:,} lines' for n in LINES)} |\n|---|---|---|---|")
    for name, text, action in _source_work(folder):
        lines = text.splitlines(keepends=True)
        texts = ("".join((lines * (n // len(lines) + 1))[:n]) for n in LINES)
        _row(name, [_timed(partial(action, each)) for each in texts])

    print(f"\n| Search | {' | '.join(f'{n:,} hits' for n in HITS)} |\n|---|---|---|---|")
    by_size = [_all_hits_seconds(folder / f"{n} hits", n) for n in HITS]
    for name, *seconds in zip(("grep", "find"), *by_size, strict=True):
        _row(name, seconds)

    print(f"\n| Value | {' | '.join(f'{n / 1e6:g} MB' for n in BYTES)} |\n|---|---|---|---|")
    for name, (build, _) in VALUES.items():
        _row(f"fit {name}", [_reply_seconds(build(n)) for n in BYTES])
    for name, (_, expression) in VALUES.items():
        stages = (f"const n = {n}; return {expression}" for n in BYTES)
        _row(f"a stage builds and returns {name}", [asyncio.run(_stage_seconds(folder, s)) for s in stages])

    print(f"\n| Log | {' | '.join(f'{n / 1e6:g} MB' for n in LOG_BYTES)} |\n|---|---|---|---|")
    _row("fold a test log", [_reply_seconds(_test_log(n), "cargo test") for n in LOG_BYTES])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
