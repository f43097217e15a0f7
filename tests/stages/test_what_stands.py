"""A reply never leaves the model with a false picture of what happened."""

import pytest

from pi_retype import ToolError
from tests.gateways import gateway_in
from tests.tools.hosts import contents, save_files

pytestmark = pytest.mark.slow


async def test_every_failed_edit_and_every_changed_file_is_named(stages, project):
    bad = (1, 40, 80)
    save_files(project, {f"f{n}": "other\n" if n in bad else "old\n" for n in range(83)})
    edit = '{"path": "f" + %s, "edits": [{"oldText": "old", "newText": "new"}]}'
    text = await stages.failure(
        f"await Promise.all([...Array(83).keys()].map((n) => tools.edit({edit % 'n'})))",
        f"await asyncio.gather(*(tools.edit({edit % 'str(n)'}) for n in range(83)))",
    )
    (changed,) = (line for line in text.split("\n") if line.startswith("Changed: "))
    assert {*changed[9:].split(", ")} == {name for name, now in contents(project).items() if now == "new\n"}
    assert changed.count(",") == 79
    assert all(f"f{n} is unchanged" in text for n in bad)


async def test_calls_that_never_got_their_turn_are_counted(stages):
    text = await stages.failure(
        'for (let n = 0; n < 66; n++) sh("sleep 60");\nnull.x', 'for n in range(66): sh("sleep 60")\nNone.x'
    )
    assert "[Its last 2 calls were still waiting their turn, and were not made.]" in text


async def test_a_missing_text_stops_the_stage_before_its_first_command(stages, project):
    text = await stages.failure('await sh("touch ran # if you try")\nreturn texts.body', other="x")
    assert text.startswith("Nothing ran: texts.body was not given (given: other).")
    assert contents(project) == {}


@pytest.mark.parametrize(
    "code",
    [
        'return "texts.body".length // texts.body',
        "const texts = { body: 10 }; return texts.body",
        "texts.body = 10; return texts.body",
        "if (false) return texts.body; return 10",
        'return "body" in texts ? texts.body : 10',
    ],
)
async def test_a_text_that_is_only_mentioned_is_not_missed(typescript, code):
    assert await typescript.reply(code) == "10"


async def test_a_failure_says_that_state_is_dropped_and_that_its_texts_can_be_used_again(stages, project):
    reply = await stages.run('state["n"] = 1\nawait tools.read({"path": "gone"})', body="long " * 100)
    *_, dropped, again = reply.text.split("\n")
    assert dropped == "`state` is as before this stage."
    await stages.reply(f'await tools.write({{"path": "a", "content": {again.partition(": ")[2]}.body}})')
    assert contents(project) == {"a": "long " * 100}


async def test_a_file_left_unparsable_is_named_with_the_place(stages, project):
    save_files(project, {"a.py": "x = 1\ny = 2\n", "b.json": "{}", "broken.py": "def\n"})
    text = await stages.reply(
        'await src.replaceAll("2", "(")\nawait src.replaceAll("def", "if")\n'
        'await src.replaceAll("{}", "{")\nawait src.replaceAll("{", "[]")\nreturn 1'
    )
    assert text == "1\n[a.py no longer parses: line 2: '(' was never closed]"


@pytest.mark.parametrize("other", ['""', '"x\\n".repeat(20_000)'])
async def test_lines_that_were_cut_are_not_said_to_be_shown_above(typescript, project, other):
    save_files(project, {"big.py": "".join(f"def f{n}():\n    return {n} * {n}\n\n\n" for n in range(1500))})
    text = await typescript.reply(f'return [src.show("big.py:1-6000"), src.show("big.py#f750"), {other}]')
    assert "return 750 * 750" in text and "[not shown: big.py:" in text


async def test_each_place_that_does_not_fit_is_named(typescript, project):
    save_files(project, {f"{n}.txt": f"line of {n}\n" * 400 for n in range(9)})
    typescript.limit_replies(16_384)
    text = await typescript.reply('return src.show([...Array(9).keys()].map((n) => n + ".txt:1-400"))')
    assert all(f"line of {n}" in text and f"[not shown: {n}.txt:" in text for n in range(9))


