"""The requests that Pi sends after an archiving, as four providers' APIs would judge them."""

import copy
import json

import pytest

from tests.driver import Rpc, say, stage
from tests.pi.archiving import NOTE, bulky, many, marks
from tests.pi.providers import Anthropic, Gemini, Mistral, Refusal, Responses
from tests.pi.setting import wait_for_file

ADAPTIVE = {"forceAdaptiveThinking": True}
ROUTES = {
    "claude that refuses stale thinking": lambda: Anthropic("claude-opus-5-5", compat=ADAPTIVE),
    "claude under another id": lambda: Anthropic("team-profile-1", name="Claude Opus 5.5", compat=ADAPTIVE),
    "claude that drops it": lambda: Anthropic("claude-opus-5-5", compat={"supportsMidConvoEffort": True}),
    "claude with a thinking budget": lambda: Anthropic("claude-haiku-4-5"),
    "responses": lambda: Responses("gpt-6"),
    "gemini": lambda: Gemini("gemini-3-pro"),
    "mistral": lambda: Mistral("devstral-latest", reasoning=False),
}


def job(file):
    return stage(f'{wait_for_file(file)} return "the job saw {file}"', timeout_ms=20)


def without(messages, is_unwanted, which=-1):
    del messages[[n for n, message in enumerate(messages) if is_unwanted(message)][which]]


def spoiled(route, body):
    """Copies of a sound request, each with one fault, by what the API would say of it."""

    def having(text):
        return lambda message: text in json.dumps(message)

    def drop(text, which=-1):
        return lambda messages: without(messages, having(text), which)

    def drop_first_turn(messages):
        drop('"tool_use"', 0)(messages)
        drop('"tool_result"', 0)(messages)

    def drop_opening(messages):
        next(filter(having("Let me think"), reversed(messages)))["content"].pop(0)

    def unsign(contents):
        contents[-2]["parts"][0].pop("thoughtSignature")

    def rename(messages):
        messages[-2]["tool_calls"][0]["id"] = "call_1"

    pairing = {"without tool_result": drop('"tool_result"', 0), "unexpected tool_use_id": drop('"tool_use"')}
    faults = {
        "claude that refuses stale thinking": {**pairing, "different conversation": drop_first_turn},
        "claude under another id": {"different conversation": drop_first_turn},
        "claude that drops it": pairing,
        "claude with a thinking budget": {**pairing, "start with thinking": drop_opening},
        "responses": {
            "required reasoning": drop("encrypted_content"),
            "following item": drop('"function_call"'),
            "no tool output": drop("function_call_output"),
        },
        "gemini": {
            "must match": drop("functionResponse", 0),
            "must follow a user": drop('{"text": "third"}'),
            "thought_signature": unsign,
        },
        "mistral": {
            "'user' after role 'tool'": lambda messages: messages.append({"role": "user", "content": "hi"}),
            "'tool' after role 'user'|Unexpected tool call": drop("tool_calls"),
            "Bad tool call id": rename,
        },
    }
    for complaint, spoil in faults[route].items():
        copied = copy.deepcopy(body)
        spoil(copied.get("messages") or copied.get("input") or copied["contents"])
        yield complaint, copied


@pytest.mark.parametrize("route", ROUTES)
def test_the_provider_accepts_every_request_and_would_refuse_a_faulty_one(route, pi, project, agent_dir):
    (project / "AGENTS.md").write_text("Always be brief.")
    pi.configure("retype.json", archiveTokens=10_000)
    with ROUTES[route]() as provider:
        provider.connect(pi)
        provider.turns += [
            *[say("an old answer\n" * 100), say("another")],
            *[job("a"), bulky(1) + bulky(2), bulky(3, 'await sh("touch a; sleep 0.3");'), job("b")],
            say("first answer"),
            # Job b wakes the model, which reads instructions. That turn stays, and the job's reply goes.
            *[stage('return src.show("AGENTS.md")'), *many(4, 15), say("second answer")],
            *[*many(15, 18), say("third answer")],
        ]
        with Rpc(pi) as rpc:
            for message in ("old", "less old", "first"):
                rpc.prompt(message)
            (project / "b").touch()
            rpc.expect("agent_settled")
            rpc.send("prompt", message="/retype archive")
            rpc.expect("extension_ui_request", method="notify")
            rpc.prompt("third")

    assert provider.refusals == []
    assert provider.turns == []
    assert len(marks(agent_dir)) >= 2
    assert any("the job saw a" in json.dumps(body) for body in provider.accepted)
    last = json.dumps(provider.accepted[-1])
    assert "Always be brief" in last and "first answer" in last and "reply 17." in last
    assert "reply 1." not in last and "reply 6." not in last and "the job saw b" not in last
    assert "Retype cut the rest" in last and last.count("an old answer") < 30
    if route.startswith("claude"):
        assert "Let me think" not in last.partition('"text": "third"')[0]
    for complaint, body in spoiled(route, provider.accepted[-1]):
        with pytest.raises(Refusal, match=complaint):
            provider.check(body)


def test_a_refused_archiving_is_taken_back_and_not_tried_again(pi, agent_dir):
    pi.configure("retype.json", archiveTokens=5000)
    # Under another name, Retype cannot know that this model's reasoning is bound to its history.
    with Anthropic("alias", compat=ADAPTIVE) as provider:
        provider.connect(pi)
        provider.turns += [*many(0, 10), say("the answer")]
        first = pi.run("-p", "go")
        provider.turns += many(10, 12)
        assert pi.run("-c", "-p", "more").returncode == 0

    assert (first.returncode, first.stdout) == (0, "the answer\n")
    assert "they were put back" in first.stderr and "different conversation" in first.stderr
    assert len(provider.refusals) == len(marks(agent_dir, "refused")) == 1
    assert all(f"reply {number}." in json.dumps(provider.accepted[-1]) for number in range(12))


@pytest.mark.parametrize(
    ("error", "failures"),
    [
        ("Your credit balance is too low", 2),
        ("Overloaded", 1),
        ("prompt is too long: 9 tokens > 8 maximum", 1),
    ],
)
def test_an_error_with_another_cause_does_not_stop_the_archive(error, failures, pi, agent_dir):
    class Failing(Anthropic):
        def check(self, body):
            if len(self.refusals) < failures and (self.refusals or NOTE in json.dumps(body["messages"])):
                raise Refusal(error)
            super().check(body)

    pi.configure("retype.json", archiveTokens=5000)
    pi.configure("settings.json", retry={"baseDelayMs": 1}, compaction={"enabled": False})
    with Failing("claude-opus-5-5", compat=ADAPTIVE) as provider:
        provider.connect(pi)
        provider.turns += many(0, 8)
        with Rpc(pi) as rpc:
            rpc.prompt()
            rpc.prompt("go on")
    assert provider.refusals == [error] * failures
    assert marks(agent_dir) and not marks(agent_dir, "refused")
