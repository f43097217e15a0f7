"""What is worth remembering of one run.

A record holds text that the model never saw, and that a hook might have kept from it. So apart from paths,
names of definitions and exit statuses, a digest holds only text that occurs in the run's stage or reply.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from pi_retype.archive.edits import EditSummary, edit_of
from pi_retype.archive.instructions import Document, may_instruct, part_showing
from pi_retype.limits import tokens_in
from pi_retype.runs.change import Change

WIDE_FILES = 8
"""The note does not list the files of a change or a search that covers more than this many."""

_RecordedCall = Mapping[str, Any]
_PRINTS_FILES = re.compile(
    r"(?:^|[;&\n])\s*(?:cat|head|tail|nl|sed -n) ([^|;&<>\n]*)(?![^|;&\n]*(?:<|(?<!2)>))"
)
_FILE_NAME = re.compile(r"""["']([^"']+\.\w+)["']|([^\s"']*\.[A-Za-z]\w*)(?!\S)""")
_ONLY_LOOKS = re.compile(
    r"\s*(?:cd|cat|head|tail|nl|sed -n|grep|rg|ls|find|wc|sort|echo|pwd"
    r"|git (?:diff|log|show|status|grep))\b[^<>]*"
)
_VERDICT = re.compile(r"\b\d+ (?:passed|failed|passing|failing|errors?)\b|^(?:ok|OK|FAIL|FAILED|PASS)\b")
_UNQUOTED_WORD = re.compile(r"""[^\s"'\\]*\w[^\s"'\\,}\]]*""")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NOT_COMMANDS = ("read", "edit", "write", "grep", "find", "ls", "recall", "undo")


@dataclass(frozen=True)
class Digest:
    id: str
    edits: tuple[EditSummary, ...] = ()
    commands: tuple[tuple[str, str], ...] = ()
    """Each command or use of another tool, with how it ended."""
    places: tuple[tuple[str, str], ...] = ()
    """Where the run looked: a path, and a definition, a range of lines or nothing."""
    reads: frozenset[str] = frozenset()
    """The files that the run showed. The plan uses them to notice a file that is read again."""
    documents: tuple[Document, ...] = ()
    """What the run showed of files that may be instructions."""

    @property
    def instruction_tokens(self) -> int:
        return sum(tokens_in(document.text) for document in self.documents if document.is_rules)


@dataclass(frozen=True)
class Exchange:
    """What the model wrote and read of a run."""

    stage: str
    reply: str


def digest(
    id: str,
    seen: Exchange,
    calls: Sequence[_RecordedCall],
    changes: Sequence[Change],
    cwd: str = "",
    text_of: Callable[[str], str] = lambda path: "",
) -> Digest:
    """`calls` are as the record has them. `text_of` helps to tell a file from the rest of a call's output."""
    quotable = f"{seen.stage}\n{seen.reply}"

    def short(path: str) -> str:
        return (path.removeprefix(cwd.rstrip("/") + "/") if cwd else path).removeprefix("./")

    net: dict[str, Change] = {}
    for change in changes:
        path = short(change.path)
        net[path] = replace(net[path].then(change) if path in net else change, path=path)
    edits = [
        edit_of(change, quotable, len(net) <= WIDE_FILES)
        for change in net.values()
        if change.private or change.before != change.after
    ]

    calls = [call for call in calls if isinstance(call.get("args"), Mapping)]
    done = [call for call in calls if call.get("status") == "ok"]
    written = [short(str(call["args"].get("path"))) for call in done if call["name"] in ("edit", "write")]
    if not changes:  # an older record stores no changes
        edits = [EditSummary(path) for path in dict.fromkeys(written)]

    own = [call for call in done if not call.get("inner")]
    shown = [(short(path), where) for call in own for path, where in _shown(call)]
    found = [(short(path), where) for call in own for path, where in _found(call)]
    documents = [
        Document(short(path), part_showing(seen.reply, _text_shown(call, path, text_of)))
        for call in own
        for path in dict(_shown(call))
        if may_instruct(path)
    ]
    return Digest(
        id,
        tuple(edits),
        tuple(_commands(calls, quotable, cwd)),
        (*_if_narrow(found), *_if_narrow(shown)),
        frozenset(path for path, _ in shown),
        tuple(documents),
    )


def _commands(calls: Sequence[_RecordedCall], seen: str, cwd: str) -> list[tuple[str, str]]:
    """Each command's latest verdict. Where one must stand for several, it is a failure if there was any."""
    latest: dict[str, tuple[bool, str, str]] = {}
    for call in calls:
        if not call.get("inner") and (told := _command(call, seen, cwd)):
            latest.pop(key := repr((call["name"], call["args"].get("command") or call["args"])), None)
            latest[key] = bool(call.get("exitCode") or call.get("status") != "ok"), *told
    rows = [*latest.values()]
    if len(rows) > min(WIDE_FILES, len({command for _, command, _ in rows})):
        last_of_kind = {kind_of(row[1]): row for row in sorted(rows, key=itemgetter(0))}
        rows = sorted(last_of_kind.values(), key=itemgetter(0))
    return [(command, verdict) for _, command, verdict in rows[-WIDE_FILES:]]


def kind_of(command: str) -> str:
    """A tool's name, or the first words of a command."""
    return " ".join(command.partition(" {")[0].split()[:3])


def _if_narrow(places: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(places)) if len(dict(places)) <= WIDE_FILES else []


def _shown(call: _RecordedCall) -> Iterator[tuple[str, str]]:
    if call["name"] == "read":
        yield str(call["args"].get("path")), ""
    elif call["name"] == "bash":
        for words in _PRINTS_FILES.findall(str(call["args"].get("command"))[:2000]):
            yield from ((quoted or bare, "") for quoted, bare in _FILE_NAME.findall(words))
    elif call["name"] == "src.show":
        asked = [str(place).partition("#") for place in call["args"].get("places", ())]
        for excerpt in call.get("data") or ():
            path = excerpt["path"]
            symbols = [symbol for file, _, symbol in asked if symbol and path.endswith(file)]
            yield from ((path, where) for where in symbols or [f"{excerpt['start']}-{excerpt['end']}"])


def _text_shown(call: _RecordedCall, path: str, text_of: Callable[[str], str]) -> str:
    output = str(call.get("text") or "")
    if call["name"] == "src.show":
        sections = re.split(r"^(?=== )", output, flags=re.MULTILINE)
        return "".join(section for section in sections if section.startswith(f"== {path}")) or output
    file = text_of(path).strip() if call["name"] == "bash" else ""
    return file if file and file in output else output


def _found(call: _RecordedCall) -> Iterator[tuple[str, str]]:
    if call["name"] == "src.find":
        yield from ((hit["path"], hit.get("symbol", "")) for hit in call.get("data") or ())


def _command(call: _RecordedCall, seen: str, cwd: str) -> tuple[str, str] | None:
    name, arguments = call["name"], call["args"]
    if name in _NOT_COMMANDS or name.startswith("src."):
        return None
    if name != "bash":
        text = _seen_words(json.dumps(arguments, ensure_ascii=False), seen, 80)
        return f"{name} {text}", str(call.get("status"))
    command = str(arguments.get("command")).removeprefix(f"cd {cwd} && ")
    steps = re.split(r"&&|[;|\n]+", re.sub(r"""2>\S+|"[^"]*"|'[^']*'""", "", command))
    if all(map(_ONLY_LOOKS.fullmatch, steps)):
        return None
    return _seen_words(command, seen, 120), _verdict(call, seen)


def _seen_words(text: str, seen: str, chars: int) -> str:
    """The start of `text`, with "…" for each word that a stage computed and the model never saw."""
    return _clip(
        _UNQUOTED_WORD.sub(lambda word: word[0] if word[0] in seen else "…", text[: 5 * chars]), chars
    )


def _verdict(call: _RecordedCall, seen: str) -> str:
    if call["args"].get("background") and (id := (call.get("data") or {}).get("id")):
        return f"started as job {id}"
    code = call.get("exitCode")
    ending = str(call.get("status")) if code is None else f"exit {code}"
    last = _COLOUR.sub("", str(call.get("text") or call.get("error") or "")[-2000:]).splitlines()
    last = [line for line in (line.strip("= \t") for line in last) if line][-6:]
    # Keep every line with a count: one that says "passed" may stand beside one that says "failed".
    told = [line for line in last if _VERDICT.search(line)] or (
        [] if ending in ("ok", "exit 0") else last[-1:]
    )
    told = [line for line in told if line in seen]
    return f"{ending}: {_clip('; '.join(told), 140)}" if told else ending


def _clip(text: str, chars: int) -> str:
    line = " ".join(text[: 4 * chars].split())
    if len(line) <= chars and len(text) <= 4 * chars:
        return line
    # Cut between words: a hook that redacts the request would not recognise half of a secret.
    return line[: chars + 1].rpartition(" ")[0] + "…"
