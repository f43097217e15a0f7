"""Times a change to 200 files and to 2,000, and its undo, through the real Pi with a scripted model.

Run `python -m bench.changes`.
"""

import statistics
import tempfile
import time
from pathlib import Path

from tests.driver import Model, Pi, Rpc, script, stage

_COUNTS = (200, 2000)
_SAMPLES = 3
_SOURCE = "".join(f"def step_{n}(items):\n    return old_name(items) * {n}\n\n\n" for n in range(25))
_STAGES = {"Replaced": 'return src.replaceAll(/\\bold_name\\b/, "new_name")', "Undid": "return undo()"}


def _seconds(folder: Path, count: int) -> list[float]:
    """The median for each stage, from the user's message until Pi is idle again."""
    times: dict[str, list[float]] = {word: [] for word in _STAGES}
    with Model() as model:
        pi = Pi(folder / "agent", folder / "project", model)
        pi.add_retype()
        for number in range(count):
            (pi.cwd / f"part{number % 20}").mkdir(exist_ok=True)
            (pi.cwd / f"part{number % 20}/module{number}.py").write_text(_SOURCE)
        with Rpc(pi) as rpc:
            rpc.prompt()
            for word, code in [*_STAGES.items()] * _SAMPLES:
                model.respond = script(stage(code, timeout_ms=600_000))
                start = time.perf_counter()
                rpc.send("prompt", message="go")
                rpc.expect("agent_settled", timeout=600)
                times[word].append(time.perf_counter() - start)
                if not (reply := model.requests[-1].replies[-1]).startswith(word):
                    raise RuntimeError(reply)
    return [*map(statistics.median, times.values())]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        few, many = (_seconds(Path(folder, str(count)), count) for count in _COUNTS)
    print(f"| Seconds | {_COUNTS[0]} files | {_COUNTS[1]:,} files | Ratio |\n|---|---|---|---|")
    for name, small, large in zip(("`src.replaceAll`", "`undo`"), few, many, strict=True):
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


if __name__ == "__main__":
    main()
