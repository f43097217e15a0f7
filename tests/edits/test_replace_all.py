"""`src.replaceAll`, and `replaceAll` in an edit."""

import json

import pytest

from tests.tools.hosts import contents, save_files

pytestmark = pytest.mark.slow

FILES = {
    "a.py": "user_id = 1\nprint(user_id, $1)\n",
    "lib/crlf.py": "\ufeffuser_id = 2\r\nx = 3\r\n",
    "@scope/mixed.js": "let user_id;\r\nlet b;\nuser_id",
    "other.txt": "nothing\n",
}


async def test_every_match_in_every_file_is_replaced_and_nothing_else_changes(stages, project):
    save_files(project, FILES)
    (project / "a.py").chmod(0o751)
    reply = await stages.reply(
        'return src.replaceAll(/\\b(\\w+)_id\\b/, "id_of_$1")',
        'return await src.replace_all(re.compile(r"\\b(\\w+)_id\\b"), r"id_of_\\1")',
    )
    assert reply == "Replaced 5 in 3 files: ./@scope/mixed.js 2, a.py 2, lib/crlf.py 1"
    assert contents(project) == {n: text.replace("user_id", "id_of_user") for n, text in FILES.items()}
    assert (project / "a.py").stat().st_mode & 0o777 == 0o751
    await stages.reply("await undo()")
    assert contents(project) == FILES


async def test_a_string_is_literal_and_its_line_ends_fit_the_file(stages, project):
    save_files(project, FILES)
    await stages.reply('await src.replaceAll("2\\nx", "$&\\n\\\\1\\ny"); await src.replaceAll("$1)", "0)")')
    assert contents(project)["lib/crlf.py"] == "\ufeffuser_id = $&\r\n\\1\r\ny = 3\r\n"
    assert contents(project)["a.py"] == "user_id = 1\nprint(user_id, 0)\n"


async def test_a_dry_run_shows_and_changes_nothing(typescript, project):
    save_files(project, FILES)
    reply = await typescript.reply('return src.replaceAll(/^x/m, "y", { glob: "*.py", dryRun: true })')
    assert reply == "Would replace 1 in 1 file: lib/crlf.py 1\nNew lines, a sample:\n+y = 3"
    assert contents(project) == FILES


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ('"\\\\buser_id", "x"', "no match. A string is literal"),
        ('"user_id", "x"', "cannot change old.txt (it is not UTF-8"),
        ('/[u]\\w+/, "x"', "cannot change old.txt (it is not UTF-8"),
        ('"user_id", "x", { path: "gone" }', "gone"),
        ('"user_id", "x", { dry: true }', "does not take dry"),
        ('"", "x"', "not empty"),
    ],
)
async def test_nothing_is_replaced_unless_all_can_be(typescript, project, call, error):
    files = FILES | {"old.txt": "caf\udce9 user_id\n"}
    save_files(project, files)
    assert error in await typescript.failure(f"await src.replaceAll({call})")
    assert contents(project) == files


async def test_an_edit_can_replace_each_occurrence(stages, project):
    save_files(project, {"a": "x x\r\ny\r\nx\r\n"})
    edits = '[{"oldText": "x", "newText": "1\\n2", "replaceAll": %s}, {"oldText": "y", "newText": "z"}]'
    code = f'return await tools.edit({{"path": "a", "edits": {edits}}})'
    assert await stages.reply(code % "true", code % "True") == "Successfully replaced 4 block(s) in a."
    assert contents(project) == {"a": "1\r\n2 1\r\n2\r\nz\r\n1\r\n2\r\n"}


TEXTS = {
    "plain": "let old = 1\n",
    "accent": "éold\n",
    "crlf": "old\r\nnext\r\n",
    "lines": "old\nnext\n",
    "bom": "\ufeffold\n",
    "member": "a.old & b\n",
    "tag": "(<old>)\n",
    "none": "nothing\n",
}
PATTERNS = [
    r"/\bold\b/",
    r"/\Wold/",
    r"/(?<!\.)old/",
    r"/(?<!\w)old/",
    r"/old\nnext/",
    r"/old\snext/",
    r"/old.next/s",
    r"/old$/m",
    r"/^OLD/i",
    r"/old[^]next/",
    r"/[x&&y] b/",
    r"/\(\<old\>\)/",
    r"/(n)othi\1g/",
    r"/\u00e9/",
]


async def test_the_search_for_files_misses_none_that_the_stages_own_engine_matches(typescript, project):
    save_files(project, TEXTS)
    seen = {name: text.removeprefix("\ufeff").replace("\r\n", "\n") for name, text in sorted(TEXTS.items())}
    reply = await typescript.reply(f"""const texts = Object.entries({json.dumps(seen)}), wrong = [];
        for (const pattern of [{", ".join(PATTERNS)}]) {{
          const found = await src.replaceAll(pattern, "x", {{ dryRun: true }}).catch(() => ({{ data: [] }}));
          const expected = texts.filter(([, text]) => pattern.test(text)).map(([name]) => name);
          const paths = found.data.map((each) => each.path);
          if (!expected.length || `${{paths}}` !== `${{expected}}`) wrong.push(`${{pattern}}`);
        }}
        return wrong""")
    assert reply == "[]"


@pytest.mark.parametrize("pattern", ['"old"', "/[o]\\w\\w/"])
@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ('{ glob: "web/**" }', ["web/a.js", "web/lib/b.js"]),
        ('{ glob: "*.js" }', ["c.js", "web/a.js", "web/lib/b.js"]),
        ('{ glob: "lib/*.js", path: "web" }', ["web/lib/b.js"]),
        ('{ glob: "!lib" }', ["c.js", "web/a.js"]),
        ('{ path: ["web/.env", "c.js"] }', ["c.js", "web/.env"]),
    ],
)
async def test_a_glob_only_narrows(typescript, project, pattern, options, changed):
    names = ["c.js", "web/a.js", "web/lib/b.js", "web/.env", "web/built/d.js", "../outside.js"]
    save_files(project, dict.fromkeys(names, "old\n") | {".gitignore": ".env\nbuilt\n", ".git/HEAD": ""})
    (project / "link.js").symlink_to("../outside.js")
    await typescript.reply(f'await src.replaceAll({pattern}, "new", {options})')
    assert sorted(name for name, text in contents(project).items() if text == "new\n") == changed


async def test_mixed_line_ends_neither_hide_a_match_nor_change(python, project):
    save_files(project, {"m": "a = 1\r\nb = 2\r\nc = 3\nd = 4\n"})
    await python.reply(
        'await src.replace_all("1\\nb", "1\\nz\\nb")\nawait src.replace_all(re.compile("[bc] = .*"), "x")'
    )
    assert contents(project) == {"m": "a = 1\r\nz\r\nx\r\nx\nd = 4\n"}
