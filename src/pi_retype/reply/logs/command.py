"""Reads a shell command for what it says about its output: whose log it is, and what else is in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

ANY = "any"  # a script or a task runner, which may start any runner

_RUNNERS = {
    "pytest": r"py\.?test(-3)?",
    "unittest": r"unittest",
    "tsc": r"(vue-)?tsc|tsgo",
    "gcc": r"([\w.]+-)*(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-\d+)?",
    "mocha": r"mocha",
    "jest": r"jest",
    "vitest": r"vitest",
    "cargo": r"cargo|rustc",
    "go": r"go",
    ANY: r"g?make|cmake|ninja|just|tox|nox|npm|pnpm|yarn"
    r"|([\w-]*[_.-])?(run|(run)?tests?|build|check|ci)([_.-][\w.-]*)?",
}
# Programs that run one of their arguments.
_LAUNCHER = (
    r"python[\d.]*|node|tsx|(ba|z|da)?sh|env|time|timeout|nice|sudo|xargs|xvfb-run|stdbuf|exec|npx|bunx"
    r"|uvx?|poetry|pipenv|pdm|hatch|conda|coverage|if|then|else|do|!|\{"
)
_SILENT = {"", "cd", "export", "source", ".", "set", "unset", "mkdir", "rm", "true", "exit", "}"}
_VIEWERS = {"cat", "head", "tail", "sed", "awk", "grep", "rg", "git", "gh", "curl"}
_TOKEN = re.compile(
    r"""\#.*|\d?>&\d|&>>?|\d?>>?|\|\||&&|\|&|[;&|()\n]|(?:[^\s;&|()>'"\\]++|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++"""
)
_SAVED_LOG = re.compile(r"\.(log|out)$|(log|out|output|errors?|results?)\.txt$")
_WANTS_ALL = re.compile(
    r"-[qvx]*s[qvx]*|--(capture=no|no-?capture|co|collect-?only|cov.*|durations.*|list.*)"
)
_WANTS_NAMES = re.compile(r"-[vtg]|-run|--(verbose|grep|test-name-pattern|testNamePattern|reporter)(=.*)?")
_HEREDOC = re.compile(r"""(<<-? ?['"]?(\w++)['"]?.*+\n)(?s:.*?)(?:^\t*\2$|\Z)""", re.MULTILINE)


@dataclass(frozen=True)
class Command:
    runners: tuple[str, ...]  # one for each part that runs tests or builds
    alone: bool  # no other part prints anything
    views_text: bool  # another part shows stored text, which could quote a log
    wants_all: bool  # it asks for prints or a listing, so repeats are not noise
    wants_names: bool  # it asks which tests ran


def read_command(command: str) -> Command | None:
    """None if no part of the command writes a log, or if its log cannot be told from the rest."""
    runners: list[str] = []
    others: list[list[str]] = []
    written: set[str] = set()
    options: list[str] = []
    cut_short = False
    for words, *filters in _pipelines(command):
        program = _name(words[0]) if words else ""
        if runner := _runner(words):
            if any(each and _name(each[0]) not in ("tail", "head", "tee", "cat") for each in filters):
                return None  # the lines were already chosen, and blocks are no longer whole
            runners.append(runner)
            written.update(words[at + 1] for at, word in enumerate(words[:-1]) if word.endswith(">"))
            cut_short |= any("head" in each for each in filters)
            options += words
        elif program in ("cat", "tail") and words[-1] in written:
            continue  # the log that this very command wrote
        elif program not in _SILENT:
            others.append([program, *words[1:]])
    viewed = [word for words in others if words[0] in _VIEWERS for word in words]
    alone = len(runners) == 1 and not others
    if not runners or (cut_short and not alone) or any(map(_SAVED_LOG.search, viewed)):
        return None
    wants_all, wants_names = (any(map(asks.fullmatch, options)) for asks in (_WANTS_ALL, _WANTS_NAMES))
    return Command(tuple(runners), alone, bool(viewed), wants_all, wants_names)


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    """Each pipeline, as the words of its programs without leading assignments."""
    pipeline: list[list[str]] = [[]]
    for token in _TOKEN.findall(_HEREDOC.sub(r"\1", command).replace("\\\n", " ")):
        if token in ("|", "|&"):
            pipeline.append([])
        elif token in (";", "&", "&&", "||", "(", ")", "\n"):
            yield pipeline
            pipeline = [[]]
        elif token[0] != "#" and (pipeline[-1] or not re.match(r"\w+=", token)):
            pipeline[-1].append(token.strip("'\""))
            if len(pipeline[-1]) > 2 and re.fullmatch(r"(ba|z)?sh -l?c", " ".join(pipeline[-1][-3:-1])):
                *whole, pipeline = _pipelines(token[1:-1])
                yield from whole
    yield pipeline


def _runner(words: list[str]) -> str | None:
    for at, word in enumerate(words):
        name = _name(word)
        if name in ("node", "tsx") and "--test" in words:
            return "node"
        if word == "test" and at == 0:
            return None  # the shell's own
        if re.fullmatch(_LAUNCHER, name) or (at and re.match(r"-|\d|\w+=|run$", word)):
            continue
        runner = next((runner for runner, names in _RUNNERS.items() if re.fullmatch(names, name)), None)
        if runner or at == 0 or name in _VIEWERS or words[at - 1] == "-c":
            return runner
    return None


def _name(word: str) -> str:
    return word.rpartition("/")[2][:80]
