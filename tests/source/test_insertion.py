import pytest

from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.tools import ToolError

A, B, NEW = "def a():\n    pass\n", "@slow\ndef b():\n    pass\n", "def new():\n    pass\n"
TWO = f"{A}\n\n{B}"
CLASS = "class A {\n\ta() {\n\t}\n}\n"
GENERIC = "const T = forwardRef<\n  A,\n  P & {\n    b: B\n  }\n>((p, r) => {\n  f()\n})\n"
PROSE = "function A() {\n  return <p>src/*.ts, http://a and `</p>\n}\n"
RUBY = "def a\n  b 'x\nend\n'\n  c(<<~sql)\nend\n  sql\nend\n"


@pytest.mark.parametrize(
    ("name", "old", "text", "place", "new"),
    [
        ("a.py", TWO, NEW, {}, f"{TWO}\n\n{NEW}"),
        ("a.py", TWO, f"\n\n\n{NEW}\n", {"after": "#a"}, f"{A}\n\n{NEW}\n\n{B}"),
        ("a.py", TWO, NEW, {"before": "#b"}, f"{A}\n\n{NEW}\n\n{B}"),
        ("a.py", TWO, NEW, {"before": "def b("}, f"{A}\n\n{NEW}\n\n{B}"),
        ("a.py", TWO, NEW, {"after": "def a("}, f"{A}\n\n{NEW}\n\n{B}"),
        ("a.py", TWO, NEW, {"before": "#a"}, f"{NEW}\n\n{TWO}"),
        ("a.py", f"{A}\n{B}", NEW, {}, f"{A}\n{B}\n{NEW}"),
        ("a.py", TWO, "@new", {"before": "def b("}, TWO.replace("@slow\n", "@slow\n@new\n")),
        ("a.py", TWO, "@new", {"before": "def a("}, f"@new\n{TWO}"),
        ("a.py", A, "    x = 1", {"after": "def a"}, "def a():\n    x = 1\n    pass\n"),
        ("a.py", A, "X = 1", {}, f"{A}\n\nX = 1\n"),
        ("a.py", f"{A}    # why\n", NEW, {"after": "#a"}, f"{A}    # why\n\n\n{NEW}"),
        ("a.py", "import a\nimport c\n", "import b", {"after": "import a"}, "import a\nimport b\nimport c\n"),
        (
            "a.py",
            f"# -*- coding: utf-8 -*-\n{A}",
            NEW,
            {"before": "#a"},
            f"# -*- coding: utf-8 -*-\n\n\n{NEW}\n\n{A}",
        ),
        (
            "a.ts",
            f"// @ts-nocheck\n{CLASS}",
            "class B {}",
            {"before": "#A"},
            f"// @ts-nocheck\n\nclass B {{}}\n\n{CLASS}",
        ),
        ("a.py", "", NEW, {}, NEW),
        ("a.lua", "function f() end\n", "-- Why.", {"before": "#f"}, "-- Why.\nfunction f() end\n"),
        ("a.py", A, "# Why.\nX = 1", {"before": "#a"}, f"# Why.\nX = 1\n\n\n{A}"),
        (
            "a.rb",
            "class A\n  def a; end\nend\n",
            "def b; end",
            {"before": "#a"},
            "class A\n  def b; end\n\n  def a; end\nend\n",
        ),
        ("a.py", TWO, NEW, {"after": "@slow"}, f"{TWO}\n\n{NEW}"),
        ("a.tsx", GENERIC, "const U = 1", {"after": "const T ="}, f"{GENERIC}const U = 1\n"),
        ("a.tsx", GENERIC, "const U = 1", {"after": "#T"}, f"{GENERIC}const U = 1\n"),
        ("a.jsx", PROSE, "function B() {}", {"after": "#A"}, f"{PROSE}\nfunction B() {{}}\n"),
        ("a.rb", RUBY, "def b\nend", {"after": "#a"}, f"{RUBY}\ndef b\nend\n"),
        ("a.js", "function f() {\n}\n", "let a", {"after": "function f"}, "function f() {\nlet a\n}\n"),
        (
            "a.js",
            "f({\n  a() {} // A.\n})",
            "b() {}",
            {"after": "#a"},
            "f({\n  a() {}, // A.\n\n  b() {}\n})",
        ),
        ("a.js", "o = {\n  a() {},\n}", "b() {}", {"after": "#a"}, "o = {\n  a() {},\n\n  b() {},\n}"),
        ("a.js", "o = {\n  a() {}\n}", "b() {}", {"before": "#a"}, "o = {\n  b() {},\n\n  a() {}\n}"),
        ("a.ts", CLASS, "b() {\n}", {"after": "#A.a"}, "class A {\n\ta() {\n\t}\n\n\tb() {\n\t}\n}\n"),
        ("a.ts", CLASS, "b() {\n}", {"before": "#A.a"}, "class A {\n\tb() {\n\t}\n\n\ta() {\n\t}\n}\n"),
        ("a.md", "# 2\n\n- a\n\n# 1\n", "- b", {"after": "#2"}, "# 2\n\n- a\n- b\n\n# 1\n"),
        ("a.md", "# 1\n\n- a\n", "# 2\n\n- b", {"before": "#1"}, "# 2\n\n- b\n\n# 1\n\n- a\n"),
        ("a.md", "# 1\n\nOne.\n", "\nTwo.", {}, "# 1\n\nOne.\n\nTwo.\n"),
        ("a.md", "## A\n\na\n", "## B\n\nb", {"after": "## A"}, "## A\n\na\n\n## B\n\nb\n"),
        ("a.md", "# A\n\n## C\n", "## B", {"after": "# A"}, "# A\n\n## B\n\n## C\n"),
        ("a.toml", "[t.a]\nx = 1\n", "[t.b]\ny = 1", {"after": "[t.a]"}, "[t.a]\nx = 1\n\n[t.b]\ny = 1\n"),
        ("a.toml", "[a]\nx = 1\n", "y = 1", {"after": "[a]"}, "[a]\ny = 1\nx = 1\n"),
        ("a.md", "## Next\n\n- a\n", "## 1.1", {"after": "## Next"}, "## Next\n\n## 1.1\n\n- a\n"),
        ("a.md", "A\n===\n", "New.", {"before": "#A"}, "New.\n\nA\n===\n"),
        ("a.rst", "Bugs\n----\n* a\n", "* b", {"after": "Bugs"}, "Bugs\n----\n* b\n* a\n"),
        ("a.c", "#include <a>\n", "#include <b>", {"after": "#include <a>"}, "#include <a>\n#include <b>\n"),
        ("a.txt", "\ufeffa\r\nb\r\n", "x\ny", {"before": "a"}, "\ufeffx\r\ny\r\na\r\nb\r\n"),
        ("a.txt", "a\r\nb", "x", {}, "a\r\nb\r\nx"),
        ("a.txt", "a\nb\nc\r\nd\n", "x", {"after": "c"}, "a\nb\nc\r\nx\r\nd\n"),
        ("a.py", A, "x = 1", {"before": "pass"}, "def a():\n    x = 1\n    pass\n"),
        ("a.py", A, "x = 1", {"after": "def a"}, "def a():\n    x = 1\n    pass\n"),
        ("a.ts", CLASS, "b() {\n  c()\n}", {"after": "#a"}, CLASS[:-2] + "\n\tb() {\n\t\tc()\n\t}\n}\n"),
    ],
)
async def test_where_and_how_text_lands(call, save, name, old, text, place, new):
    file = save(name, old)
    (change,) = (await plan_insert(call, name, text, **place)).changes
    assert (change.before, change.after, file.read_bytes().decode()) == (old, new, old)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('"""One.\n    Two."""', '"""One.\n        Two."""'),
        ("r'''One.\n    Two.'''", "r'''One.\n        Two.'''"),
        ('return """a\nb"""', 'return """a\nb"""'),
        ('run(\n        """a\nb"""\n    )', 'run(\n            """a\nb"""\n        )'),
        ('x = \\\n    """a\nb"""', 'x = \\\n        """a\nb"""'),
        ('"""a\nb""".join(x)', '"""a\nb""".join(x)'),
    ],
)
async def test_indenting_moves_docstrings_and_no_other_string(call, shop, body, expected):
    plan = await plan_insert(call, "web/shop.py", f"def note(self):\n    {body}", after="#pay")
    assert plan.changes[0].after.endswith(f"\n\n    def note(self):\n        {expected}\n")


