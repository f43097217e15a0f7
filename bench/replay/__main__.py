"""`python -m bench.replay SESSION…`"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from bench.paired.exchanges import CACHED_PRICE
from bench.replay import BadSession
from bench.replay.chart import draw
from bench.replay.comparison import compare
from bench.replay.session import Session, load
from bench.replay.table import rows_of, table
from pi_retype.settings import Settings

_CHART = Path("bench-results/replay.png")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(no_args_is_help=True)
def replay(
    sessions: Annotated[list[Path], typer.Argument(help="Pi's session files, or folders of them.")],
    held_out: Annotated[list[Path] | None, typer.Option(help="A file or folder to report apart.")] = None,
    chart: Annotated[Path, typer.Option(dir_okay=False, help="Where the PNG goes.")] = _CHART,
    archive_tokens: Annotated[int, typer.Option(min=1, help="The archiveTokens setting.")] = (
        Settings.archive_tokens or 1
    ),
    cached_price: Annotated[
        float, typer.Option(min=0.001, max=1, help="Of a cached token, if a fresh one costs 1.")
    ] = CACHED_PRICE,
    compact_too: Annotated[
        bool, typer.Option("--compact-too", help="With the archive, Pi compacts at 60k as well.")
    ] = False,
) -> None:
    """Shows what the archive would have saved on Pi sessions. No model is called, and nothing is sent."""
    if chart.suffix.lower() != ".png":
        sys.exit(f"The chart is a PNG, so {chart} will not do. Give --chart a name that ends in .png.")
    paths = {"Tuning": sessions, "Held out": held_out} if held_out else {"": sessions}
    try:
        groups = {
            title: [
                compare(session, archive_tokens, cached_price, compact_too) for session in _sessions_in(group)
            ]
            for title, group in paths.items()
        }
    except BadSession as error:
        sys.exit(str(error))
    rows = rows_of(groups)
    print(table(rows))
    try:
        draw(rows, chart)
    except OSError as error:
        sys.exit(f"Cannot write {chart}: {error.strerror}. Name another place with --chart.")
    print(f"Chart: {chart}", file=sys.stderr)


def _sessions_in(paths: Sequence[Path]) -> Iterator[Session]:
    """A file that was named must be a session. One that was found in a folder is skipped if it is none."""
    for path in paths:
        is_empty = True
        for file in sorted(path.rglob("*.jsonl")) if path.is_dir() else [path]:
            try:
                session = load(file)
            except BadSession as error:
                if file == path:
                    raise
                print(f"Skipped: {error}", file=sys.stderr)
                continue
            for remark in session.remarks:
                print(f"{file}: {remark}.", file=sys.stderr)
            is_empty = False
            yield session
        if is_empty:
            raise BadSession(f"{path} holds no session to replay. Pi keeps them in ~/.pi/agent/sessions.")


if __name__ == "__main__":
    app(prog_name="python -m bench.replay")
