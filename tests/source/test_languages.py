"""Changes by symbol where a language's syntax makes a definition's ends hard to see."""

import pytest

from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.tools import ToolError

QUOTE = """a() {\n  v="$(echo "$1" | tr -d "'")"\n}\n"""


@pytest.mark.parametrize(
    ("name", "above", "removed", "below"),
    [
        ("a.sh", "", QUOTE, "b() { :; }\n" + QUOTE.replace("a()", "c()")),
        ("a.sh", "", "a() {\n  [[ $1 == *@(x|y)* ]] || return\n  [ $i $op 2 ]\n}\n", "b() { :; }\n"),
        ("a.ex", "defmodule M do\n", "  def a do\n    b()\n  catch\n    _ -> 1\n  end\n", "end\n"),
        ("a.kt", "", '@Suppress("x") // Why.\ninternal fun Int.a() {\n}\n', "fun b() {}\n"),
        (
            "a.ex",
            "defmodule M do\n",
            '  @doc "A."\n  def a(0), do: 1\n  def a(n) when n > 0, do: n\n',
            "end\n",
        ),
        ("a.cs", "class K {\n#if X\nvoid b() {}\n#else\n", "void a() {}\n", "#endif\n}\n"),
        ("a.cs", "class K {\n#if X\n#else\n", "void a() {}\n", "#endif\n}\n"),
        ("a.kt", "", "fun a() {\n  data.load()\n  open(1)\n}\n", "fun b() {}\n"),
        ("a.dart", "", "@pragma('x')\nvoid a({\n  int n = 1,\n}) async {\n}\n", "int b = 1;\n"),
        ("a.dart", "", "late final Map<int, p.Item>? a = null;\n", "int b = 1;\n"),
        ("a.scala", "object M:\n", "  def a =\n    1\n", "  // About b.\n  def b = 2\n"),
        (
            "a.swift",
            "",
            "func a() {\n  switch x {\n  #if X\n  case 1: b()\n  #endif\n  default: b()\n  }\n}\n",
            "",
        ),
        ("a.lua", "", "local a = function()\n  return [[\nend\n]]\nend\n", "return 1\n"),
        ("a.php", "<?php\n", "#[Pure]\nfunction a() { ?>\n}\n<?php }\n", "function b() {}\n"),
    ],
)
async def test_a_removal_takes_all_of_a_definition_and_no_more(call, save, name, above, removed, below):
    save(name, above + removed + below)
    (change,) = (await plan_remove(call, [f"{name}#a"])).changes
    assert change.after == above + below


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ex", "defmodule M do\n  def a(x), do: a(x, 1)\n  def a(x, y), do: x + y\nend\n"),
        ("a.ex", "case @x do\n  1 ->\n    def a, do: 1\n  _ ->\n    def b, do: 2\nend\n"),
        ("a.cs", "class K {\n#if X\n[Pure]\n#endif\nvoid a() {}\n}\n"),
        ("a.sh", "a() {\n  :\n} &&\n  complete -F a b\n"),
    ],
)
async def test_a_removal_that_would_break_what_is_around_it_is_refused(call, save, name, text):
    save(name, text)
    with pytest.raises(ToolError, match="Nothing removed"):
        await plan_remove(call, [f"{name}#a"])


async def test_an_emptied_shell_block_gets_a_command(call, save):
    save("a.sh", "if x; then\n  # Why.\n  a() { b; }\nfi\nc=(\n  1\n)\n")
    (change,) = (await plan_remove(call, ["a.sh#a", "a.sh:6-6"])).changes
    assert change.after == "if x; then\n  :\nfi\nc=(\n)\n"


async def test_a_replacement_names_the_attribute_that_it_drops(call, save):
    save("a.cs", "class A\n{\n    [Authorize]\n    public void Pay() { }\n}\n")
    (note,) = (await plan_replace(call, "a.cs#Pay", "public void Pay(int sum) { }")).notes
    assert note.endswith("[Authorize]")
    assert not (await plan_replace(call, "a.cs#Pay", "[Authorize]\npublic void Pay(int sum) { }")).notes
