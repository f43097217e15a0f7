"""Compiles a stage into an async function, also if it was written as a script or a notebook cell."""

import ast
import re
from collections.abc import Callable
from typing import Any

from .requests import STAGE_FILE

# A stage that ends in a call of one of these methods wants its effect, and not its value.
_NO_VALUE = ("write", "run", "system", "create_task", "ensure_future", "Popen", "pop", "setdefault")
_DICT_METHODS = {name for name in dir(dict) if not name.startswith("_")}
_CALLED = ast.Load()


class _AwaitRuns(ast.NodeTransformer):
    """`asyncio.run(x)` becomes `await x` at the top level, where a loop is running already."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            return node
        match node:
            case ast.Call(ast.Attribute(ast.Name("asyncio"), "run"), [awaitable], []):
                return ast.copy_location(ast.Await(awaitable), node)
        return self.generic_visit(node)


class _KeysFirst(ast.NodeTransformer):
    """`state.items` means the key `items` unless it is called. Libraries must still find the method."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute):
            node.func.ctx = _CALLED
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr not in _DICT_METHODS or node.ctx is _CALLED or not isinstance(node.ctx, ast.Load):
            return node
        lookup = ast.Call(ast.Name("__field__", ast.Load()), [node.value, ast.Constant(node.attr)], [])
        return ast.copy_location(lookup, node)


def _parse(code: str) -> ast.Module:
    """A stage that is indented as a whole is parsed as a block, which leaves its strings as they are."""
    if not re.match(r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]+[^\s#]", code):
        return ast.parse(code, STAGE_FILE)
    try:
        tree = ast.increment_lineno(ast.parse(f"if 1:\n{code}", STAGE_FILE), -1)
    except SyntaxError as error:
        error.lineno = error.lineno and error.lineno - 1
        raise
    block = tree.body[0]
    assert isinstance(block, ast.If)
    tree.body[:1] = block.body
    return tree


def _with_ending(body: list[ast.stmt]) -> list[ast.stmt]:
    """Returns the last expression, also from under `if __name__ == "__main__":`."""
    match body[-1] if body else None:
        case ast.Expr(ast.Call(ast.Attribute(attr=method))) if method in _NO_VALUE:
            pass
        case ast.Expr(value) as last:
            body[-1] = ast.copy_location(ast.Return(value), last)
        case ast.If(ast.Compare(ast.Name("__name__")), inner):
            _with_ending(inner)
    return body


def compile_stage(code: str, names: dict[str, Any]) -> Callable[[], Any]:
    """Wraps the parsed stage, not its text, so that lines and multi-line strings stay as they are."""
    tree = _KeysFirst().visit(_parse(code))
    body = _with_ending((_AwaitRuns().visit(tree) if "asyncio.run" in code else tree).body)
    module = ast.parse("async def __stage(): pass")
    function = module.body[0]
    assert isinstance(function, ast.AsyncFunctionDef)
    module_only = [
        node
        for node in body
        if isinstance(node, ast.ImportFrom) and (node.module == "__future__" or node.names[0].name == "*")
    ]
    # In a script, `global` reaches the top level's variables.
    shared = {name for n in ast.walk(tree) if isinstance(n, ast.Global) for name in n.names}
    function.body += [ast.Global(sorted(shared))] if shared else []
    function.body += [node for node in body if node not in module_only]
    module.body[:0] = module_only
    exec(compile(ast.fix_missing_locations(module), STAGE_FILE, "exec"), names)
    return names.pop("__stage")  # type: ignore[no-any-return]
