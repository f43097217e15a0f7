"""What models really write either works, or fails with all that the next attempt needs."""

import asyncio
import time

import pytest

from pi_retype.reply.render import render_progress

pytestmark = pytest.mark.slow

READ = (
    "tools.read({path, offset?: number, limit?: number})",
    "tools.read(path=, offset?=float, limit?=float)",
)


async def test_a_fence_and_imports_leave_the_line_numbers(stages):
    text = await stages.failure(
        '```ts\nimport {\n  basename as base } from "node:path";\nthrow new Error(base("a/b"));\n```',
        '```python\nfrom os.path import (\n  basename as base)\nraise ValueError(base("a/b"))\n```',
    )
    assert text == stages.pick(
        'Error on line 4: throw new Error(base("a/b"));\nb',
        'Error on line 4: raise ValueError(base("a/b"))\nValueError: b',
    )


async def test_every_form_of_import_works(typescript, project):
    typescript.switch_sandbox_off()
    (project / "local.mjs").write_text("export default 1; export const two = 2;")
    (project / "data.json").write_text("[3]")
    code = """import one, { two, type Three } from "./local.mjs"
import * as os from 'node:os'; import "node:fs";
import type { Stats } from "node:fs";
import three from "./data.json" with { type: "json" };
const quoted = `
import x from "y"`;
export const { sep } = require("node:path");
return [one, two, three, os.EOL.length, sep, quoted.length];"""
    assert await typescript.reply(code) == '[1,2,[3],1,"/",18]'


async def test_an_enum_gets_its_line_and_the_fix(typescript):
    first, *_, fix = (await typescript.failure("const a = 1;\nenum Colour { Red }")).split("\n")
    assert (first, fix) == ("Error on line 2: enum Colour { Red }", 'Write const E = {A: "A"} as const')


async def test_a_function_that_is_never_called(stages):
    assert await stages.reply(
        "async function main() {\n  return 1;\n}", "async def main():\n    return 1"
    ) == ("Nothing was called or returned. A stage is a function body: call what you define, and return.")


async def test_a_syntax_error_has_its_line(stages):
    first, message = (await stages.failure("a = 1\nb = 2\nc = = 3\nd = 4")).split("\n")
    assert first == "Error on line 3: c = = 3"
    assert message.startswith("SyntaxError: ")


async def test_a_throw_has_its_line_and_no_frames(stages):
    text = await stages.failure(
        'console.log("so far");\nconst parse = (text: string) =>\n  BigInt(text);\nparse("x");',
        'print("so far")\ndef parse(text):\n    return {}[text]\nparse("x")',
    )
    assert text == stages.pick(
        "Error on line 3: BigInt(text);\nSyntaxError: Cannot convert x to a BigInt\nPrinted:\nso far",
        "Error on line 3: return {}[text]\nKeyError: 'x'\nPrinted:\nso far",
    )


async def test_a_thrown_string_has_its_line(typescript):
    assert await typescript.failure('let a;\nlet b;\nthrow "no"') == 'Error on line 3: throw "no"\nno'


@pytest.mark.parametrize(
    "ending",
    [
        'throw Object.assign(new Error("other"), {stack: ""})',
        "await new Promise(() => {})",
        "process.exit(3)",
    ],
)
async def test_a_throw_that_did_not_run_is_not_blamed(typescript, ending):
    text = await typescript.failure(f'if (false) throw "no";\n{ending}')
    assert text.startswith("Error: ") and "line 1" not in text


async def test_a_write_without_await_finishes_before_the_reply(stages, project):
    text = await stages.reply(
        'tools.write({path: "a", content: "x"}); return 1', 'tools.write(path="a", content="x"); return 1'
    )
    assert (text, (project / "a").read_text()) == ("1", "x")


async def test_a_write_without_await_that_fails_is_reported(stages):
    text = await stages.failure(
        'tools.write({path: ".", content: "x"})\nreturn 1', 'tools.write(path=".", content="x")\nreturn 1'
    )
    assert text.startswith("Error on line 1: tools.write(")
    assert text.endswith(
        "\nNot awaited, and failed: EISDIR: Is a directory: .\nReturned: 1\nNo call took effect."
    )


async def test_a_call_inside_the_value_is_awaited(stages):
    assert await stages.reply('return {"r": sh("echo hi"), "t": [sh("printf x").text]}') == 'r: hi\nt: ["x"]'


@pytest.mark.parametrize("use", ['`${sh("ls")}`', 'sh("ls").text.split("a")', '[...sh("ls")]'])
async def test_a_call_used_without_await_says_so(typescript, use):
    assert "A call was used without `await`. Write (await call).text" in await typescript.failure(
        f"return {use}"
    )


