import re

import pytest

from pi_retype.source.find import find
from pi_retype.source.passages import Seen
from pi_retype.source.paths import near_paths
from pi_retype.source.show import show
from pi_retype.tools import ToolError

ADD = "    def add(self, item):\n        self.items.append(item)"


@pytest.mark.parametrize("place", ["#Cart.add", "#add", "::Cart::add", ":add", ":16", ":16:9", "#L16"])
async def test_ways_to_name_a_method(call, shop, place):
    assert (await show(call, [f"web/shop.py{place}"])).text == f"== web/shop.py:15-16 Cart.add\n{ADD}"


@pytest.mark.parametrize(
    ("place", "start", "end"),
    [("", 1, 21), (":3-8", 3, 8), (":8-3", 3, 8), (":-2", 20, 21), (":19-", 19, 21), (":0-99", 1, 21)],
)
async def test_ranges_are_verbatim(call, shop, place, start, end):
    listing = await show(call, [f"web/shop.py{place}"])
    assert listing.data == [{"path": "web/shop.py", "start": start, "end": end}]
    assert listing.text.split("\n")[1:] == shop.read_text().split("\n")[start - 1 : end]


async def test_a_symbol_needs_no_file_if_one_file_defines_it(call, shop, save):
    save("tests/test_cart.py", "class Cart:\n    def add(self):\n        pass\n")
    save("other.py", "def total():\n    pass\n")
    assert (await show(call, ["Cart.add", "#total", "Cart.nope"])).text == (
        f"== web/shop.py:15-16 Cart.add\n{ADD}\n"
        "total is ambiguous: other.py#total, web/shop.py#total\nNo Cart.nope."
    )


async def test_bad_places_are_explained_and_lose_nothing(call, shop, save):
    save("logo.bin", "\0\1")
    places = ["web/shop.py#Cart.ad", "shpo.py#add", "web/shop.py:99", "logo.bin", "web", "web/shop.py#add"]
    assert (await show(call, places)).text == (
        "No #Cart.ad in web/shop.py. Nearest: Cart.add 15-16\n"
        "No shpo.py. Nearest: web/shop.py\n"
        "web/shop.py has only 21 lines.\n"
        "logo.bin is not text.\n"
        "== web/\nshop.py\n"
        f"== web/shop.py:15-16 Cart.add\n{ADD}"
    )


async def test_a_block_is_passed_on_in_its_own_words():
    async def call(name, arguments):
        raise ToolError("Blocked by policy")

    assert (await show(call, [".env:3"])).text == ".env: Blocked by policy"
    assert await near_paths(call, "a.py") == []


async def test_a_long_file_and_a_huge_class_show_as_outlines(call, save):
    body = "        pass\n" * 400
    save("a.py", f"import os\n\nclass Big:\n    size = 1\n    def a(self):\n{body}    def b(self):\n{body}")
    assert (await show(call, ["a.py"])).text == (
        "== a.py:1\nimport os\n== a.py, 806 lines, outline\nBig 3-806: a 5-405, b 406-806"
    )
    assert (await show(call, ["a.py#Big"])).text == (
        "== a.py:3-4 Big\nclass Big:\n    size = 1\n== a.py:3-806 Big, outline\na 5-405\nb 406-806"
    )


async def test_a_line_of_a_long_function_brings_only_its_neighbours(call, save):
    save("a.py", "def parse():\n" + "    step(a_rather_long_argument, another)\n" * 100)
    assert (await show(call, ["a.py:50"])).text.startswith("== a.py:35-65 in parse 1-101\n")


async def test_a_cut_names_the_place_that_has_the_rest(call, save):
    save("a.log", "0123456789\n" * 1000)
    assert (await show(call, ["a.log"])).text.endswith("\n[not shown: a.log:364-1000]")


async def test_a_heading_in_a_file_as_people_save_it(call, save):
    save("C# notes.md", "\ufeff# Set-up (Linux)\r\n\r\nRun it.\r\n\r\n# Use\r\n")
    text = (await show(call, ["C# notes.md#set-up"])).text
    assert text == "== C# notes.md:1-3 Set-up (Linux)\n# Set-up (Linux)\r\n\r\nRun it."


async def test_nothing_is_printed_twice_in_one_reply_unless_the_file_changed(call, shop):
    seen = Seen()
    (await show(call, ["web/shop.py#pay"])).render(seen)
    assert (await show(call, ["./web/shop.py:19"])).render(
        seen
    ) == "== web/shop.py:18-21 Cart.pay (shown above)"
    assert (await show(call, ["web/shop.py#Cart"])).render(seen).endswith(f"{ADD}\n\n[18-21 shown above]")
    shop.write_text(shop.read_text().replace("empty", "bare"))
    assert "the cart is bare" in (await show(call, ["web/shop.py#pay"])).render(seen)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("lib/mock.py", ["lib/dynamic/_mock.py"]),
        ("lib/setings.py", ["conf/Settings.py"]),
        ("src/index.js", ["src/index.ts"]),
        ("nothing/[alike].py", []),
        ("", []),
    ],
)
async def test_near_paths(call, save, wrong, right):
    for path in ("lib/dynamic/_mock.py", "lib/core.py", "conf/Settings.py", "src/index.ts", ".git/index"):
        save(path, "")
    assert await near_paths(call, wrong) == right


