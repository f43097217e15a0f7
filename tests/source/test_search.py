import re

import pytest

from pi_retype.source.find import find
from pi_retype.tools import ToolError


async def test_the_definition_is_whole_and_other_hits_name_their_place(call, shop):
    listing = await find(call, "total")
    assert listing.text == (
        "== web/shop.py:6-9 total\n"
        "# Prices are in cents.\n@cache\ndef total(items):\n    return math.ceil(sum(items) * (1 + TAX))\n"
        "== web/shop.py\n#Cart.pay 18-21\n 21: return total(self.items)\n"
        "== tests/test_shop.py\n#test_sum 1-2\n 2: assert total([5]) == 6"
    )
    assert [(hit["line"], hit["symbol"]) for hit in listing.data] == [
        (8, "total"),
        (21, "Cart.pay"),
        (2, "test_sum"),
    ]


@pytest.mark.parametrize(
    ("pattern", "titles"),
    [
        ("def add|def pay", ["15-16 Cart.add", "18-21 Cart.pay"]),
        (r"class Cart\b", ["12-21 Cart"]),
        (r"total\(", ["6-9 total"]),
        ("TAX", ["3 TAX"]),
        ("Cart.pay", ["18-21 Cart.pay"]),
        ("def tota", ["6-9 total"]),
        ("cart is empty", ["18-21 Cart.pay"]),
        (r"\bitems\b", []),
    ],
)
async def test_what_is_shown_whole(call, shop, pattern, titles):
    lines = (await find(call, pattern)).text.split("\n")
    assert [line.removeprefix("== web/shop.py:") for line in lines if "shop.py:" in line] == titles


@pytest.mark.parametrize(
    ("pattern", "note"),
    [
        ("total(", "Not a valid regex, so searched as text."),
        (r"nothing(|def total\b", "Not a valid regex, so searched as text."),
        ("total(items)", "No matches. As text:"),
        (r"nothing\|total", r"No matches. With | for \|:"),
        ("Total", "No matches. Ignoring case:"),
    ],
)
async def test_a_slip_in_the_pattern_costs_no_turn(call, shop, pattern, note):
    listing = await find(call, pattern)
    assert listing.text.startswith(f"{note}\n== web/shop.py:6-9 total\n")
    assert bool(listing.data) != note.startswith("No matches")


async def test_a_glob_that_repeats_the_path_costs_no_turn(call, shop):
    listing = await find(call, "total", path="web", glob="web/*.py")
    assert listing.text.startswith("No matches. With the glob from the working folder:\n== web/shop.py:6-9")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a(?!b)", "look-around"),
        (r"a\nb", "one line"),
        ("", "src.show"),
    ],
)
async def test_a_pattern_that_cannot_work_says_what_does(call, shop, pattern, message):
    with pytest.raises(ToolError, match=message):
        await find(call, pattern)


async def test_no_matches(call, shop, save):
    save(".git/ORIG_HEAD", "refund")
    save(".git/HEAD", "ref: refs/heads/main")
    save(".gitignore", "build/")
    save("build/a.py", "refund()")
    assert (await find(call, "refund")).text == (
        'No matches. Files that git ignores were skipped: glob "*" searches them too.'
    )
    assert (await find(call, "refund", glob="*")).text == "== build/a.py\n1: refund()"


async def test_a_wrong_path_does_not_lose_the_others(call, shop):
    text = (await find(call, "total", path=["shop.py", "tests"])).text
    assert text.startswith("No shop.py. Nearest: web/shop.py\n== tests/test_shop.py\n")


async def test_context_is_verbatim(call, shop):
    assert (await find(call, "append|ceil", glob="*.py", context=1)).text == (
        "== web/shop.py:8-10 in total 6-9\n"
        "def total(items):\n    return math.ceil(sum(items) * (1 + TAX))\n\n"
        "== web/shop.py:15-17 in Cart.add 15-16\n    def add(self, item):\n        self.items.append(item)\n"
    )


