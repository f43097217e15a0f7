"""The functions of each file according to a reference that owes nothing to tree-sitter."""

import ast
import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.outline_corpus import CORPUS

_SCRIPTS = ("typescript", "tsx", "jsx", "javascript")
# Universal Ctags' name for each language, and its kinds of tag that are functions.
_CTAGS = {
    "go": ("Go", "func"),
    "rust": ("Rust", "function method"),
    "java": ("Java", "method"),
    "c": ("C", "function"),
    "cpp": ("C++", "function"),
    "ruby": ("Ruby", "method singletonMethod"),
    "csharp": ("C#", "method"),
    "php": ("PHP", "function"),
    "shell": ("Sh", "function"),
}
# Here a function is a line that starts like one, outside comments and strings. Ctags does not know Swift,
# Scala or Dart. It takes Kotlin's lambda parameters, Lua's callbacks and Elixir's examples for functions.
_LINE_RULES = {
    "kotlin": r"(?:[@\w]+ +)*fun +(?!interface )[^(`]*?(?:`([^`]+)`|(\w+))\(",
    "lua": r"(?:local +)?(?:function +([\w.:]+)|([\w.]+) *= *function\b)",
    "elixir": r"def(?:p|macrop?|guardp?|delegate) +(?!unquote\b)(\w+[?!]?)(?:[(,]| do| when|$)",
    "swift": r"(?:[@\w]+(?:\([^()\n]*\))? +)*?(?:func +`?([^\s(<`]+)|(init|subscript)[?!]?[(<]|(deinit) *\{)",
    "scala": r"(?:[@\w]+(?:\[\w+\])? +)*def +`?(\w+_=|\w+|[^\s\w(\[]+)",
    # A return type, and then a name with its parameters or a getter's name.
    "dart": r"(?:(?:static|external) +)*(?:void|bool|int|double|num|dynamic|_?[A-Z]\w*(?:<[^=\n]*>)?)\?? +"
    r"(?:get +([\w$]+)|(?:set +)?(?!Function\b|operator\b)([\w$]+)(?:<[^=\n]*>)?\()",
}
_STRINGS = r""""{3}.*?"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'"""
_COMMENTS = {"lua": r"(?:--)?\[(=*)\[.*?\]\1\]|--[^\n]*", "elixir": r"#[^\n]*"}
_C_COMMENTS = r"//[^\n]*|/\*.*?\*/"
_ANONYMOUS = re.compile(r"__anon|AnonymousFunction")


@dataclass(frozen=True)
class Function:
    """Lines count from 1. `line` holds the name."""

    name: str
    line: int
    end: int | None = None
    """None where the reference does not tell."""


def reference_name(language: str) -> str:
    if language == "python":
        return "`ast`"
    return "TypeScript" if language in _SCRIPTS else "Ctags" if language in _CTAGS else "line rule"


def functions(language: str, paths: Sequence[Path]) -> dict[Path, list[Function]]:
    if language == "python":
        return {path: list(_by_ast(path)) for path in paths}
    if language in _LINE_RULES:
        return {path: list(_by_line_rule(language, path)) for path in paths}
    found: dict[Path, list[Function]] = {path: [] for path in paths}
    for path, function in _by_typescript(paths) if language in _SCRIPTS else _by_ctags(language, paths):
        found[Path(path)].append(function)
    return found


def _by_ast(path: Path) -> Iterator[Function]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield Function(node.name, node.lineno, node.end_lineno)


def _by_line_rule(language: str, path: Path) -> Iterator[Function]:
    not_code = re.compile(f"{_COMMENTS.get(language, _C_COMMENTS)}|{_STRINGS}", re.DOTALL)
    code = not_code.sub(lambda match: '""' + "\n" * match[0].count("\n"), path.read_text(errors="replace"))
    for number, line in enumerate(code.split("\n"), 1):
        if match := re.match(_LINE_RULES[language], line.strip()):
            yield Function(next(filter(None, match.groups())), number)


def _by_typescript(paths: Sequence[Path]) -> Iterator[tuple[str, Function]]:
    script = Path(__file__).with_name("outline_typescript.cjs")
    for line in _run(["node", script, CORPUS / "typescript/lib/typescript.js"], paths):
        path, *function = json.loads(line)
        yield path, Function(*function)


def _by_ctags(language: str, paths: Sequence[Path]) -> Iterator[tuple[str, Function]]:
    name, kinds = _CTAGS[language]
    options = ["--options=NONE", "--output-format=json", "--fields=NFKne", "--sort=no", "-o-", "-L-"]
    for line in _run([CORPUS / "universal-ctags/bin/ctags", *options, f"--language-force={name}"], paths):
        tag = json.loads(line)
        if tag.get("kind") in kinds.split() and not _ANONYMOUS.match(tag["name"]):
            yield tag["path"], Function(tag["name"], tag["line"], tag.get("end"))


def _run(command: Sequence[str | Path], paths: Sequence[Path]) -> list[str]:
    listed = "".join(f"{path}\n" for path in paths)
    return subprocess.run(
        command, input=listed, capture_output=True, text=True, check=True
    ).stdout.splitlines()
