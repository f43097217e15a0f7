"""Removes one definition as `src.remove` does, and says what else that damaged."""

import ast
import re
import subprocess
from collections import Counter
from collections.abc import Sequence, Set
from functools import cache, lru_cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from bench.outline_corpus import SUBJECTS
from bench.outline_reference import Function
from pi_retype.edits.planning import Plan
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.source.file import SourceFile
from pi_retype.source.outline import Definition
from pi_retype.tools import Arguments, Result, ToolError

_ANNOTATION = re.compile(r"\s*(?:@(?!file:)[\w.:]+(?:\(.*\))?|#\[.*\]|\[[A-Z].*\])\s*(?://.*)?$")


def bare(name: str) -> str:
    """A name without its owners, quotes and spaces, which the references write in different ways."""
    name = re.sub(r"""[\s"'`]|^r#|^operator\b|^~""", "", name)
    return re.sub(r"^[\w.:]*[.:](?=[^.:])", "", name)


def is_same(definition: Definition, function: Function) -> bool:
    return definition.start <= function.line <= definition.end and bare(definition.name) == bare(
        function.name
    )


async def damage(language: str, file: SourceFile, target: Definition, functions: Sequence[Function]) -> str:
    """What removing a definition does besides removing it, or an empty string."""
    plan = await _plan(file, target)
    gone = {line for removed in plan.data for line in range(removed["start"], removed["end"] + 1)}
    after = SourceFile(file.path, plan.changes[0].after or "")
    if _syntax_errors(language, after.text) > _syntax_errors(language, file.text):
        return "adds a syntax error"
    if harmed := _harmed_functions(file, target, gone, functions):
        return f"takes lines of {harmed[0].name}:{harmed[0].line}, or leaves some"
    if (
        language not in ("ruby", "elixir")
        and target.start > 1
        and _ANNOTATION.match(file.lines[target.start - 2])
    ):
        return "leaves an annotation behind"
    if language in ("c", "cpp", "csharp", "swift") and _conditionals(file) != _conditionals(after):
        return "takes part of an #if"
    if changed := _changed_definitions(file, after, gone):
        return f"changes {changed[0]}"
    return ""


async def _plan(file: SourceFile, target: Definition) -> Plan:
    async def read(_tool: str, _arguments: Arguments) -> Result:
        return Result(file.text)

    try:
        plan = await plan_remove(read, [f"{file.path}#{target.label}"])
        if any(removed["start"] == target.start for removed in plan.data):
            return plan
    except ToolError:
        pass
    # Where a name means several definitions, the refusal lists their lines, and the model names those.
    return await plan_remove(read, [f"{file.path}:{target.start}-{target.end}"])


def _harmed_functions(
    file: SourceFile, target: Definition, gone: Set[int], functions: Sequence[Function]
) -> list[Function]:
    """The reference's functions that go although they are outside the target, or that go only in part."""
    own = [function for function in functions if target.kind == "function" and is_same(target, function)]

    def depth(line: int) -> int:
        return len(file.indent(line).expandtabs())

    def is_inside(function: Function) -> bool:
        if own and all(each.end for each in own):
            return any(each.line <= function.line <= (each.end or 0) for each in own)
        is_deeper = depth(function.line) > depth(target.line)
        return is_deeper or function.line == target.line or target.kind == "namespace"

    def is_harmed(function: Function) -> bool:
        if function.end and (function.line in gone) != (function.end in gone):
            return True
        return function.line in gone and bare(function.name) != bare(target.name) and not is_inside(function)

    return list(filter(is_harmed, functions))


def _conditionals(file: SourceFile) -> int:
    """How many more `#if` than `#endif` a file has. The grammars do not all mind."""
    words = re.findall(r"(?m)^[ \t]*#[ \t]*(if|endif)", file.text)
    return words.count("if") - words.count("endif")


def _changed_definitions(before: SourceFile, after: SourceFile, gone: Set[int]) -> list[str]:
    """The outline's other definitions that are lost or read differently, as with a decorator left behind."""

    def code(file: SourceFile, definition: Definition, without: Set[int]) -> tuple[str, ...]:
        lines = (
            file.lines[n - 1].strip() for n in range(definition.start, definition.end + 1) if n not in without
        )
        return definition.name, *(line for line in lines if line not in ("", "pass", ":"))

    expected = Counter(code(before, d, gone) for d in before.definitions if d.line not in gone and d.certain)
    actual = Counter(code(after, d, set()) for d in after.definitions)
    return [name for name, *_ in expected - actual]


@lru_cache(maxsize=2)
def _syntax_errors(language: str, text: str) -> int:
    if language == "python":
        try:
            ast.parse(text.encode())
        except SyntaxError:
            return 1
        return 0
    if language == "shell":
        checked = subprocess.run(["bash", "-O", "extglob", "-n"], input=text.encode(), capture_output=True)
        return int(checked.returncode != 0)
    if language == "cpp":  # the grammar takes `class EXPORT Name {` for a function
        text = re.sub(r"\b(class|struct) [A-Z_]{3,} (?=[A-Za-z])", r"\1 ", text)
    return _errors_under(_parser(language).parse(text.encode()).root_node)


def _errors_under(node: Node) -> int:
    own = node.is_error or node.is_missing
    return own + sum(_errors_under(child) for child in node.children if child.has_error)


@cache
def _parser(language: str) -> Parser:
    module, function = SUBJECTS[language].grammar.split(".")
    return Parser(Language(getattr(import_module(f"tree_sitter_{module}"), function)()))