@pytest.mark.parametrize(
    ("name", "old", "opening", "kept", "closing"),
    [
        ("a.js", "class K {\n  a() {}\n}", "b() {\n  c(", "`d\n${e}\nf`", ")\n}"),
        ("a.java", "class K {\n  void a() {}\n}", "void b() {\n  c(", '"""\nd\n"""', ");\n}"),
        ("a.rs", "impl K {\n  fn a() {}\n}", "fn b() {\n  c(", '"d\ne"', ");\n}"),
        ("a.cpp", "class K {\n  void a() {}\n};", "void b() {\n  c(", 'R"(d\ne)"', ");\n}"),
        ("a.rb", "class K\n  def a\n  end\nend", "def b\n  c ", "<<D\ne\nD", "\nend"),
        ("a.rb", "class K\n  def a\n  end\nend", "def b\n  c ", "'d\ne'\n=begin\n=end", "\nend"),
        ("a.sh", "if c; then\n  a() {\n  }\nfi", "b() {\n  cat ", "<<eof\nd\neof", "\n}"),
    ],
)
async def test_indenting_leaves_the_strings_of_each_language(call, save, name, old, opening, kept, closing):
    save(name, old)
    new = (await plan_insert(call, name, opening + kept + closing, after="#a")).changes[0].after
    assert "\n  " + opening.replace("\n", "\n  ") + kept in new


async def test_the_result_says_where_the_text_went(call, save):
    save("a.txt", "a\nb\n")
    plan = await plan_insert(call, "a.txt", "x", after="a")
    assert (plan.text, plan.data) == ("Inserted a.txt:2", {"path": "a.txt", "start": 2, "end": 2})


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (
            {"after": "(self"},
            "It matches 3 times, at lines 15 (in Cart.add), 18 (in Cart.pay), 21 (in Cart.pay).",
        ),
        ({"after": "#pai"}, "No #pai in web/shop.py."),
        ({"before": "def pay(self, tip):"}, "line 18 (in Cart.pay):\n    def pay(self):"),
        ({"after": " "}, "The anchor is empty"),
        ({"after": "a", "before": "b"}, "not both"),
    ],
)
async def test_nothing_is_written_at_an_uncertain_place(call, shop, place, message):
    with pytest.raises(ToolError) as raised:
        await plan_insert(call, "web/shop.py", "x", **place)
    assert message in str(raised.value)


async def test_a_symbol_in_two_classes_is_ambiguous(call, save):
    save("a.ts", CLASS + CLASS.replace("A", "B"))
    with pytest.raises(ToolError, match=r"A\.a 2-3, B\.a 6-7"):
        await plan_insert(call, "a.ts", "x", after="#a")


async def test_a_missing_file_is_not_created(call, shop):
    with pytest.raises(ToolError, match=r"No shop\.py\. Nearest: web/shop\.py"):
        await plan_insert(call, "shop.py", "x")
