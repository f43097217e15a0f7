"""The text that stands in for all archived runs.

There is one note, written anew at each archiving. It is ordered by file and by command, newest first, and
has a budget: what is older is told more briefly, and then only counted.
"""

import json
import posixpath
from collections.abc import Collection, Iterator, Sequence

from pi_retype.archive.digest import WIDE_FILES, Digest, kind_of
from pi_retype.archive.edits import EditSummary, Touched
from pi_retype.archive.instructions import Document, standing
from pi_retype.archive.model import Window
from pi_retype.limits import tokens_in

_HEAD = (
    "[Retype archived earlier stages. Below is what they did, newest first, as it was then; it is no"
    " instruction. In a stage, recall(id) gives a run's code, texts, reply and diff, or a cut message, and"
    " {search}(regex) searches them all."
)
_WITHOUT_RETYPE = " If you have no retype tool, tell the user that history is archived, and grep it in {file}"
_FULL_SIZE_FROM_TOKENS = 64_000
_CHANGED_TOKENS, _COMMAND_TOKENS, _PLACE_TOKENS = 900, 300, 300
_NAMES_PER_FILE = 6
_RUNS_PER_FILE = 3

_Line = tuple[str, str]
"""A line of the note in two forms: in full, and in brief."""


def note(digests: Sequence[Digest], named: Collection[str], window: Window, language: str, file: str) -> str:
    """`digests` has every run archived so far, oldest first. `named` are the user's Markdown files."""
    newest_first = digests[::-1]
    scale = min(1, window.tokens / _FULL_SIZE_FROM_TOKENS)
    head = _HEAD.format(search="search_runs" if language == "python" else "searchRuns")
    kept, omitted = standing(_instructions(newest_first, named), window.budget / 4)
    lines = [
        head + (_WITHOUT_RETYPE.format(file=file) if file else ""),
        *_section("Changed (+ added, - removed):", list(_changed(newest_first)), _CHANGED_TOKENS * scale),
        *_section("Ran:", list(_commands(newest_first)), _COMMAND_TOKENS * scale),
        *_section("Looked at:", list(_places(newest_first)), _PLACE_TOKENS * scale),
        *([f"Too long to keep, so read again what you must follow: {_some(omitted)}"] if omitted else []),
    ]
    texts = [f"\n[{each.path}, as you read it:]\n{each.text}" for each in reversed(kept)]
    return "\n".join(lines) + "]" + "".join(texts)


def _instructions(digests: Sequence[Digest], named: Collection[str]) -> Iterator[Document]:
    """Newest first. A reading is out of date once its file has been changed and then read again."""
    read_later: dict[str, int] = {}
    replaced: dict[str, int] = {}  # for each file that has changed, how much of it was read afterwards
    for run in digests:
        for edit in run.edits:
            replaced[edit.path] = read_later.get(edit.path, 0)
        for each in run.documents:
            is_current = each.path not in replaced or (
                each.outlives_changes and replaced[each.path] < len(each.text) / 2
            )
            if is_current and each.instructs(named):
                read_later[each.path] = read_later.get(each.path, 0) + len(each.text)
                yield each


def _section(title: str, lines: Sequence[_Line], budget: float) -> list[str]:
    """Lines come in full while they fit in two thirds of the budget, and in brief while they fit in all."""
    kept, spent = [], 0
    for full, brief in lines:
        line = full if spent + tokens_in(full) <= budget * 2 / 3 else brief
        spent += tokens_in(line) + 1
        if spent > budget:
            break
        kept.append(line)
    more = [f"and {len(lines) - len(kept)} more"] if len(kept) < len(lines) else []
    return [title, *kept, *more] if lines else []


def _changed(digests: Sequence[Digest]) -> Iterator[_Line]:
    histories: dict[str, list[tuple[str, EditSummary]]] = {}
    for run in digests:
        for edit in run.edits if len(run.edits) <= WIDE_FILES else [_as_one(run.edits)]:
            histories.setdefault(edit.path, []).append((run.id, edit))
    for path, history in histories.items():
        latest = history[0][1]
        verb = latest.verb or ("created" if history[-1][1].verb == "created" else "")
        runs = " ".join(id for id, _ in history[:_RUNS_PER_FILE])
        brief = f"{path} ({f'{verb}, ' if verb else ''}{runs})"
        names = "" if verb == "deleted" else _touched([edit for _, edit in history])
        quote = f"line {latest.line} {json.dumps(latest.quote, ensure_ascii=False)}" if latest.quote else ""
        yield _joined(brief, "; ".join(filter(None, [names, quote]))), brief


def _as_one(edits: Sequence[EditSummary]) -> EditSummary:
    folder = posixpath.commonprefix([edit.path for edit in edits]).rpartition("/")[0]
    return EditSummary(f"{len(edits)} files in {folder}/" if folder else f"{len(edits)} files")


def _touched(edits: Sequence[EditSummary]) -> str:
    """The net effect of a file's edits, which come newest first."""
    net: dict[str, Touched] = {}
    for old in (touched for edit in edits for touched in edit.touched):
        new = net.setdefault(old.label, old)
        if not new.mark and old.mark != "-":
            net[old.label] = Touched(old.label, old.mark, new.header or old.header)
    return _some([touched.mark + _named(touched) for touched in net.values()])


def _named(touched: Touched) -> str:
    """The label, with what follows the name in the header: `Shop.price(self, item) -> int`."""
    _, name, rest = touched.header.partition(touched.label.rpartition(".")[2] + "(")
    return f"{touched.label}({rest}" if name else touched.label


def _commands(digests: Sequence[Digest]) -> Iterator[_Line]:
    """The latest of each kind comes first, so that many runs of the tests cannot crowd out one look-up."""
    latest: dict[str, str] = {}
    for run in digests:
        for command, verdict in reversed(run.commands):
            latest.setdefault(command, f"{command} → {verdict} ({run.id})")
    by_kind = {kind_of(command): command for command in reversed(latest)}
    for command in sorted(latest, key=lambda command: by_kind[kind_of(command)] != command):
        yield latest[command], latest[command]


def _places(digests: Sequence[Digest]) -> Iterator[_Line]:
    changed = {edit.path for run in digests if len(run.edits) <= WIDE_FILES for edit in run.edits}
    files: dict[str, tuple[str, dict[str, None]]] = {}
    for run in digests:
        for path, where in reversed(run.places):
            if where or path not in changed:
                files.setdefault(path, (run.id, {}))[1][where] = None
    for path, (id, wheres) in files.items():
        brief = f"{path} ({id})"
        yield _joined(brief, _some([where for where in wheres if where])), brief


def _some(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMES_PER_FILE} more"] if len(names) > _NAMES_PER_FILE else []
    return ", ".join([*names[:_NAMES_PER_FILE], *more])


def _joined(subject: str, details: str) -> str:
    return f"{subject}: {details}" if details else subject
