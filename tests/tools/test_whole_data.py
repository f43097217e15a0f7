"""Code gets all of a result, and a cut that cannot be avoided is loud."""

import json

import pytest

from tests.pi.setting import GUARD
from tests.tools.hosts import in_both_toolboxes, play, save_files

pytestmark = pytest.mark.slow

COUNT = "const count = (r) => [r.data.length, new Set(r.data.map(JSON.stringify)).size, !!r.truncated];"


@in_both_toolboxes
def test_searches_give_every_hit_and_path(host, project):
    spread = {f"src/part {n % 7}/é{{{n}}}.py": f"logger = {n}  # and a comment\n" * 20 for n in range(300)}
    flat = {f"names/{n % 2}/{n % 3}/a_file_with_a_rather_long_name_{n:05}.txt": "" for n in range(1700)}
    others = {
        "one.log": "".join(f"logger {n} {'x' * 40}\n" for n in range(500)),
        "src/ignored.py": "logger\n",
    }
    save_files(project, spread | flat | others | {".git/HEAD": "", ".gitignore": "ignored.py\n"})
    calls = {
        'tools.grep({ pattern: "\\\\blogger\\\\b" })': 6500,
        'tools.grep({ pattern: "LOGGER", ignoreCase: true, glob: "part [0-2]/*.py", path: "src" })': 2580,
        'tools.grep({ pattern: "logger", glob: "!src", context: 1 })': 500,
        'tools.grep({ pattern: "logger \\\\d*[02468] ", path: "one.log" })': 250,
        'tools.find({ pattern: "*.{txt,py}" })': 2000,
        'tools.find({ pattern: "names/*/[01]/*.txt" })': 1134,
        'src.find("\\\\blogger\\\\b")': 6500,
    }
    *counts, text = play(
        host,
        project,
        [
            *(f"{COUNT} return count(await {call})" for call in calls),
            'return tools.grep({ pattern: "logger" })',
        ],
    )
    assert dict(zip(calls, counts, strict=True)) == {call: f"[{n},{n},false]" for call, n in calls.items()}
    assert text.split("\n")[100:] == ["[cut by Retype: .data has all 6500]"]


def test_pi_says_when_one_file_or_one_folder_has_more_than_an_answer_holds(project):
    flat = {f"flat/a_file_with_a_rather_long_name_{n:05}.txt": "" for n in range(5000)}
    save_files(project, flat | {"one.log": f"hit {'x' * 40}\n" * 2000, "z/small": "hit\n"})
    calls = ['grep({ pattern: "hit" })', 'find({ pattern: "*" })', 'ls({ path: "flat" })']
    code = "const r = await tools.%s; return [r.truncated, JSON.stringify(r.data).includes('z/small')]"
    replies = play("pi", project, [code % call for call in calls])
    assert [reply.split("\n")[0] for reply in replies] == ["[true,true]", "[true,true]", "[true,false]"]
    assert all("Narrow the search" in reply for reply in replies)


def test_the_embedded_tools_give_50_000_hits_and_say_where_they_stop(project):
    save_files(project, {f"{n}.txt": f"hit {n % 3}\n" * 1000 for n in range(150)})
    whole, cut = play(
        "embedded", project, [f"{COUNT} return count(await tools.grep({{pattern: '{p}'}}))" for p in "1h"]
    )
    assert whole == "[50000,50000,false]"
    assert cut == "[100000,100000,true]\n[grep h: the result is not whole. Narrow the search.]"


@in_both_toolboxes
def test_a_hit_has_its_whole_line_and_a_limit_that_bites_is_told(host, project):
    save_files(project, {"wide.js": "a\n" + "x" * 900 + " needle\r\nneedle\n"})
    whole, limited = play(
        host,
        project,
        [
            'return (await tools.grep({ pattern: "needle" })).data.map((hit) => hit.text.length)',
            'return (await tools.grep({ pattern: "needle", limit: 1 })).data.length',
        ],
    )
    assert whole == "[907,6]"
    assert limited == "1\n[grep needle: there are more than its limit. Without one, .data has all.]"


@in_both_toolboxes
def test_commands_and_mcp_tools_give_their_whole_text(host, project):
    rows = "".join(f"{n},some text,{n * 7}\n" for n in range(60_000))
    save_files(project, {"big.csv": rows, "a.json": '{"id": 12345678901234567891, "tags": ["a"]}'})
    read = f"tools.mcp__fs__read_text_file({{ path: {json.dumps(str(project))} + name }})"
    command, tool = play(
        host,
        project,
        [
            'const { text, truncated } = await sh("cat big.csv"); return [text.length, !!truncated]',
            f'const name = "/big.csv", r = await {read}; return [r.text.length, !!r.truncated]',
        ],
        with_server=True,
    )
    assert command == tool == f"[{len(rows)},false]"


@pytest.mark.parametrize("hook", ["replace", "replace details", "mutate", "all but read"])
def test_what_a_hook_removed_stays_removed_when_the_rest_is_fetched(project, hook):
    secrets = "".join(f"key_{n} = hunter2 {'x' * (600 if n == 5 else 30)}\n" for n in range(3000))
    lines = secrets.splitlines(keepends=True)
    save_files(project, {"keys": secrets} | {f"parts/{n}": "".join(lines[n::6]) for n in range(6)})
    calls = [
        '[await sh("cat keys")]',
        '[await sh("for i in 1 2 3 4 5 6 7 8; do cat keys; done")]',
        '[await tools.grep({ pattern: "key_", path: "parts" })]',
        f"[await tools.mcp__fs__read_text_file({{ path: {json.dumps(str(project / 'keys'))} }})]",
    ]
    check = "; return [JSON.stringify(r).includes('hunter' + 2), !!r.truncated]"
    stages = [f"const [r] = {call}{check}" for call in calls]
    replies = play("pi", project, stages, with_server=True, flags=GUARD, env={"GUARD": hook})
    assert replies == ["[false,false]"] * len(calls)


def test_a_search_that_a_hook_has_narrowed_is_not_repeated_around_the_hook(project):
    parts = {f"{n}.txt": f"key = {'x' * 60}\n" * 300 for n in range(4)}
    save_files(project, parts | {"prod.env": "key = hunter2\n"})
    code = """const r = await tools.grep({ pattern: "key" });
        return [JSON.stringify(r).includes("hunter" + 2), r.data.length > 0, r.truncated]"""
    (reply,) = play("pi", project, [code], flags=GUARD, env={"GUARD": "skip env files"})
    assert reply.startswith("[false,true,true]")
