"""The expression that a cut names really gets what was cut, in the stage's own language."""

import json
import random
import re

import pytest

pytestmark = pytest.mark.slow

SOURCE = re.compile(r": ((?:Object.entries\(|\[\*dict.items\()?\(await recall\(.*)\]$", re.MULTILINE)
KEYS = ["log", "items", "__proto__", "漢😀", 'say "\\"', "two\nlines", "\u2028", "long/" * 30]


def grow(chance, marks, depth=0):
    kind = chance.choice(["list", "object", "text"][: 3 if depth else 2]) if depth < 4 else "text"
    if kind == "list":
        return [grow(chance, marks, depth + 1) for _ in range(chance.choice([1, 2, 6]))]
    if kind == "object":
        return {key: grow(chance, marks, depth + 1) for key in chance.sample(KEYS, 3)}
    marks.append(f"<{len(marks)}>")
    padding = chance.choice(["é", "a line\n"]) * chance.choice([1, 300])
    return padding + marks[-1] + padding


async def marks_in_reach(stages, reply):
    sources = SOURCE.findall(reply)
    assert sources
    stages.limit_replies(10_000_000)
    return set(re.findall(r"<\d+>", reply + await stages.reply(f"return [{', '.join(sources)}]")))


@pytest.mark.parametrize("seed", range(5))
async def test_all_that_is_cut_from_a_value_can_be_recalled(stages, seed):
    chance, marks = random.Random(seed), []
    value = json.dumps([grow(chance, marks), grow(chance, marks)])
    stages.limit_replies(limit := chance.choice([1024, 2000, 5000]))
    reply = await stages.reply(
        "return JSON.parse(texts.value)", "return json.loads(texts.value)", value=value
    )
    assert len(reply.encode()) <= limit
    assert await marks_in_reach(stages, reply) == set(marks)


async def test_all_that_is_cut_from_a_failure_can_be_recalled(stages):
    stages.limit_replies(2000)
    start = "await sh(\"seq 3000; echo '<'0'>'; seq 3000\")\n"
    reply = await stages.failure(
        start + "console.log(texts.printed)\nthrow new Error(texts.message)",
        start + "print(texts.printed)\nraise ValueError(texts.message)",
        printed="p\n" * 3000 + "<1>" + "p\n" * 3000,
        message="m\n" * 3000 + "<2>" + "m\n" * 3000,
    )
    assert not re.search(r"<\d>", reply)
    assert await marks_in_reach(stages, reply) == {"<0>", "<1>", "<2>"}


@pytest.mark.parametrize("container", ["text", "list", "object"])
async def test_following_the_cuts_shows_each_part_once(stages, container):
    lines = [f"<{n}> 😀 é {'x' * 40}" for n in range(150)]
    value = {"text": "\n".join(lines), "list": lines, "object": {f"k{n}": v for n, v in enumerate(lines)}}
    stages.limit_replies(2000)
    first = ("return JSON.parse(texts.value)", "return json.loads(texts.value)")
    replies = [await stages.reply(*first, value=json.dumps(value[container]))]
    while (sources := SOURCE.findall(replies[-1])) and len(replies) < 12:
        replies.append(await stages.reply(f"return {sources[0]}"))
    assert sorted(re.findall(r"<\d+> 😀 é x+", "\n".join(replies))) == sorted(lines)
