"""Without a grammar, lines and plain hits work, and a symbol is refused with the reason."""

import pytest

from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.packages import Unavailable
from pi_retype.source.find import find
from pi_retype.source.outline import parsing
from pi_retype.source.outline.syntax_check import new_syntax_error
from pi_retype.source.show import show
from pi_retype.tools import ToolError


@pytest.fixture
def uninstalled(monkeypatch):
    def load(module):
        raise Unavailable("Run doctor.")

    monkeypatch.setattr(parsing, "load", load)


async def test_a_language_with_no_grammar_has_lines_and_hits_but_no_symbols(call, save):
    save("a.pl", "sub total {\n  1;\n}\n")
    assert (await find(call, "total")).data == [{"path": "a.pl", "line": 1, "text": "sub total {"}]
    assert (await plan_replace(call, "a.pl:2", "2;")).changes[0].after == "sub total {\n  2;\n}\n"
    with pytest.raises(ToolError, match="Its language has no outline"):
        await plan_remove(call, ["a.pl#total"])


async def test_before_the_grammars_are_installed_only_symbols_fail(call, save, uninstalled):
    save("new.go", "func total() {\n\tadd()\n}\n")
    assert "1: func total() {" in (await find(call, "total")).text
    assert "Run doctor." in (await show(call, ["new.go#total"])).text
    assert (await plan_insert(call, "new.go", "\tlog()", after="add")).data["start"] == 3
    assert new_syntax_error("new.go", "", "func (") is None


async def test_text_whose_strings_cannot_be_seen_is_not_indented(call, save, uninstalled):
    save("new.py", "if a:\n    b()\n")
    with pytest.raises(ToolError, match="Indent it yourself"):
        await plan_replace(call, "new.py:2", 'c("""\nd""")')
    plan = await plan_replace(call, "new.py:2", '    c("""\n    d""")')
    assert plan.changes[0].after == 'if a:\n    c("""\n    d""")\n'


async def test_a_symbol_that_a_syntax_error_may_hide_says_so(call, save):
    save("a.py", "def f():\n    g(1,\n\ndef h():\n    pass\n")
    assert "A parse error at line" in (await show(call, ["a.py#h"])).text