async def test_many_definitions_of_one_name_share_the_room(call, save):
    save("a.rs", ("impl S {\n" + "    // filler\n" * 350 + "}\n") * 12)
    text = (await show(call, ["a.rs#S"])).text
    assert len(text) < 16000
    assert text.endswith("S 3873-4224")


@pytest.mark.parametrize("path", ["app/shop.py", "web/shop.ts"])
async def test_the_only_file_in_another_folder_or_with_another_suffix_is_shown(call, shop, path):
    assert (await show(call, [f"{path}#add"])).text == (
        f"No {path}. Nearest:\n== web/shop.py:15-16 Cart.add\n{ADD}"
    )


async def test_folders_may_be_left_out(call, shop):
    assert (await show(call, ["shop.py#add"])).text == f"== web/shop.py:15-16 Cart.add\n{ADD}"


async def test_a_unique_suffix_is_enough(call, save):
    for folder in ("pkg/transforms", "pkg/directives", "pkg/more_transforms"):
        save(f"{folder}/images.py", "a = 1\n")
    text = (await show(call, ["transforms/images.py"])).text
    assert text == "== pkg/transforms/images.py:1 whole file\na = 1"


async def test_a_path_that_a_search_gave_can_be_shown(call, save):
    save("@scope/p.py", "def f():\n    pass\n")
    (hit,) = (await find(call, "def f")).data
    assert hit["symbol"] == "f"
    for path in (hit["path"], "@scope/p.py"):
        assert (await show(call, [f"{path}#f"])).text == f"== {path}:1-2 f\ndef f():\n    pass"


@pytest.mark.parametrize(
    ("place", "text"),
    [
        (":2-3", "== d.csv:2-3\nr2\nr3"),
        (":29", "== d.csv:29\nr29"),
        (":39-50", "== d.csv:39-40\nr39\nr40"),
        (":29-31", "d.csv: Line 30 is too long."),
        ("#r2", "d.csv: Line 30 is too long."),
    ],
)
async def test_lines_of_a_file_that_is_too_large_to_read_whole(call, save, place, text):
    save("d.csv", "".join(f"r{number}\n" for number in range(1, 41)))

    async def limited(name, arguments):
        first = arguments.get("offset", 1)
        if first <= 30 < first + arguments.get("limit", 40):
            raise ToolError("Line 30 is too long.", kind="too-large")
        return await call(name, arguments)

    assert (await show(limited, [f"d.csv{place}"])).text == text


async def test_keys_are_symbols(call, save):
    save("a.yml", "jobs:\n  build:\n    steps:\n      - run: make\n      - run: test\n")
    assert (await show(call, ["a.yml#jobs.build.steps[1]"])).text == (
        "== a.yml:5 jobs.build.steps.1\n      - run: test"
    )


async def test_an_uncertain_range_is_marked_wherever_it_is_given(call, save):
    save("a.ts", "function f() {\n  if (a) {\n  go(1);\n}\n\nfunction g() {\n  go(2);\n}\n")
    assert (
        "f (range uncertain)\nfunction f() {\n  if (a) {\n  go(1);\n}" in (await show(call, ["a.ts#f"])).text
    )
    found = await find(call, "go")
    assert re.search(r"#f 1-\d+\?\n", found.text)
    assert found.data[0]["certain"] is False


async def test_two_such_files_are_only_named(call, shop, save):
    save("api/shop.py", "")
    assert (await show(call, ["shop.py#add"])).text == "shop.py is ambiguous: api/shop.py, web/shop.py"


async def test_a_glob_shows_the_few_files_that_it_names_at_its_own_depth(call, save):
    save("CHANGES.rst", "new\nold\n")
    save("vendor/CHANGELOG", "theirs\n")
    assert (await show(call, ["CHANGE*:1-1"])).text == "== CHANGES.rst:1\nnew"


@pytest.mark.parametrize(
    ("path", "signature", "body"),
    [
        ("a.py", "@overload\ndef f(x: int) -> int: ...  # type: ignore\n", "def f(x):\n    return x"),
        ("a.py", "@overload\ndef f(x: int) -> int:\n    ...\n", "def f(x):\n    return x"),
        ("a.ts", "function f(x: number): number;\n", "function f(x: any) {\n  return x;\n}"),
    ],
)
async def test_overloads_give_way_to_the_body(call, save, path, signature, body):
    save(path, signature * 10 + body + "\n")
    assert (await show(call, [f"{path}#f"])).text.partition("\n")[2] == body