async def test_thousands_of_hits_give_a_short_answer_with_the_definition(call, shop, save):
    for number in range(40):
        save(f"tests/test_{number}.py", "x = total(1)\n" * 100)
        save(f"app/use_{number}.py", "x = total(1)\n" * 100)
    listing = await find(call, "total")
    assert listing.text.startswith("== web/shop.py:6-9 total\n")
    assert "The option wide" in listing.text and listing.text.endswith("+6501 in 66 files")
    assert (len(listing.data), listing.truncated) == (8003, False)
    assert len(listing.text) < 1500


async def test_a_search_that_stopped_early_says_so(call, shop):
    async def stopping(name, arguments):
        return await call(name, {**arguments, "limit": 1} if name == "grep" else arguments)

    listing = await find(stopping, "total")
    assert listing.truncated
    assert listing.text.endswith(".data lacks hits: narrow the pattern, path or glob.")


async def test_a_long_definition_gives_its_opening_and_the_lines_around_hits(call, save):
    steps = "".join(f"    step_{n:03}(a_long_argument)\n" for n in range(100))
    save("a.py", f"def parse():\n{steps}")
    lines = (await find(call, "parse|step_050")).text.split("\n")
    assert [line for line in lines if line.startswith("==")] == [
        "== a.py:1-17 in parse 1-101",
        "== a.py:49-55 in parse 1-101",
    ]
    assert len(lines) == 26


async def test_of_a_long_function_that_was_not_named_only_the_lines_around_hits_are_shown(call, save):
    save("a.py", "def parse():\n" + "".join(f"    step_{n:03}(a_long_argument)\n" for n in range(100)))
    title, *lines = (await find(call, "step_050")).text.split("\n")
    assert (title, len(lines)) == ("== a.py:49-55 in parse 1-101", 7)


@pytest.mark.parametrize(
    ("files", "title"),
    [
        ({"a.rs": "struct Cart;\n" + "impl Cart {\n    fn f() {}\n}\n" * 9}, "== a.rs:1 Cart"),
        ({"a.pyi": "class Cart: ...\n", "b.py": "class Cart:\n    pass\n"}, "== b.py:1-2 Cart"),
    ],
)
async def test_a_type_is_shown_once_without_its_stubs_and_later_blocks(call, save, files, title):
    for name, text in files.items():
        save(name, text)
    assert re.findall(r"== \S+:.*", (await find(call, "Cart")).text) == [title]


async def test_a_vendored_file_is_read_only_if_the_project_has_no_hit(call, shop, save):
    save("vendor/a.py", "def f():\n    total(rare)\n")
    assert (await find(call, "total")).text.endswith("== vendor/a.py\n2: total(rare)")
    assert (await find(call, "rare")).text.endswith("== vendor/a.py\n#f 1-2\n 2: total(rare)")


async def test_data_has_all_of_fifty_thousand_hits(call, save):
    for number in range(100):
        save(f"{number}.py", "use(needle)\n" * 500)
    listing = await find(call, "needle")
    assert len({(hit["path"], hit["line"]) for hit in listing.data}) == len(listing.data) == 50_000
    assert not listing.truncated and len(listing.text) < 1000


async def test_a_method_is_found_among_many_of_its_name(call, save):
    for name in "ABCDEFGHIJ":
        save(f"{ord(name)}.py", f"class {name}x:\n    def pay(self):\n        pass\n")
    assert (await find(call, "Jx.pay")).text.startswith("== 74.py:2-3 Jx.pay")


async def test_a_type_is_shown_rather_than_the_many_methods_of_its_name(call, save):
    methods = "".join(f"func (w *Writer{n}) Header() Header {{\n\treturn nil\n}}\n" for n in range(6))
    save("a.go", f"{methods}type Header struct {{\n\tName string\n}}\n")
    text = (await find(call, "Header")).text
    assert text.startswith("== a.go:19-21 Header\n")
    assert "return nil" not in text


