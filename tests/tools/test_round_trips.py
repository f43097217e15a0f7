"""Any file, read in any way, changed and written back, ends up right or untouched."""

import json
import random

import pytest

from tests.driver import ROOT
from tests.pi.setting import GUARD
from tests.tools.hosts import contents, in_both_toolboxes, play, save_files

KIB = 1024
# Around the caps on an MCP result, a reply, one of Pi's pages and Pi's copy of a command's output.
SIZES = (0, 300, 16 * KIB, 20 * KIB, 50 * KIB, 1024 * KIB)
QUIRKS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "Latin-1": lambda text: text + "caf\udce9\n",
    "binary": lambda text: text + "\0\x01\x1b[31m\udcff\udcfe",
    "controls": lambda text: text + "\x1b[31mred\x1b[0m\x07\rover\n",
    "no last newline": lambda text: text.rstrip("\n"),
    "blank ends": lambda text: f"\n\n{text}\n\n",
    "a long line": lambda text: text + "wörd " * 12_000 + "\nend\n",
    "2,000 lines": lambda text: "\n".join((text.split("\n")[:1] + ["x"] * 2000)[:2000]) + "\n",
}
READS = {
    "read": "(await tools.read({ path })).text",
    "sh": "(await sh`cat ${path}`).text",
    "src.show": "(await src.show(path)).text",
    "MCP": "(await tools.mcp__fs__read_text_file({ path })).text",
}
WRITES = ("tools.write({ path, content })", "tools.mcp__fs__write_file({ path, content })")
# How the text gets from the stage that read it to the one that writes it. `state.id` is the former's.
CARRIERS = ("state.texts[path]", "(await recall(state.id)).value[path]")


def some_text(chance, size):
    lines, length = ["the OLD line"], 0
    while length < size + chance.randint(-40, 40):
        lines.append(" ".join(f"w{chance.randrange(9999)}" for _ in range(chance.randint(0, 9))))
        length += len(lines[-1]) + 1
    return "\n".join(lines) + "\n"


@in_both_toolboxes
@pytest.mark.slow
def test_a_file_ends_up_right_or_untouched(host, project):
    chance = random.Random(host)
    cases = [(quirk, way, size) for quirk in QUIRKS for way in READS for size in chance.sample(SIZES[:-1], 2)]
    cases += [(chance.choice([*QUIRKS]), way, SIZES[-1]) for way in READS]
    files = {f"{q} by {way} of {size}.txt": QUIRKS[q](some_text(chance, size)) for q, way, size in cases}
    save_files(project, files)
    paths = [json.dumps(str(project / name)) for name in files]
    reading = "".join(
        f"try {{ const path = {path}; state.texts[path] = {READS[way]} }} catch {{}}\n"
        for path, (_, way, _) in zip(paths, cases, strict=True)
    )
    writing = "".join(
        f"try {{ const path = {path}, content = {chance.choice(CARRIERS)}.replace('OLD', 'NEW'); "
        f"await {chance.choice(WRITES)} }} catch {{ refused.push({number}) }}\n"
        for number, path in enumerate(paths)
    )
    find_id = "state.id = (await searchRuns(/^state.texts = /)).data[0].id"
    stages = [
        f"state.texts = {{}}\n{reading} return state.texts",
        f"{find_id}; const refused = []\n{writing} return refused",
    ]
    reply = play(host, project, stages, with_server=True)[-1]

    refused = {[*files][number] for number in json.loads(reply.split("\n")[0])}
    found = contents(project)
    right = {name: text if name in refused else text.replace("OLD", "NEW") for name, text in files.items()}
    assert {name: found[name][:200] for name in files if found[name] != right[name]} == {}
    assert not [name for name in refused if name.startswith("plain") and "src.show" not in name]


