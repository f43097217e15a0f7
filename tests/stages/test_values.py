"""Whatever a stage returns or prints reaches the model readable, as valid text."""

import base64
import re

import pytest

pytestmark = pytest.mark.slow

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LINES = [f"line {number}." for number in range(5000)]
REPLACE = """r = await tools.read({"path": "a"})
await tools.write({"path": "a", "content": r.text.replace("line 4000.", "changed")})"""


async def test_replacing_one_line_of_5000_changes_only_that_line(stages, project):
    plain = "\n".join(LINES) + "\n"
    for text in (
        plain,
        plain.replace("\n", "\r\n"),
        "\ufeff" + plain,
        plain[:-1],
        "x" * 102_400 + "\n" + plain,
    ):
        (project / "a").write_bytes(text.encode())
        await stages.reply(REPLACE)
        assert (project / "a").read_bytes() == text.replace("line 4000.", "changed").encode()


async def test_a_file_that_is_not_utf8_is_not_written_back(stages, project):
    (project / "a").write_bytes(b"caf\xe9\nline 4000.\n")
    assert "Not written: the file is not UTF-8" in await stages.failure(REPLACE)
    assert "not" in await stages.failure('await src.insert("a", "more")')
    assert (project / "a").read_bytes() == b"caf\xe9\nline 4000.\n"


async def test_printing_alone_is_the_reply(stages):
    text = await stages.reply(
        'console.log("a", 1, {b: [2]}); console.error("%d left", 5); process.stdout.write("c\\n")',
        'print("a", 1, {"b": [2]}); print("5 left", file=sys.stderr); sys.stdout.write("c\\n")',
    )
    assert text == 'a 1 {"b":[2]}\n5 left\nc'


async def test_a_reply_has_no_envelope_and_no_escapes(stages):
    assert await stages.reply("return 42") == "42"
    assert await stages.reply(r"""return 'say "a\\b"\n\tthen'""") == 'say "a\\b"\n\tthen'


async def test_multi_line_strings_stand_under_their_keys(stages):
    text = await stages.reply(r'return {"n": [1, 2], "files": {"a.py": "x\ny"}, "all": ["p\nq", "r"]}')
    assert text == "n: [1,2]\n\nfiles.a.py:\nx\ny\n\nall:\np\nq\n---\nr"


async def test_a_list_inside_a_list_shows_where_it_ends(stages):
    text = await stages.reply(r'return [["a\nb", "c"], "d"]')
    assert text == "[0]:\na\nb\n---\nc\n---\n[1]: d"
    text = await stages.reply(r'return [[["a\nb"], "c"], "d"]')
    assert text == "[0][0]:\na\nb\n---\n[0][1]: c\n---\n[1]: d"


async def test_a_long_key_stays_whole(stages):
    path = "folder/" * 20 + "a.py"
    assert await stages.reply(f'return {{"{path}": "x\\ny"}}') == f"{path}:\nx\ny"


async def test_values_that_json_lacks_are_readable(typescript):
    code = """const cycle: any = {a: 1}; cycle.self = cycle;
return [10n ** 20n, NaN, undefined, new Map([["k", 1]]), new Map([[1, 2]]), new Map(), new Set([1]),
  new TypeError("bad"), new Date(0), new Date(NaN), /a/g, Buffer.from("hi"), cycle,
  await Promise.allSettled([1, Promise.reject(new Error("no"))])]"""
    assert await typescript.reply(code) == (
        '["100000000000000000000n",NaN,undefined,{"k":1},[[1,2]],"Map(0) {}",[1],"TypeError: bad",'
        '"1970-01-01T00:00:00.000Z","Invalid Date","/a/g","hi",{"a":1,"self":"[Circular]"},'
        '[{"status":"fulfilled","value":1},{"status":"rejected","reason":"Error: no"}]]'
    )


async def test_python_values_that_json_lacks_are_readable(python):
    code = """import dataclasses, datetime, pathlib
cycle = {"a": 1}; cycle["self"] = cycle
Point = dataclasses.make_dataclass("Point", ["x"])
return [10**20, float("nan"), {1: 2}, {1}, (1,), TypeError("bad"), datetime.date(1970, 1, 1), b"hi", b"\\xff",
  pathlib.Path("a"), Point(1), cycle, await asyncio.gather(tools.nope(), return_exceptions=True)]"""
    assert await python.reply(code) == (
        '["100000000000000000000","nan",{"1":2},[1],[1],"TypeError: bad","1970-01-01","hi","base64:/w==","a",'
        '{"x":1},{"a":1,"self":"[Circular]"},["No tool is named nope. search_tools(query) finds tools."]]'
    )