async def test_a_python_call_used_without_await_says_so(python):
    assert "An `await` is missing." in await python.failure('return sh("ls").text.split()')


async def test_a_misspelt_tool_gets_the_nearest(stages):
    text = await stages.failure('await tools.reed({"path": "a"})')
    assert text.split("\n")[1] == f"No tool is named reed. Nearest: {stages.pick(*READ)}"


@pytest.mark.parametrize("arguments", ['{"file_path": "f"}', '"f"', '"f", 10'])
async def test_wrong_arguments_get_the_signature(stages, arguments):
    text = await stages.failure(f"await tools.read({arguments})")
    assert text.split("\n")[1].endswith(f". Use {stages.pick(*READ)}")


async def test_an_unknown_argument_is_reported_once(stages, project):
    (project / "a").write_text("x")
    read = 'await tools.read({"path": "a", "lines": 10})'
    assert (
        await stages.reply(f"{read}\nreturn {read}") == f"x\n[read ignored lines. It is {stages.pick(*READ)}]"
    )


async def test_a_timeout_meant_as_milliseconds_shows_in_the_job_notice(stages):
    runs = []
    code = 'await tools.bash({"command": "sleep 100", "timeout": 30000})'
    task = asyncio.create_task(stages.gateway.run(code, timeout_ms=200_000, watch=runs.append))
    deadline = time.monotonic() + 60
    while not (runs and runs[0].calls and runs[0].calls[0].limit_seconds):
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)
    notice = render_progress(runs[0], 1000, "Job").text
    runs[0].cancel()
    await task
    assert notice == "Job\nRunning: bash sleep 100 (limit 8.3 h); timeout is in seconds"


async def test_a_throw_after_2000_calls_gives_counts(stages):
    text = await stages.failure(
        'await tools.write({path: "a", content: ""});\n'
        "await Promise.all(Array.from({length: 2000}, () => tools.list_issues({})));\nnull.x",
        'await tools.write(path="a", content="")\n'
        "await asyncio.gather(*(tools.list_issues() for _ in range(2000)))\nNone.x",
    )
    assert text.split("\n")[3::2] == ["Changed: a", "Took effect: list_issues ×2000"]


async def test_an_exact_name_wins_and_another_spelling_works(stages):
    calls = 'tools["list-issues"]()', "tools.list_issues()", 'tool("github.search")', "tools.github_search()"
    text = await stages.reply(f'return [{", ".join(calls)}, tool("jira_create_ticket")]')
    assert text == "list-issues\nlist_issues\ngithub.search\ngithub.search\nmcp__jira__create-ticket"


async def test_an_ambiguous_spelling_is_refused(stages):
    text = await stages.failure("await tools.listIssues()")
    assert text.endswith("\nlistIssues could be list-issues or list_issues. Use the exact name.")


async def test_a_wrong_path_gets_the_near_ones(stages, project):
    (project / "lib/dynamic").mkdir(parents=True)
    (project / "lib/dynamic/_mock.py").touch()
    text = await stages.failure('await tools.read({"path": "lib/mock.py"})')
    assert text.split("\n")[1] == "ENOENT: lib/mock.py does not exist. Nearest: lib/dynamic/_mock.py"


async def test_a_failed_edit_says_where_each_duplicate_is(stages, project):
    (project / "a.rb").write_text("def one\n  go\nend\n\ndef two\n  go\nend\n")
    text = await stages.failure(
        'await tools.edit({"path": "a.rb", "edits": [{"oldText": "go", "newText": ""}]})'
    )
    assert text.split("\n")[1] == "a.rb is unchanged. It matches 2 times, at lines 2 (in one), 6 (in two)."


async def test_a_missing_text_shows_the_fix_and_writes_nothing(stages, project):
    text = await stages.failure('await tools.write({"path": "a", "content": texts.body})')
    assert text.endswith(
        'texts.body was not given (given: none). Pass it beside code: {"code": "…", "texts": {"body": "…"}}'
    )
    assert not (project / "a").exists()


async def test_texts_are_written_exactly(stages, project):
    body = "`a` ${x} \\n \"\"\" ''' \r\n\t漢😀"
    await stages.reply('await tools.write({"path": "a", "content": texts.values})', values=body)
    assert (project / "a").read_bytes() == body.encode()


async def test_broken_quoting_points_to_texts(stages):
    text = await stages.failure('await tools.write({"path": "a", "content": "two\nlines"})')
    assert text.endswith("\nNothing ran. Text passed in `texts` needs no quoting or escapes.")


async def test_a_result_answers_to_other_libraries_names(stages, project):
    (project / "a").write_text("file")
    code = 'r = await sh("printf hi; exit 2")\nprint(r)\n'.replace(
        "print(r)", stages.pick("console.log(r)", "print(r)")
    )
    code += 'return [r.stdout, r.output, r.code, (await tools.read({"path": "a"})).content]'
    assert await stages.reply(code) == 'hi\n[exit 2]\n["hi","hi",2,"file"]'


