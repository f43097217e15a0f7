import pytest

from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.tools import ToolError

A, B, C = "def a():\n    pass\n", "# Why.\n@slow\ndef b():\n    pass\n", "def c():\n    pass\n"
THREE = f"{A}\n\n{B}\n\n{C}"
CLASS = "class K:\n    def a(self):\n        pass\n\n    def b(self):\n        pass\n"
STUB = "@overload\ndef f(x: int): ...\n"
OVERLOADED = f"{STUB}{STUB}def f(x):\n    pass\n\n\n{C}"
PAGE = "# A\n\none\n\n## B\n\ntwo\n\n# C\n"


@pytest.mark.parametrize(
    ("name", "old", "places", "new"),
    [
        ("a.py", THREE, ["#b"], f"{A}\n\n{C}"),
        ("a.py", THREE, ["#a"], f"{B}\n\n{C}"),
        ("a.py", THREE, ["#c", "#b"], A),
        ("a.py", THREE, ["#a", "#c"], B),
        ("a.py", THREE, [":1-2", ":11-12"], B),
        ("a.py", THREE, ["#b", ":7-12"], A),
        ("a.py", A, ["#a"], ""),
        ("a.py", f"{A}    # Old.\n\n\n{C}", ["#a"], C),
        ("a.py", f"import a\nimport b\n\n\n{A}", [":2"], f"import a\n\n\n{A}"),
        ("a.py", f"{CLASS}\n\n{C}", ["#K.a"], f"class K:\n    def b(self):\n        pass\n\n\n{C}"),
        ("a.py", f"{CLASS}\n\n{C}", ["#K.b"], f"class K:\n    def a(self):\n        pass\n\n\n{C}"),
        ("a.py", f"{CLASS}\n\n{C}", ["#K.a", "#K.b"], f"class K:\n    pass\n\n\n{C}"),
        ("a.py", f"{CLASS}\n\n{C}", ["#K.a", "#K"], C),
        ("a.py", "if a:\n    b()\nelse:\n    c()", [":2", ":4"], "if a:\n    pass\nelse:\n    pass"),
        ("a.py", OVERLOADED, ["#f"], C),
        ("a.c", "#if A\nvoid f() {}\n  #endif\n", ["#f"], "#if A\n  #endif\n"),
        ("a.c", "void f() {}\n  /* Old,\nand long. */\n\nint a;\n", ["#f"], "int a;\n"),
        ("a.py", f"# coding: utf-8\n{B}", ["#b"], "# coding: utf-8\n"),
        ("a.toml", "[a]\nx = 1\n\n# About b.\n[b]\ny = 2\n", ["#a"], "# About b.\n[b]\ny = 2\n"),
        ("a.py", 'S = """\n\nx\n\n"""\n', [":3"], 'S = """\n\n\n"""\n'),
        ("a.ts", "class K {\n  a() {}\n\n  /** B. */\n  b() {}\n}\n", ["#b"], "class K {\n  a() {}\n}\n"),
        ("a.ts", "function f(\n  a: () => A,\n): B\nfunction f(a) {}\nlet b\n", ["#f"], "let b\n"),
        ("a.md", PAGE, ["#B"], "# A\n\none\n\n# C\n"),
        ("a.txt", "\ufeffa\r\nb\nc\r\nd", [":1", ":4"], "\ufeffb\nc"),
    ],
)
async def test_what_a_removal_leaves(call, save, name, old, places, new):
    file = save(name, old)
    (change,) = (await plan_remove(call, [name + place for place in places])).changes
    assert (change.before, change.after, file.read_bytes().decode()) == (old, new, old)


@pytest.mark.parametrize(
    ("name", "old", "place", "text", "new"),
    [
        ("a.py", THREE, "#b", "\ndef b(): ...\n\n", f"{A}\n\ndef b(): ...\n\n\n{C}"),
        ("a.py", CLASS, "#K.b", "def b(self):\n    go()", CLASS[:-5] + "go()\n"),
        ("a.py", CLASS, "#K.b", "      def b(self):\n          go()", CLASS[:-5] + "go()\n"),
        ("a.py", CLASS, "#K.b", "def b(self):\n\tgo()", CLASS[:-5] + "go()\n"),
        ("a.py", CLASS, ":6", 'if x:\n    f("""a\nb""")', CLASS[:-5] + 'if x:\n            f("""a\nb""")\n'),
        ("a.py", CLASS, ":5-6", "    b = 1", "class K:\n    def a(self):\n        pass\n\n    b = 1\n"),
        ("a.py", 'S = """\n  a\n"""\n', ":2-2", "b", 'S = """\nb\n"""\n'),
        ("a.py", OVERLOADED, "#f", "def f(y): go()", f"{STUB}{STUB}def f(y): go()\n\n\n{C}"),
        ("a.py", OVERLOADED, "#f", f"{STUB}def f(y): go()", f"{STUB}def f(y): go()\n\n\n{C}"),
        ("a.js", "x = {\n  a() {\n  },\n};\n", "#a", "a() {} // A.", "x = {\n  a() {}, // A.\n};\n"),
        ("a.js", "{\n  function a() {}\n}\n", "#a", "f(`\nx`)", "{\n  f(`\nx`)\n}\n"),
        ("a.md", PAGE, "#B", "## D\n\nnew", PAGE.replace("B", "D").replace("two", "new")),
        ("a.md", PAGE, "#B", "### D\n\nnew", PAGE.replace("two", "### D\n\nnew")),
        ("a.md", PAGE, "#B", "### B\n\nnew", PAGE.replace("## B", "### B").replace("two", "new")),
        ("a.md", PAGE, "#B", "new", PAGE.replace("two", "new")),
        ("a.rst", "Aa\n---\n\nold\n", "#Aa", "new", "Aa\n---\n\nnew\n"),
        ("a.txt", "\ufeffa\nb\r\nc\n", ":2", "x\ny", "\ufeffa\nx\r\ny\r\nc\n"),
        ("a.txt", "a\r\nb", ":-1", "x\ny\n", "a\r\nx\r\ny"),
    ],
)
async def test_what_a_replacement_leaves(call, save, name, old, place, text, new):
    save(name, old)
    plan = await plan_replace(call, name + place, text)
    assert plan.changes[0].after == new
    written = new.split("\n")[plan.data["start"] - 1 : plan.data["end"]]
    assert "".join("".join(written).split()).replace(",", "") == "".join(text.split())