async def test_a_huge_part_shrinks_and_a_small_one_stays(stages):
    reply = await stages.run(
        r'return {log: "0123456789abcde\n".repeat(200000), code: 1}',
        r'return {"log": "0123456789abcde\n" * 200000, "code": 1}',
    )
    source = f'(await recall("{reply.run_id}")).value["log"]'
    assert set(re.sub(r"\d+-\d+|\.slice\(\d+,\d+\)|\[\d+:\d+\]", "N", reply.text).split("\n")) == {
        *("log:", "0123456789abcde", f"[cut lines N, 3 MiB: {source}N]", "", "code: 1")
    }
    assert 50_000 < len(reply.text) <= 51_200
    assert await stages.reply(f"return {source}.length", f"return len({source})") == "3200000"


async def test_broken_text_becomes_valid(stages):
    assert await stages.reply(r'return "a\ud83d b\0"') == "a\ufffd b␀"
    assert await stages.reply(r"""return await sh("printf 'caf\\351!'")""") == "caf\ufffd!"


async def test_a_cut_falls_between_characters(stages):
    text = await stages.reply('return "漢😀".repeat(9000)', 'return "漢😀" * 9000')
    head, notice, tail = text.split("\n")
    assert set(head + tail) == {"漢", "😀"}
    assert notice.startswith("[cut 11.")


async def test_an_image_reaches_the_model_once(stages, project):
    (project / "a.png").write_bytes(base64.b64decode(PNG))
    reply = await stages.run(
        f'return [await tools.read({{"path": "a.png"}}), {{"type": "image", "data": "{PNG}"}}]'
    )
    assert reply.text == "Read image file [image/png]\n[image]"
    assert [(image.data, image.mime_type) for image in reply.images] == [(PNG, "image/png")]


@pytest.mark.parametrize(
    ("data", "problem"),
    [("not base64!", "its data is not base64"), (PNG[:40], "it is not a whole PNG, JPEG, GIF or WebP")],
)
async def test_a_bad_image_becomes_a_note(stages, data, problem):
    reply = await stages.run(f'return {{"type": "image", "data": "{data}", "mimeType": "image/png"}}')
    assert (reply.text, reply.images) == (f"[image]\n[Image 1 was left out: {problem}.]", ())


async def test_a_failed_command_shows_its_status_once(stages):
    assert await stages.reply('return await sh("echo no; exit 3")') == "no\n[exit 3]"
    assert await stages.reply('await sh("exit 3")\nawait sh("true")\nreturn 1') == "1\n[exit 3: exit 3]"


async def test_an_earlier_runs_result_does_not_hide_a_failed_command(stages):
    await stages.reply('state["old"] = await sh("echo fine")')
    assert await stages.reply('await sh("false")\nreturn state["old"]') == "fine\n[exit 1: false]"


async def test_a_failure_says_what_took_effect_and_what_commands_printed(stages):
    text = await stages.failure(
        'await tools.write({"path": "a", "content": ""})\nawait sh("echo built")\nawait tools.nope()'
    )
    changed, undo, *rest = text.split("\n")[2:]
    assert (changed, *rest) == ("Changed: a", "Took effect: bash echo built", "$ echo built", "built")
    assert undo.startswith('undo("')


async def test_a_command_that_timed_out_is_not_said_to_have_done_nothing(stages):
    text = await stages.failure('await tools.bash({"command": "touch ../a; sleep 100", "timeout": 0.1})')
    assert text.split("\n")[1:] == [
        "Command timed out after 0.1 seconds",
        "Stopped midway: bash touch ../a; sleep 100",
    ]


async def test_an_object_of_the_stages_own_class_shows_its_fields(stages):
    text = await stages.reply(
        "class A { x = 1 }\nreturn new A()", "class A:\n    def __init__(self): self.x = 1\nreturn A()"
    )
    assert text == '{"x":1}'