async def test_stderr_is_empty_and_the_reply_says_why(stages):
    assert await stages.reply('r = await sh("printf oops >&2")\nreturn r.stdout + r.stderr') == (
        "oops\n[A result has no .stderr: .text has both streams]"
    )


async def test_a_field_that_results_lack_is_named(typescript):
    assert await typescript.reply(
        "const r = await tools.ls({});\nreturn [r.files ?? 0, r.exitCode ?? 0]"
    ) == ("[0,0]\n[A result has no .files: it has .text, .data]")


async def test_a_result_acts_as_its_text(stages):
    text = await stages.reply(
        'const r = await sh("echo a,b");'
        'return [r.trim().split(","), r.includes("b"), r.slice(0, 1), r.length]',
        'r = await sh("echo a,b"); return [r.strip().split(","), "b" in r, r[:1], len(r)]',
    )
    assert text == '[["a","b"],true,"a",4]'


async def test_a_result_with_a_list_acts_as_it_where_that_is_plain(stages, project):
    (project / "a").touch()
    start = "r = await tools.ls({})\nreturn "
    assert (
        await stages.reply(start + "[...r].concat(r.map(p => p + p))", start + '[*r, "aa"]') == '["a","aa"]'
    )
    assert "this result has both" in await stages.failure(start + "r.slice(0, 1)", start + "r[:1]")


async def test_sh_as_a_tagged_template_quotes_its_values(typescript):
    code = r"""return await sh`printf '<%s>' ${"it's $HOME; *"} ${["a b", 1]} '\.'`"""
    assert await typescript.reply(code) == r"<it's $HOME; *><a b><1><\.>"


async def test_sh_takes_a_folder(stages, project):
    (project / "sub dir").mkdir()
    text = await stages.reply(
        'return await sh("pwd", {cwd: "sub dir"})', 'return await sh("pwd", cwd="sub dir")'
    )
    assert text == str(project / "sub dir")


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ('await sh("echo hi")', "hi"),
        ("const a: number = 1; a + 1; // two", "2"),
        ("const a = 1;\n({\n  a,\n});\n// done\n", '{"a":1}'),
        ("async function main() {\n  return 3;\n}\nmain();", "3"),
        ("async () => {\n  const a = 4;\n  return a;\n}", "4"),
        ("(async () => {\nconst a = 5;\nreturn a;\n})()", "5"),
        ("const a = 1;\nawait sh(`cat <<E\nx\nE`)", "x"),
        ('await sh("echo a; echo b") // c; d', "a\nb"),
        ("const a = 9\n- 2\nconsole.log(a)", "7"),
        ("let a = 1;\nif (!a)\na = 2\nelse\nconsole.log(a)", "1"),
        ("console.log(1)\nstate.big = [1, 2]", "1"),
        ("console.log(1)\nsetInterval(() => {}, 9)", "1"),
        ('const r = await sh("true")', "Nothing returned. Called: bash true"),
    ],
)
async def test_a_last_expression_is_returned(typescript, code, reply):
    assert await typescript.reply(code) == reply


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ('await sh("echo hi")', "hi"),
        ("async def main():\n    return 3\nmain()", "3"),
        ('async def main():\n    return 4\nif __name__ == "__main__":\n    asyncio.run(main())', "4"),
        ("n = 0\ndef up():\n    global n\n    n += 1\nup()\njson.dumps(n)", "1"),
    ],
)
async def test_a_python_script_or_cell_works(python, code, reply):
    assert await python.reply(code) == reply


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ('await read({"path": "a"})', "Write tools.read."),
        ('await tools.sh("ls")', "Write sh(…), without `tools.`"),
        ('await src.read("a")', "There is no src.read. src has find, show, uses, insert"),
        (
            'await src.insert("a", "x", {"line": 3})',
            "src.insert does not take line. Use src.insert(path, text, ",
        ),
    ],
)
async def test_a_slip_in_the_api_gets_its_fix(stages, code, fix):
    assert (await stages.failure(code)).split("\n")[-1].startswith(fix)


async def test_a_variable_that_hides_the_api_it_needs_is_named(stages):
    text = await stages.failure('const src = await src.show("a")', 'src = await src.show("a")')
    assert text.endswith("\nYour own `src` hides Retype's: rename it.")


async def test_the_other_language_is_pointed_out(stages):
    text = await stages.failure("import os\nprint(os.getcwd())", 'const r = await sh("ls")')
    assert text.endswith(stages.pick("\nStages are TypeScript.", "\nStages are Python."))
