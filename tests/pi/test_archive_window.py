"""The archive follows the model's window, shortens what is old, and says what it has saved."""

import base64
import io
import json
import re

import pytest
from PIL import Image

from bench.long_conversation import DETAIL, ORDER, Provider, log, play, prose
from tests.driver import Pi, Rpc, call, request_text, say, stage
from tests.pi.archiving import NOTE, bulky, marks
from tests.pi.setting import command


@pytest.fixture
def pi(pi):
    pi.configure("retype.json", language="python")  # its workers start several times sooner
    return pi


def reads(project, count):
    """Of files of 6 to 13 KB."""
    for n in range(count):
        (project / f"{n}.txt").write_text(prose(n, 85 + n * 37 % 95))
    return [stage(f'return await tools.read(path="{n}.txt")') for n in range(count)]


def text(request):
    return request_text(request.body)


def test_a_long_conversation_on_32k_is_never_compacted_and_loses_nothing(pi):
    played = play(pi, 32_768, requests=24, calls=2)
    before, last = played.last_requests
    assert (played.provider.summaries, played.provider.overflows) == (0, 0)
    assert ORDER in last and DETAIL not in before and DETAIL in last
    assert "Retype cut the middle" in last and log(24, 100) in last and prose(23, 30) in last


def test_the_meter_agrees_with_the_bill_of_a_run_without_the_archive(pi, model, tmp_path):
    archived = play(pi, 1_000_000, requests=8, calls=5, fetches_again=True)
    other = Pi(tmp_path / "other agent", pi.cwd, model)
    other.add_retype()
    other.configure("retype.json", archiveTokens=None)
    plain, billed = play(other, 1_000_000, requests=8, calls=5).provider, archived.provider
    difference = (plain.tokens - billed.tokens, plain.dollars - billed.dollars)
    assert archived.saved == pytest.approx(difference, rel=0.1)
    assert archived.footer.removeprefix("archive ") in archived.report


def test_a_switch_to_a_small_window_archives_and_lowers_the_limit_of_a_reply(pi, model, project):
    provider = Provider(200_000, [*reads(project, 12), say("read")])
    provider.connect(pi, small=32_768)
    large = stage('return "a line of text\\n" * 3000')
    with Rpc(pi) as rpc:
        provider.turns.insert(0, large)
        rpc.prompt()
        assert max(provider.sizes) > 32_768 and len(model.requests[1].replies[0]) > 44_000
        rpc.send("set_model", provider="stand-in", modelId="small")
        rpc.expect("response", command="set_model")
        provider.window, provider.turns = 32_768, [large, *reads(project, 8)]
        rpc.prompt()
    assert (provider.summaries, provider.overflows) == (0, 0)
    assert 15_000 < len(model.requests[-9].replies[-1]) <= 16_384
    assert "cut at 16 KB" in model.requests[-1].tools["retype"]["description"]


def test_what_has_left_is_found_with_retype_and_without_it(pi, model, project, agent_dir):
    (project / "PLAN.md").write_text("# Plan\n\n1. Move the cache.\n2. Keep the old names.\n")
    (project / "SKILL.md").write_text("# Deploy\n\nUse the blue key.\nThen tell the team.\n")
    (project / "old.log").write_text("an error in the old log\n")
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "PNG")
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture.getvalue()).decode()}
    mixed = 'return {"skill": await sh("cat SKILL.md old.log"), "plan": await src.show("PLAN.md"), "n": 4711}'
    provider = Provider(
        32_768, [say("Option 2: shard by region.") + stage(mixed), say(prose(1, 30) + DETAIL)]
    )
    provider.connect(pi)
    with Rpc(pi) as rpc:
        rpc.send("prompt", message="Follow PLAN.md", images=[image])
        rpc.expect("agent_settled")
        rpc.prompt("two")
        rpc.prompt("three")
        provider.turns = reads(project, 7)
        rpc.prompt("four")
        archived = text(model.requests[-1])
        assert "Use the blue key.\nThen tell the team." in archived and "Keep the old names." in archived
        assert not any(gone in archived for gone in ("old log", "4711", "Option 2", DETAIL))
        assert "image_url" not in json.dumps(model.requests[-1].body)

        [message] = re.findall(r'await recall\("(\w+)"\)\).images', archived)
        [answer] = re.findall(r'cut the rest: recall\("(\w+)"\)', archived)
        provider.turns = [
            stage('return await search_runs("Option 2")')
            + stage(f'return (await recall("{answer}"))["text"]')
            + stage(f'return (await recall("{message}"))["images"]')
        ]
        rpc.prompt("five")
        found, recalled, _ = model.requests[-1].replies[-3:]
        assert "assistant:1: Option 2: shard by region." in found and DETAIL in recalled
        assert "image_url" in json.dumps(model.requests[-1].body)
        [file] = re.findall(r"grep it in (.*\.jsonl)", archived)
        assert f"stay out of its context. It can search them in {file}" in command(rpc, "off")

    pi.configure("settings.json", packages=[])
    [*_, reply] = pi.play(call("bash", command=f"grep -o 'Option 2: [a-z ]*' '{file}'"), flags=("-c",))
    assert "shard by region" in reply and file in text(model.requests[-1])


def test_the_note_quotes_nothing_that_a_hook_keeps_out_of_requests(pi, model, tmp_path, agent_dir):
    hook = tmp_path / "redact.ts"
    hook.write_text(
        'export default (pi) => pi.on("context", ({ messages }) => '
        '({ messages: JSON.parse(JSON.stringify(messages).replaceAll("hunter2", "***")) }));'
    )
    pi.configure("retype.json", language="typescript", archiveTokens=5000)
    failing = stage('return sh("printf hunter; echo 2; exit 1")')
    pi.play(failing, *map(bulky, range(12)), flags=("-e", str(hook)))
    assert len(marks(agent_dir)) > 1 and NOTE in text(model.requests[-1])
    assert "***" in text(model.requests[1]) and not any("hunter2" in text(each) for each in model.requests)
