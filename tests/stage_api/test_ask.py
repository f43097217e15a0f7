"""`ask`, through the library, with a function in the model's place."""

import asyncio
import json

import pytest

from pi_retype import Retype
from pi_retype.runs.records import Records
from pi_retype.settings import load_settings
from pi_retype.stage_api import ask
from tests.gateways import save_settings
from tests.tools.conformance_cases import FILES, PNG
from tests.tools.waiting import until

pytestmark = pytest.mark.slow

NUMBER = '{schema: {type: "object", required: ["n"], properties: {n: {type: "integer"}}}}'


class RateLimit(Exception):
    status_code = 429


@pytest.fixture
def run(project, agent_dir, monkeypatch):
    monkeypatch.setattr(ask, "BUSY_DELAYS", (0.001,) * 3)

    async def run(code, model, language="typescript", **settings):
        save_settings(agent_dir / "retype.json", **settings)
        async with Retype(cwd=project, language=language, ask=model) as retype:
            return await retype.run(code)

    return run


def answering(*answers):
    """Gives or raises each answer in turn, and keeps the prompts."""

    async def model(prompt):
        model.prompts.append(prompt)
        answer = answers[min(len(model.prompts), len(answers)) - 1]
        if isinstance(answer, Exception):
            raise answer
        return answer

    model.prompts = []
    return model


async def test_both_languages_get_text_and_checked_data(run):
    model = answering('```json\n{"n": 7}\n```')
    python = 'return (await ask("q", schema={"properties": {"n": {"type": "integer"}}})).data.n'
    assert (await run(python, model, "python")).text == "7"
    assert (await run(f'return (await ask("q", {NUMBER})).data.n', model)).text == "7"
    assert (await run('return ask("q")', lambda prompt: f"{prompt}!")).text == "q!"


async def test_rate_limits_and_broken_answers_are_retried_and_recorded(run, agent_dir):
    model = answering(RateLimit(), ("Sure!", 10), ('{"n": true}', 20), RateLimit(), ('{"n": 1}', 30))
    reply = await run(f'return (await ask("q", {NUMBER})).data', model)
    assert reply.text == '{"n":1}'
    assert model.prompts[-1].endswith('refused: data.n is true, which breaks type: "integer".')
    [call] = Records(agent_dir).calls(reply.run_id)
    assert (call["name"], call["args"]["prompt"], call["tokens"]) == ("ask", "q", 60)


@pytest.mark.parametrize(
    ("answer", "tries", "error"),
    [
        (RateLimit("slow down"), 4, "The model failed 4 times: RateLimit: slow down"),
        (ValueError("no key"), 1, "ValueError: no key"),
        ("{}", 3, "None of 3 answers fit the schema. In the last, data.n is missing."),
        ('{"n": 1, "m": NaN}', 3, "the text is not JSON"),
        (None, 1, "must return text"),
    ],
)
async def test_a_question_that_gets_no_good_answer_rejects(run, answer, tries, error):
    model = answering(answer)
    reply = await run(f'return ask("q", {NUMBER})', model)
    assert reply.is_error and error in reply.text
    assert len(model.prompts) == tries


@pytest.mark.parametrize(
    ("call", "settings", "error"),
    [
        ('ask(" ")', {}, "ask needs a prompt"),
        ('ask("q", {schema: {type: "string", format: "date"}})', {}, "schema.format cannot be checked"),
        ('ask("q", {shema: {}})', {}, "does not take shema"),
        ('ask("q", {images: ["a.png"]})', {}, "images is a list of {data, mimeType}"),
        ('ask("q", {model: "other"})', {}, "ask takes no model here"),
        ('ask("q")', {"askTokens": 0}, "switched off, because askTokens is 0"),
        ('ask("q".repeat(9000))', {"askTokens": 3000}, "has 3,000 of its 3,000 left"),
    ],
)
async def test_what_cannot_be_asked_never_reaches_the_model(run, call, settings, error):
    model = answering("a")
    assert error in (await run(f"return {call}", model, **settings)).text
    assert model.prompts == []


async def test_without_a_model_it_rejects_and_the_prompt_does_not_offer_it(run, project):
    assert "ask has no model here" in (await run('return ask("q")', None)).text
    for model in (None, answering("a")):
        async with Retype(cwd=project, ask=model) as retype:
            assert ("ask(" in json.dumps(await retype.declarations("anthropic"))) == bool(model)


async def test_a_function_gets_the_fields_that_it_names(run, project):
    (project / "dot.png").write_bytes(FILES["read/dot.png"])
    code = 'return ask("q", {model: "small", images: (await tools.read({path: "dot.png"})).images})'
    reply = await run(code, lambda prompt, model, images: f"{model} {images[0].data}")
    assert reply.text == f"small {PNG}"


async def test_few_run_at_once_and_a_burst_stays_within_the_limit(run):
    running, most, used = 0, 0, 0

    async def wordy(prompt, max_tokens):
        nonlocal running, most, used
        running += 1
        most = max(most, running)
        await asyncio.sleep(0.05)
        running -= 1
        used += max_tokens + 10
        return "a", max_tokens + 10

    burst = 'return (await Promise.allSettled(Array.from({length: 60}, () => ask("q")))).map((r) => r.status)'
    statuses = json.loads((await run(burst, wordy, askTokens=100_000)).text)
    assert most == ask.ASKS_AT_ONCE
    assert 99_000 < used <= 100_000
    assert statuses.count("fulfilled") == 13


async def test_a_cancel_and_the_time_limit_stop_the_request(run):
    started, stopped = [], []

    async def silent(prompt):
        started.append(prompt)
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(prompt)

    assert "ask was stopped after" in (await run('return ask("q")', silent, bridgeTimeoutMs=200)).text
    stage = asyncio.create_task(run('await Promise.all([..."abcdefghijkl"].map((q) => ask(q)))', silent))
    await until(lambda: len(started) == 1 + ask.ASKS_AT_ONCE)
    stage.cancel()
    await asyncio.wait([stage])
    assert sorted(stopped) == sorted(started) and len(started) == 1 + ask.ASKS_AT_ONCE


@pytest.mark.parametrize(
    ("user", "of_project", "trust", "limit"),
    [
        ({}, {}, "undecided", 200_000),
        ({"sandbox": "bubblewrap"}, {}, "undecided", 0),
        ({}, {"sandbox": "bubblewrap"}, "undecided", 0),
        ({"sandbox": "bubblewrap", "askTokens": 5}, {}, "undecided", 5),
        ({"sandbox": "bubblewrap"}, {"askTokens": 5}, "undecided", 0),
        ({"askTokens": 9}, {"askTokens": 5}, "undecided", 5),
        ({"askTokens": 9}, {"askTokens": 10}, "undecided", 9),
        ({"askTokens": 9}, {"askTokens": 10}, "trusted", 10),
    ],
)
def test_the_sandbox_and_an_untrusted_project_can_only_lower_the_limit(
    agent_dir, project, user, of_project, trust, limit
):
    save_settings(agent_dir / "retype.json", **user)
    save_settings(project / ".pi/retype.json", **of_project)
    assert load_settings(agent_dir, project, trust).ask_tokens == limit
