"""Earlier runs stay within a stage's reach."""

import shutil

from tests.gateways import both_languages, gateway_in

FIND = {"typescript": "searchRuns(/PORT \\d+/i)", "python": 'search_runs(r"(?i)PORT \\d+")'}


@both_languages
async def test_a_run_is_found_by_its_reply_and_recalled_whole(project, language):
    async with gateway_in(project, language) as other:
        await other.run('return "port " + "1"')
    async with gateway_in(project, language) as gateway:
        old = await gateway.run('return "po" + texts.end', texts={"end": "rt 8080"})
        new = await gateway.run('return "x" + "\\npo" + "rt 9090"')
        found = await gateway.run(f"return await {FIND[language]}")
        assert found.text == f"{new.run_id} reply:2: port 9090\n{old.run_id} reply:1: port 8080"
        recalled = await gateway.run(f'r = await recall("{old.run_id}")\nreturn [r.code, r.texts, r.reply]')
        assert recalled.text == 'return "po" + texts.end\n{"end":"rt 8080"}\nport 8080'


@both_languages
async def test_a_bad_pattern_is_an_error_and_no_match_says_so(project, language):
    async with gateway_in(project, language) as gateway:
        await gateway.run("return 1")
        assert "Invalid regular expression" in (await gateway.run('await searchRuns("(")')).text
        assert (
            await gateway.run('return await searchRuns("absent")')
        ).text == "No matches in 2 earlier runs."


async def test_the_hosts_copy_stands_in_for_a_deleted_record(project):
    async with gateway_in(project) as gateway:
        id = (await gateway.run("return 1")).run_id
        shutil.rmtree(gateway.records.folder / id)

        async def earlier():
            return [{"id": id, "code": "return 1", "texts": {}, "reply": "port 1", "diff": ""}]

        gateway.history.earlier = earlier
        assert (await gateway.run(f"return await {FIND['python']}")).text == f"{id} reply:1: port 1"
        assert (await gateway.run(f'return (await recall("{id}")).code')).text == (
            f'return 1\n[recall("{id}"): '
            "The record was deleted, so only code, texts, reply and diff are left.]"
        )
