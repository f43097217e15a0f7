"""The same stages in TypeScript and in Python give the same replies."""

import re
import shutil
from pathlib import Path

import pytest

from pi_retype.stage_api import table
from pi_retype.stage_api.function import NUMBER, TEXT, StageFunction
from pi_retype.tools import Result
from tests.gateways import gateway_in

COMMAND = "r = await sh(\"printf 'a\\\\nb\\\\n'; exit 3\")\n"
FAILED = "\n[exit 3: printf 'a\\nb\\n'; exit 3]"

# A stage, its Python form where that differs, and the reply.
STAGES = {
    "other names of the exit status": (
        COMMAND + "return [r.returncode, r.exit_code, r.exitCode, r.code]",
        None,
        "[3,3,3,3]" + FAILED,
    ),
    "other names of the text": (
        'r = await sh("printf a")\nreturn [r.stdout, r.output, r.content]',
        None,
        '["a","a","a"]',
    ),
    "an unknown field": (
        'return (await sh("true")).lines ?? 0',
        'return (await sh("true")).lines or 0',
        "0\n[A result has no .lines: it has .text, .exitCode]",
    ),
    "iterating a command's result": (
        COMMAND + "return [...r]",
        COMMAND + "return [*r]",
        '["a","b"]' + FAILED,
    ),
    "options as an object": ('return await sh("pwd", {"timeout": 9, "cwd": "/"})', None, "/"),
    "the home folder": ('return await sh("ls", {"cwd": "~/my notes"})', None, "a.py"),
    "a key named like a method": ("state.items = [1]\nreturn state.items", None, "[1]"),
    "that method, called": (
        "state.keys = 1; return Object.keys(state).length",
        "state.keys = 1; return len(state.keys())",
        "1",
    ),
    "either spelling of a function": (
        'return (await search_tools("grep"))[0].name + (await searchTools("ls"))[0].name',
        None,
        "grepls",
    ),
    "a compiled pattern": (
        "return (await src.find(/TOTAL/i)).data[0].path",
        'return (await src.find(re.compile("TOTAL", re.I))).data[0].path',
        "shop.py",
    ),
    "a path in place of options": ('return (await src.find("total", "shop.py")).data[0].line', None, "1"),
    "the module's default function": (
        "export default async function () {\n  return 1;\n}",
        '  a = """x\n  y"""\n\n  return len(a) - 4',
        "1",
    ),
    "a named default function": ("export default async function main() { return 2 }", "return 2", "2"),
    "a default arrow function": ("export default async () => {\n  return 3;\n};", "return 3", "3"),
}


async def replies(project, typescript, python=None, **options):
    texts = []
    for language, code in {"typescript": typescript, "python": python or typescript}.items():
        async with gateway_in(project, language, **options) as gateway:
            texts.append((await gateway.run(code)).text)
    return texts


@pytest.mark.parametrize("name", STAGES)
async def test_both_languages_reply_alike(project, tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/a.py").touch()
    (project / "shop.py").write_text("total = 1\n")
    typescript, python, reply = STAGES[name]
    assert await replies(project, typescript, python) == [reply, reply]


async def test_an_indented_stage_keeps_its_line_numbers(python):
    assert (await python.failure("  a = 1\n  None.x")).startswith("Error on line 2: None.x")
    assert (await python.failure("  a = 1\n  b = = 2")).startswith("Error on line 2: b = = 2")


async def test_absolute_paths_work_when_the_working_directory_is_gone(stages, project, tmp_path):
    (tmp_path / "kept").write_text("here")
    await stages.reply("return 1")
    shutil.rmtree(project)
    note = f"\n[The working directory {project} no longer exists. Use absolute paths.]"
    assert await stages.reply(f'return await tools.read({{"path": "{tmp_path}/kept"}})') == "here" + note
    stages.switch_sandbox_off()
    own_write = 'require("node:fs").writeFileSync("lost", "")', 'open("lost", "w")'
    assert (await stages.failure(*own_write)).endswith(note)


async def test_a_row_and_a_handler_make_a_function_of_both_languages(project, monkeypatch):
    async def repeat(context, word, how_often=1):
        return Result(word * how_often)

    function = StageFunction("sayAgain", repeat, {"word": TEXT}, {"howOften": NUMBER})
    monkeypatch.setitem(table.FUNCTIONS, function.name, function)
    good = 'return await sayAgain("a", {howOften: 2})', 'return await say_again("a", how_often=2)'
    assert await replies(project, *good) == ["aa", "aa"]
    assert [reply.split("\n")[1] for reply in await replies(project, "await sayAgain(1)")] == [
        "word is missing or of the wrong type. Use sayAgain(word, {howOften?: number})",
        "word is missing or of the wrong type. Use say_again(word, how_often?=number)",
    ]


@pytest.mark.parametrize("name", table.FUNCTIONS)
def test_every_function_and_option_has_docs(name):
    docs = "\n".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    signatures = " ".join(re.findall(rf"^\| `{re.escape(name)}(\(.*?\))`", docs, re.MULTILINE))
    assert signatures
    assert [option for option in table.FUNCTIONS[name].options if option not in signatures] == []
