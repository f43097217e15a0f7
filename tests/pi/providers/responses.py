"""OpenAI's Responses API. Every answer begins with an encrypted reasoning item, to which the rest is tied."""

import json

from tests.pi.providers.server import Provider, require, signature


class Responses(Provider):
    api = "openai-responses"
    path = "/v1"

    def check(self, body):
        items = body["input"]
        ids = [item["id"] for item in items if "id" in item]
        require(len(ids) == len(set(ids)), "duplicate item id")
        awaited = set()
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind, answer = item.get("type", ""), answer_of(item)
            if kind == "reasoning":
                require(item["encrypted_content"] == signature(answer), "encrypted content is not valid")
                require(answer_of(following) == answer, "reasoning without its required following item")
            elif answer:
                require(f"rs_{answer}" in ids, "item without its required reasoning item")
            if kind.endswith("_call"):
                awaited.add(item["call_id"])
            elif kind.endswith("_call_output"):
                require(item["call_id"] in awaited, "no tool call found for this output")
                awaited.remove(item["call_id"])
        require(not awaited, "no tool output found for a function call")

    def events(self, turn, body):
        answer = str(len(self.accepted))
        items = [
            {"type": "reasoning", "id": f"rs_{answer}", "summary": [], "encrypted_content": signature(answer)}
        ]
        if turn.text:
            content = [{"type": "output_text", "text": turn.text}]
            items.append({"type": "message", "id": f"msg_{answer}", "role": "assistant", "content": content})
        for index, (name, arguments) in enumerate(turn.calls):
            ids = {"id": f"fc_{answer}_{index}", "call_id": f"call_{answer}_{index}"}
            items.append({"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)})
        for index, item in enumerate(items):
            yield {"type": "response.output_item.added", "output_index": index, "item": item}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {
            "type": "response.completed",
            "response": {"id": answer, "status": "completed", "output": items},
        }


def answer_of(item):
    """The number of the answer that this item was part of. Pi gives plain text an id of its own."""
    return item["id"].split("_")[1] if "id" in item and not item["id"].startswith("msg_pi_") else None
