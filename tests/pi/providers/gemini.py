"""Google's Gemini API. The first call of each step carries a thought signature."""

from tests.pi.providers.server import Provider, require, signature


def parts(content, kind):
    return [part for part in content["parts"] if kind in part]


class Gemini(Provider):
    api = "google-generative-ai"
    path = "/v1beta"

    def check(self, body):
        contents = body["contents"]
        spoken = [
            n for n, content in enumerate(contents) if content["role"] == "user" and parts(content, "text")
        ]
        require(spoken and contents[-1]["role"] == "user", "must end with a user turn")
        previous = {"role": "model", "parts": []}
        for index, content in enumerate(contents):
            asked = [part["functionCall"].get("id") for part in parts(previous, "functionCall")]
            answered = [part["functionResponse"].get("id") for part in parts(content, "functionResponse")]
            require(asked == answered, "function responses must match the function calls just before")
            if calls := parts(content, "functionCall"):
                require(previous["role"] == "user", "a function call must follow a user turn or a response")
                is_signed = calls[0].get("thoughtSignature") == signature(calls[0]["functionCall"]["args"])
                require(is_signed or index < spoken[-1], "function call is missing a thought_signature")
            previous = content

    def events(self, turn, body):
        calls = [
            {"functionCall": {"id": f"call_{len(self.accepted)}_{index}", "name": name, "args": arguments}}
            for index, (name, arguments) in enumerate(turn.calls)
        ]
        if calls:
            calls[0]["thoughtSignature"] = signature(calls[0]["functionCall"]["args"])
        content = {"role": "model", "parts": [{"text": turn.text}] * bool(turn.text) + calls}
        yield {"candidates": [{"content": content, "finishReason": "STOP"}]}
