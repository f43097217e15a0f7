"""Times wide searches and replacements in the real Pi, on a copy of Python's standard library.

Where an extension has hooks on tools, each file with hits is also read. The two columns show what that costs.
The model is scripted. Run `python -m bench.file_tools`.
"""

import json
import shutil
import sysconfig
import tempfile
from pathlib import Path

from tests.driver import Model, Pi, stage

HOOK = 'export default (pi) => pi.on("tool_call", () => {});'
ROWS = "".join(f"{number},stale_value\n" for number in range(10_000))
CALLS = (
    'tools.grep({ pattern: "def namedtuple" })',
    'src.find("def namedtuple")',
    'src.find("no_such_name_at_all")',
    'src.find("OrderedDict")',
    'src.find("^import os$")',
    'tools.grep({ pattern: "raise ValueError" })',
    'tools.find({ pattern: "*" })',
    r'src.replaceAll(/(?<!\.)\bnamedtuple\b/, "named_tuple")',
    'src.replaceAll("stale_value", "fresh_value")',
    'tools.write({ path: "rows.csv", content: texts.rows })',
)
TIMED = """const start = performance.now(), { data, truncated } = await %s;
const files = new Set((data ?? []).map((each) => each.path ?? each)).size;
return JSON.stringify([Math.round(performance.now() - start), files, !!truncated])"""


def measure(folder: Path, *, has_hook: bool) -> list[tuple[int, int, bool]]:
    """For each call: its milliseconds, the files in its result, and whether that was cut."""
    project = folder / "project"
    ignored = shutil.ignore_patterns("site-packages", "__pycache__", "*.so", "*.a")
    shutil.copytree(sysconfig.get_path("stdlib"), project, ignore=ignored)
    (project / "rows.csv").write_text(ROWS)
    (folder / "hook.ts").write_text(HOOK)
    stages = [
        stage(TIMED % call, timeout_ms=300_000, texts={"rows": ROWS} if "texts" in call else {})
        for call in CALLS
    ]
    with Model() as model:
        pi = Pi(folder / "agent", project, model)
        pi.add_retype()
        pi.configure("retype.json", archiveTokens=None)
        replies = pi.play(*stages, flags=("-e", str(folder / "hook.ts")) if has_hook else ())
    return [json.loads(reply.split("\n")[0]) for reply in replies]


def main() -> None:
    columns = []
    for has_hook in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), has_hook=has_hook))
    print("| Call | Files | ms | ms with a hook |\n|---|---|---|---|")
    for call, (plain, files, is_cut), (hooked, _, _) in zip(CALLS, *columns, strict=True):
        print(f"| `{call}` | {files}{' (cut)' if is_cut else ''} | {plain} | {hooked} |")


if __name__ == "__main__":
    main()
