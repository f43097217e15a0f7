"""Each model sends a stage in the form that suits it: JSON, however it is bent, or plain source."""

import base64
import json

import pytest

from tests.driver import Pi, Rpc, call, count_tokens, say, script, stage
from tests.pi.setting import TOOLS, records

TEXT = 'a "quote", a \\ and `${this}`\n'
WRITE = 'await tools.write({path: "f", content: texts.body}); return "written"'
GPT = ("--model", "responses/gpt")


def raw(source):
    return call("retype", input=source)


def add_gpt(pi):
    """Adds two models on the Responses route. Only `gpt` has tools that take plain text."""
    providers = json.loads((pi.agent_dir / "models.json").read_text())["providers"]
    models = [{"id": "gpt", "compat": {"supportsOpenAIGrammarTools": True}}, {"id": "older"}]
    route = {**providers["stand-in"], "api": "openai-responses", "models": models}
    pi.configure("models.json", providers={**providers, "responses": route})


def play(pi, *turns, flags=GPT):
    add_gpt(pi)
    pi.model.respond = script(*turns)
    process = pi.run(*flags, "-p", "go")
    assert process.returncode == 0, process.stderr
    return [item["output"] for item in pi.model.requests[-1].body["input"] if "output" in item]


def declared(request):
    return {tool["name"]: tool for tool in request.body["tools"]}


def test_texts_may_be_a_json_string_or_empty_and_arguments_may_be_null(pi):
    *replies, broken = pi.play(
        stage("return texts.a", texts='{"a": "parsed"}'),
        stage("return 1", texts=""),
        stage("return 2", texts=None, timeout_ms=None),
        stage("return 3", texts="{"),
    )
    assert replies == ["parsed", "1", "2"]
    assert "texts" in broken and "Validation failed" in broken


@pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
def test_a_gpt_model_sends_plain_source_with_texts_and_a_timeout(agent_dir, project, model, version):
    pi = Pi(agent_dir, project, model, version=version)
    pi.add_retype()
    written, job, misplaced = play(
        pi,
        raw(f"// timeout_ms: 60000\n{WRITE}\n<<<body\n{TEXT}>>>body"),
        raw("// timeout_ms: 1\nawait new Promise((wake) => setTimeout(wake, 300))"),
        raw("const a = 1\n<<<body\nx\n>>>body\nreturn a"),
    )
    assert (written, (project / "f").read_text()) == ("written", TEXT)
    assert "goes on as job" in job
    assert "<<<body was read as code" in misplaced
    first = declared(model.requests[0])["retype"]
    assert first["type"] == "custom" and first["description"].endswith("<<<name\nany lines\n>>>name")
    assert all(declared(request)["retype"] == first for request in model.requests)
    record = agent_dir / "retype/runs" / min(records(agent_dir), key=lambda run: run["started"])["id"]
    assert json.loads((record / "texts.json").read_text()) == {"body": TEXT}
    assert "<<<" not in (record / "stage.ts").read_text()


def test_on_codexs_route_optional_arguments_stay_optional(pi, model):
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": "test"}}
    key = f"a.{base64.b64encode(json.dumps(claims).encode()).decode()}.c"
    route = {"baseUrl": model.url, "api": "openai-codex-responses", "apiKey": key, "models": [{"id": "m"}]}
    providers = json.loads((pi.agent_dir / "models.json").read_text())["providers"]
    pi.configure("models.json", providers={**providers, "codex": route})
    pi.configure("settings.json", transport="sse")
    assert play(pi, stage("return 1"), flags=("--model", "codex/m", *TOOLS)) == ["1"]
    strictness = {name: tool["strict"] for name, tool in declared(model.requests[0]).items()}
    assert (strictness["retype"], strictness["retype_job"], strictness["finish"]) == (False, False, None)


def test_the_first_request_with_plain_source_is_smaller_than_plain_pis(pi, model):
    play(pi)
    pi.configure("settings.json", packages=[])
    play(pi)
    sent = [json.dumps([request.body["tools"], request.body["input"]]) for request in model.requests]
    ours, theirs = count_tokens([text.replace("\\n", "\n") for text in sent])
    assert ours <= 0.85 * theirs


def test_a_switch_of_model_changes_the_form_and_keeps_the_history_whole(pi, model):
    add_gpt(pi)

    def switch(provider, id, *turns):
        rpc.send("set_model", provider=provider, modelId=id)
        assert rpc.expect("response", command="set_model")["success"]
        model.respond = script(*turns, say("done"))
        rpc.prompt()
        return model.requests[-1]

    with Rpc(pi) as rpc:
        before = switch("stand-in", "model", stage(WRITE, texts={"body": TEXT}, timeout_ms=9000))
        on_gpt = switch("responses", "gpt", raw("return texts.a\n<<<a\nraw\n>>>a"))
        on_older = switch("responses", "older")
        after = switch("stand-in", "model", stage("return texts.a\n<<<a\ncopied\n>>>a"))
    sent = [item["input"] for item in on_gpt.body["input"] if item.get("type") == "custom_tool_call"]
    assert sent[0] == f"// timeout_ms: 9000\n{WRITE}\n<<<body\n{TEXT}>>>body"
    assert declared(on_older)["retype"]["description"] == before.tools["retype"]["description"]
    assert after.tools == before.tools and "<<<" not in before.tools["retype"]["description"]
    assert [reply.strip() for reply in after.replies] == ["written", "raw", "copied"]
    assert after.body["messages"][2] == before.body["messages"][2]