async def test_a_minified_line_is_cut_and_comes_last(call, shop, save):
    save("a.min.js", "x;" * 150 + "total();" + "y;" * 5000)
    last = (await find(call, "total")).text.split("\n")[-1]
    assert last.startswith("1: …")
    assert "total()" in last
    assert len(last) < 170


@pytest.mark.parametrize("pattern", [r"x\.total", r"\d{5}", r"(x+x+)+y|12345", r"[[:alpha:]]+\.total"])
async def test_a_match_far_into_a_line_is_what_is_shown(call, save, pattern):
    line = "x" * 40 + "; total;" * 200 + "x.total(12345);" + "y;" * 200
    save("a.js", line)
    listing = await find(call, pattern)
    assert "x.total(12345)" in listing.text
    assert listing.data[0]["text"] == line


async def test_a_blocked_read_leaves_the_hits_and_a_blocked_search_fails(call, shop):
    def blocking(tool):
        async def guarded(name, arguments):
            if name == tool:
                raise ToolError("Blocked by policy")
            return await call(name, arguments)

        return guarded

    assert (await find(blocking("read"), "def total")).text == "== web/shop.py\n8: def total(items):"
    with pytest.raises(ToolError, match="Blocked by policy"):
        await find(blocking("grep"), "total")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("z.kt", "fun List<Item>.cheapest() = 1\n"),
        ("z.lua", "function M.cheapest() end\n"),
        ("z.ex", "defp cheapest, do: 1\n"),
    ],
)
async def test_a_definition_comes_first_among_many_uses(call, save, name, text):
    for number in range(40):
        save(f"{number}{name}", "x(cheapest)\n")
    save(name, text)
    assert (await find(call, "cheapest")).text.startswith(f"== {name}:1 ")


@pytest.mark.parametrize("path", ["web/a.py", "./web/a.py", "{root}/web/a.py", ["web/a.py", "b.py"]])
async def test_a_named_file_shows_all_its_hits(call, save, tmp_path, path):
    save("web/a.py", "".join(f"use(needle, {n})\n" for n in range(45)))
    save("b.py", "other(needle)\n")
    text = (await find(call, "needle", path=path.format(root=tmp_path) if "{" in path else path)).text
    assert text.count("use(needle") == 45 and "more" not in text and "sample" not in text
    assert "+25 more\nA sample." in (await find(call, "needle", path="web")).text


@pytest.mark.parametrize("options", [{}, {"context": 1}, {"wide": True}])
async def test_a_named_file_shows_its_first_hits_if_not_all_fit(call, save, options):
    save("a.py", "".join(f"use(needle, {n})\n\n\n\n" for n in range(5000)))
    text = (await find(call, "needle", path="a.py", budget=8000, **options)).text
    shown = [int(number) for number in re.findall(r"needle, (\d+)", text)]
    assert shown == list(range(len(shown))) and len(shown) >= 70 and len(text) <= 8000
    assert text.endswith(f"+{5000 - len(shown)} more\nToo many for one reply: filter .data.")


@pytest.mark.parametrize("context", [0, 4])
async def test_thirty_hits_are_all_listed_with_or_without_context(call, save, context):
    for number in range(3):
        save(f"{number}.py", "".join(f"use(needle, {number}{n})\n" + "pass\n" * 20 for n in range(10)))
    assert (await find(call, "needle", context=context)).text.count("use(needle") == 30
    save("3.py", "use(needle)\n")
    assert "A sample." in (await find(call, "needle", context=context)).text


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [("foo$", [1]), ("^$|(bar$)", [2, 3]), (r"foo\$", [4]), ("o[$|]", [4]), ("o[[:digit:]$]", [4])],
)
async def test_the_end_of_a_line_is_found_in_a_file_with_crlf(call, tmp_path, pattern, lines):
    (tmp_path / "a.txt").write_bytes(b"foo\r\n\r\nbar\r\nfoo$\r\nfoo?\r\n")
    assert [hit["line"] for hit in (await find(call, pattern)).data] == lines
