import asyncio

import pytest

import pi_retype
from pi_retype import Image, Retype, ToolError
from tests.tools.conformance_cases import PNG
from tests.tools.servers import bare, servers_file


def price(item: str, count: int = 1) -> dict[str, int]:
    """What an order costs."""
    if item != "pear":
        raise ToolError(f"No {item} today.")
    return {"cents": 50 * count}


def test_every_public_name_exists():
    assert [getattr(pi_retype, name).__name__ for name in pi_retype.__all__] == pi_retype.__all__


async def test_declarations_come_in_the_shape_of_each_api(project):
    async with Retype([price], cwd=project) as retype:
        anthropic, _ = await retype.declarations("anthropic")
        chat, _ = await retype.declarations("openai-chat")
        responses, _ = await retype.declarations("openai-responses")
    function = {
        "name": "retype",
        "description": anthropic["description"],
        "parameters": anthropic["input_schema"],
    }
    assert chat == {"type": "function", "function": function}
    assert responses == {"type": "function", **function, "strict": False}
    assert "tools.price({item, count?: integer}) → data: " in function["description"]


@pytest.mark.parametrize(
    ("language", "call"),
    [
        ("typescript", "tools.price({item: texts.item, count: 2})"),
        ("python", "tools.price(item=texts.item, count=2)"),
    ],
)
async def test_stages_call_the_user_s_functions(project, language, call):
    async with Retype([price], cwd=project, language=language) as retype:
        good = await retype.run(f"return (await {call}).data", texts={"item": "pear"})
        bad = await retype.run(f"await {call}", texts={"item": "fig"})
    assert (good.text, good.is_error) == ('{"cents":100}', False)
    assert bad.is_error
    assert "No fig today." in bad.text


async def test_a_model_s_arguments_may_be_json_text_and_may_be_wrong(project):
    async with Retype(cwd=project) as retype:
        assert (await retype.call("retype", '{"code": "return 1"}')).text == "1"
        assert (await retype.call("retype_job", "")).text == "No jobs."
        for arguments in ('{"code": ', "[]", {}):
            assert (await retype.call("retype", arguments)).is_error


async def test_a_job_s_reply_can_be_waited_for(project):
    released = asyncio.Event()

    async def gate() -> str:
        await released.wait()
        return "through"

    async with Retype([gate], cwd=project) as retype:
        notice = await retype.call("retype", {"code": "return tools.gate()", "timeout_ms": 1})
        assert "retype_job wait" in notice.text
        released.set()
        assert (await retype.call("retype_job", {"action": "wait"})).text.count("through") == 1


async def test_an_ended_job_s_reply_is_appended_to_that_of_a_run(project):
    released = asyncio.Event()

    async def gate() -> str:
        await released.wait()
        return "through"

    async with Retype([gate], cwd=project) as retype:
        await retype.call("retype", {"code": "return tools.gate()", "timeout_ms": 1})
        released.set()
        await retype._gateway.jobs.until_ended()
        reply = await retype.run("return 1")
    assert reply.value == 1 and reply.text.startswith("1\n\n") and "through" in reply.text


async def test_upstream_servers_can_replace_the_standard_tools(project):
    file = servers_file(project, hub=bare(project, [{"name": "echo"}]))
    async with Retype(cwd=project, standard_tools=False, servers=file) as retype:
        assert (
            await retype.run("return (await describeTools()).map(t => t.name)")
        ).text == '["mcp__hub__echo"]'


async def test_misuse_is_named(project):
    with pytest.raises(RuntimeError, match="async with"):
        await Retype().run("return 1")
    with pytest.raises(ValueError, match="'typescript' or 'python'"):
        Retype(language="js")
    with pytest.raises(ValueError, match="not a folder"):
        async with Retype(cwd=project / "gone"):
            pass


async def test_a_function_can_return_an_image(project):
    def plot() -> Image:
        return Image(PNG, "image/png")

    async with Retype([plot], cwd=project) as retype:
        assert (await retype.run("return tools.plot()")).images == (Image(PNG, "image/png"),)