@in_both_toolboxes
def test_an_excerpt_of_an_inexact_read_and_new_content_are_written(host, project):
    lines = "".join(f"line {n} of caf\udce9\n" for n in range(3000))
    save_files(project, {"old.txt": lines, "other.txt": lines})
    quote = "`Seen:\\n${(await tools.read({ path: 'old.txt' })).text.slice(0, 200)}`"
    replies = play(
        host,
        project,
        [
            f'await tools.write({{ path: "report.md", content: {quote} }}); return 1',
            'await sh("rm old.txt"); await tools.write({ path: "old.txt", content: "new" }); return 1',
            'await tools.edit({ path: "other.txt", edits: [{ oldText: "line 7 ", newText: "" }] })',
        ],
    )
    found = contents(project)
    assert replies[:2] == ["1", "1\n[Commands changed: old.txt]"] and "other.txt is not UTF-8" in replies[2]
    assert (found["report.md"][:12], found["old.txt"], found["other.txt"]) == ("Seen:\nline 0", "new", lines)


@in_both_toolboxes
def test_a_file_that_was_read_in_part_is_not_replaced(host, project):
    lines = "".join(f"line {n}\n" for n in range(3000))
    files = dict.fromkeys(["head", "tail", "later", "linked", "on purpose"], lines) | {"short": "a\n"}
    save_files(project, files)
    (project / "link").symlink_to("linked")

    def rewrite(path, options, target=None):
        read = f'(await tools.read({{ path: "{path}", {options} }})).text'
        return f'await tools.write({{ path: "{target or path}", content: "X" + {read} }}); return 1'

    *refused, short, cut = play(
        host,
        project,
        [
            rewrite("head", "limit: 2000"),
            rewrite("tail", 'offset: "2"'),
            rewrite("link", "limit: 5", "./linked"),
            'state.text = (await tools.read({ path: "later", limit: 9 })).text; await src.show("later");'
            'await tools.write({ path: "later", content: state.text })',
            rewrite("short", "limit: 2000"),
            'const path = "on purpose"; await tools.read({ path, limit: 2 });'
            "await tools.write({ path, content: (await tools.read({ path })).text.slice(0, 7) }); return 1",
        ],
    )
    assert all("last read was partial" in reply and "on purpose" in reply for reply in refused), refused
    assert short == cut == "1"
    assert contents(project) == files | {"link": lines, "short": "Xa\n", "on purpose": "line 0\n"}


@in_both_toolboxes
def test_the_caption_of_an_image_does_not_replace_it(host, project):
    picture = (ROOT / "docs/screenshot.png").read_bytes()
    (project / "a.png").write_bytes(picture)
    code = 'const path = "a.png"; await tools.write({ path, content: (await tools.read({ path })).text })'
    assert "Not written" in play(host, project, [code])[0]
    assert (project / "a.png").read_bytes() == picture


@in_both_toolboxes
def test_the_guard_lets_ordinary_work_pass_and_stops_a_cut_line(host, project):
    save_files(
        project, {"A.cs": "\ufeffusing System;\nclass A {}\n", "B.cs": "using System;\nusing Other;\n"}
    )
    save_files(project, {"long.js": "var " + "x, " * 500 + "\n"})
    *ordinary, cut = play(
        host,
        project,
        [
            'await src.show("src/utils/date.ts"); await sh("ls src/utils/date.ts; true"); return 1',
            'await sh("cat B.cs"); await tools.write({path: "A.cs", content: "using System;"}); return 1',
            'const { text } = await tools.grep({ pattern: "var" }); '
            'await tools.write({ path: "long.js", content: text.slice(11) })',
        ],
    )
    assert ordinary == ["1", "1"] and "mark of a cut" in cut


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["replace", "mutate"])
def test_what_a_hook_redacted_in_any_result_is_not_written_back(project, hook):
    files = {
        f"{way} {kind}": f"KEY={kind}\nPORT=80\n" for way in ("sh", "MCP") for kind in ("hunter2", "none")
    }
    save_files(project, files)
    stages = [
        f"const path = {json.dumps(str(project / name))}, content = {READS[name.split()[0]]}"
        ".replace('80', '81'); await tools.write({ path, content }); return 1"
        for name in files
    ]
    replies = play("pi", project, stages, with_server=True, flags=GUARD, env={"GUARD": hook})
    assert ["may have redacted" in reply for reply in replies] == [True, False] * 2
    assert contents(project) == {n: t if "hunter2" in n else t.replace("80", "81") for n, t in files.items()}