async def test_undefined_is_told_apart_from_a_string(typescript):
    assert await typescript.reply('return [1, undefined, "undefined"]') == '[1,undefined,"undefined"]'


async def test_the_hosts_code_gets_the_whole_value(stages):
    reply = await stages.run('return {"a": ["x".repeat(50000)]}', 'return {"a": ["x" * 50000]}')
    assert reply.value == {"a": ["x" * 50_000]}


async def test_line_numbers_are_stale_until_that_file_is_looked_at_again(typescript, project):
    save_files(project, {"a": "1\n2\n3\n4\n5\n", "b": ""})
    remove = 'await src.remove("a:1"); await tools.read({ path: "%s" }); await src.remove("a:2")'
    assert "already changed or moved a:2" in await typescript.failure(remove % "b")
    await typescript.reply(remove % "./a")
    assert contents(project)["a"] == "3\n5\n"


@pytest.mark.parametrize(
    "change",
    ['sh("tail -n +2 a > b; mv b a")', 'src.remove("{project}/a:1")', 'src.remove("link:1")'],
)
async def test_line_numbers_are_stale_however_the_stage_moved_them(typescript, project, change):
    save_files(project, {"a": "1\n2\n3\n4\n5\n"})
    (project / "link").symlink_to("a")
    code = f'await {change.format(project=project)}; await src.remove("a:3")'
    assert "already changed or moved a:3" in await typescript.failure(code)
    assert (project / "a").read_text() == "2\n3\n4\n5\n"


async def test_a_path_that_is_a_glob_of_files_costs_no_turn(typescript, project):
    save_files(project, {"src/a.py": "old\n", "src/deep/b.py": "old\n", "src/c.md": "old\n"})
    code = 'return (await src.find("old", {path: "src/**/*.py"})).data.map((hit) => hit.path).join()'
    assert await typescript.reply(code) == "src/a.py,src/deep/b.py"
    replaced = await typescript.reply('return src.replaceAll("old", "new", {path: "src/*.py"})')
    assert replaced == "Replaced 1 in 1 file: src/a.py 1"
    save_files(project, {"top.md": "old\n"})
    assert await typescript.reply(code.replace("src/**/*.py", "./*.md")) == "top.md"
    assert (await typescript.reply('return src.replaceAll("old", "x", {path: "./*.md"})')).endswith(
        ": top.md 1"
    )
    assert await typescript.reply(code.replace("src/**/*.py", "*.md")) == "src/c.md"
    for unclear in ('src.find("old", {path: "*/deep"})', 'src.replaceAll("old", "x", {path: "*.md"})'):
        assert "the option glob" in await typescript.failure(unclear)
    assert 'Write path "./*.md"' in await typescript.failure('src.replaceAll("old", "x", {path: ["*.md"]})')


async def test_what_a_failed_stage_had_looked_up_is_shown(stages, project):
    save_files(project, {"a.py": "def first():\n    return 11\n", "b.txt": "second\n"})
    text = await stages.failure(
        'await src.find("first")\nawait src.show("b.txt")\nawait tools.read({"path": "gone"})'
    )
    assert "return 11" in text and "second" in text and "ENOENT" in text


async def test_a_shell_variable_in_a_template_points_to_texts(typescript):
    text = await typescript.failure("return sh(`ls ${HOME}`)")
    assert text.endswith("write \\${HOME}, or pass the script in `texts`.")


async def test_a_call_that_reached_another_program_is_not_said_to_have_had_no_effect(project):
    def pay(cents: int) -> None:
        raise ToolError("the receipt could not be printed")

    async with gateway_in(project, tools=[pay]) as gateway:
        assert "No call took effect" not in (await gateway.run("await tools.pay(cents=1)")).text
        assert "No call took effect" in (await gateway.run("await tools.pay()")).text


@pytest.mark.parametrize(
    "code",
    [
        'await sh("exit 7"); for (let n = 0; n < 12; n++) await sh("echo fine"); null.x',
        'for (const c of ["seq 30000", "exit 7", "seq 40000"]) console.log(await sh(c))',
    ],
)
async def test_a_failed_command_is_named_where_its_output_does_not_fit(project, code):
    async with gateway_in(project, language="typescript") as gateway:
        assert "[exit 7: exit 7]" in (await gateway.run(code)).text
