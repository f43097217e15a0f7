import pytest

from pi_retype.source import insert
from pi_retype.toolboxes import ToolError

A, B, NEW = "def a():\n    pass\n", "@slow\ndef b():\n    pass\n", "def new():\n    pass\n"
TWO = f"{A}\n\n{B}"
CLASS = "class A {\n\ta() {\n\t}\n}\n"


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
        ("a.py", "", NEW, {}, NEW),
        ("a.ts", CLASS, "b() {\n}", {"after": "#A.a"}, "class A {\n\ta() {\n\t}\n\n\tb() {\n\t}\n}\n"),
        ("a.ts", CLASS, "b() {\n}", {"before": "#A.a"}, "class A {\n\tb() {\n\t}\n\n\ta() {\n\t}\n}\n"),
        ("a.md", "# 2\n\n- a\n\n# 1\n", "- b", {"after": "#2"}, "# 2\n\n- a\n- b\n\n# 1\n"),
        ("a.md", "# 1\n\n- a\n", "# 2\n\n- b", {"before": "#1"}, "# 2\n\n- b\n\n# 1\n\n- a\n"),
        ("a.rst", "Bugs\n----\n* a\n", "* b", {"after": "Bugs"}, "Bugs\n----\n* b\n* a\n"),
        ("a.c", "#include <a>\n", "#include <b>", {"after": "#include <a>"}, "#include <a>\n#include <b>\n"),
        ("a.txt", "\ufeffa\r\nb\r\n", "x\ny", {"before": "a"}, "\ufeffx\r\ny\r\na\r\nb\r\n"),
        ("a.txt", "a\r\nb", "x", {}, "a\r\nb\r\nx"),
    ],
)
async def test_where_and_how_text_lands(call, save, name, old, text, place, new):
    file = save(name, old)
    await insert(call, name, text, **place)
    assert file.read_bytes().decode() == new


async def test_indenting_a_method_leaves_its_strings_alone(call, shop):
    method = 'def note(self):\n    """One.\n    Two."""\n    return """a\nb"""'
    await insert(call, "web/shop.py", method, after="#pay")
    assert shop.read_text().endswith(
        '\n\n    def note(self):\n        """One.\n        Two."""\n        return """a\nb"""\n'
    )


async def test_the_result_is_one_line_and_a_diff(call, save):
    save("a.txt", "a\nb\n")
    result = await insert(call, "a.txt", "x", after="a")
    assert (result.text, result.diff) == ("Inserted a.txt:2", " 1 a\n+2 x\n 2 b")


@pytest.mark.parametrize(
    ("place", "message"),
    [
        (
            {"after": "(self"},
            "It matches 3 times, at lines 15 (in Cart.add), 18 (in Cart.pay), 21 (in Cart.pay).",
        ),
        ({"after": "#pai"}, "No #pai in web/shop.py."),
        ({"before": "def pay(self, tip):"}, "line 18 (in Cart.pay):\n    def pay(self):"),
        ({"after": " "}, "the anchor is empty"),
        ({"after": "a", "before": "b"}, "not both"),
    ],
)
async def test_nothing_is_written_at_an_uncertain_place(call, shop, place, message):
    old = shop.read_text()
    with pytest.raises(ToolError) as raised:
        await insert(call, "web/shop.py", "x", **place)
    assert message in str(raised.value)
    assert shop.read_text() == old


async def test_a_symbol_in_two_classes_is_ambiguous(call, save):
    save("a.ts", CLASS + CLASS.replace("A", "B"))
    with pytest.raises(ToolError, match=r"A\.a 2-3, B\.a 6-7"):
        await insert(call, "a.ts", "x", after="#a")


async def test_a_missing_file_is_not_created(call, shop):
    with pytest.raises(ToolError, match=r"No shop\.py\. Nearest: web/shop\.py"):
        await insert(call, "shop.py", "x")