async def test_results_name_the_lines_and_what_went_unasked(call, save):
    save("a.py", THREE)
    save("b.py", THREE)
    assert (
        await plan_remove(call, ["a.py#c", "b.py:2", "./a.py#a"])
    ).text == "Removed a.py:1-2, 11-12; b.py:2"
    plan = await plan_replace(call, "a.py#b", "@fast\ndef b(): ...")
    assert plan.text == "Replaced a.py:5-8, now 5-6"
    assert plan.notes == ("Replacing a.py#b also took what stood above it: # Why.",)
    assert not (await plan_replace(call, "a.py#b", B)).notes


async def test_one_error_names_every_bad_place(call, shop, save):
    save("a.py", A + A)
    save("a.md", "# Install on Linux\n")
    places = ["#add", "#ad", ":15", ":20-22", ":9-3", ":3,9", ""]
    with pytest.raises(ToolError) as raised:
        await plan_remove(
            call, [*(f"web/shop.py{p}" for p in places), "app/shop.py#add", "a.py#a", "a.md#Install"]
        )
    assert str(raised.value).split("\n") == [
        "Nothing removed.",
        "No #ad in web/shop.py. Nearest: Cart.add 15-16",
        "web/shop.py:15 is ambiguous. Write web/shop.py#Cart.add or web/shop.py:15-15.",
        "web/shop.py:20-22 is not a range within lines 1-21.",
        "web/shop.py:9-3 is not a range within lines 1-21.",
        "web/shop.py:3,9 is not a range within lines 1-21.",
        "web/shop.py is a whole file. Name a part: web/shop.py#name or web/shop.py:10-20.",
        "No app/shop.py. Nearest: web/shop.py",
        "#a is ambiguous in a.py: a 1-2, a 3-4. Name one, or its lines.",
        "No #Install in a.md. Nearest: Install on Linux 1",
    ]


async def test_the_first_folders_may_be_left_out_if_only_one_file_ends_so(call, save):
    for path in ("pkg/one/a.py", "pkg/two/a.py", "vendor/b.py"):
        save(path, THREE)
    plan = await plan_remove(call, ["one/a.py#a", "pkg/one/a.py#b"])
    assert [(change.path, change.after) for change in plan.changes] == [("pkg/one/a.py", C)]
    for place in ("a.py#a", "ne/a.py#a", "b.py#a", "pkg/o*/a.py#a"):
        with pytest.raises(ToolError, match="Nothing removed"):
            await plan_remove(call, [place])


async def test_an_abstract_method_is_not_taken_along_with_its_namesake(call, save):
    save("a.java", "abstract class K {\n  abstract void f(int a);\n  void f() {}\n}\n")
    with pytest.raises(ToolError, match="ambiguous"):
        await plan_remove(call, ["a.java#f"])


async def test_a_line_that_was_meant_as_its_definition_is_refused(call, shop):
    with pytest.raises(ToolError, match=r"Write web/shop\.py#Cart\.add or web/shop\.py:16-16"):
        await plan_replace(call, "web/shop.py:16", "def add(self, item):\n    pass")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.py", b"a = '\xe9'\n", "not its exact content"),
        ("a.json", b'{"a": 1, "b": 2}\n', "may not be exactly"),
    ],
)
@pytest.mark.parametrize(
    "plan",
    [
        lambda call, name: plan_remove(call, [f"{name}#a"]),
        lambda call, name: plan_replace(call, f"{name}#a", "x"),
        lambda call, name: plan_insert(call, name, "x", after="#a"),
    ],
)
async def test_a_misread_file_or_an_uncertain_range_gets_no_plan(
    call, tmp_path, name, content, message, plan
):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ToolError, match=message):
        await plan(call, name)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.py", "a = 1; b = 2"),
        ("a.py", "a = b = 0"),
        ("a.js", "const a = 1, b = 2;"),
        ("a.js", "function a() {} function b() {}"),
        ("a.js", "class K {\n  a() {} }"),
    ],
)
async def test_a_definition_that_shares_its_line_is_not_removed(call, save, name, line):
    save(name, line)
    with pytest.raises(ToolError, match="may not be exactly"):
        await plan_remove(call, [f"{name}#a"])


async def test_line_numbers_that_an_earlier_change_moved_are_refused(call, save):
    save("a.txt", "a\nb\nc\nd\n")
    [change] = (await plan_replace(call, "./a.txt:2", "x\ny")).changes
    save("a.txt", change.after)
    last_seen = {"a.txt": change.before}.get
    with pytest.raises(ToolError, match=r"already changed or moved a\.txt:4"):
        await plan_remove(call, ["a.txt:4"], last_seen)
    assert (await plan_remove(call, ["a.txt:1"], last_seen)).changes[0].after == "x\ny\nc\nd\n"


async def test_a_go_directive_that_a_replacement_drops_is_named(call, save):
    save("a.go", "package a\n\n// F does.\n//go:generate mockgen\nfunc F() {}\n")
    [note] = (await plan_replace(call, "a.go#F", "// F does more.\nfunc F() {}")).notes
    assert note.endswith("above it: //go:generate mockgen")
