"""Anthropic's Messages API.

With adaptive thinking, the model thinks before every answer, and each block is signed over all that
precedes it. With a thinking budget, it thinks once for a user's message, and that turn must begin so.
"""

import json

from tests.pi.providers.server import Provider, require, signature


def blocks(message, kind=None):
    content = message["content"]
    every = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in every if kind in (None, block["type"])]


def signed_over(body, messages):
    def plain(parts):
        kept = (part for part in parts if part.get("type") != "thinking")
        return [{key: value for key, value in part.items() if key != "cache_control"} for part in kept]

    if body["thinking"]["type"] != "adaptive":
        return signature()
    history = [(message["role"], plain(blocks(message))) for message in messages if blocks(message)]
    return signature(plain(body["system"]), plain(body["tools"]), history)


class Anthropic(Provider):
    api = "anthropic-messages"

    def check(self, body):
        messages = [message for message in body["messages"] if message["role"] != "system"]
        require(messages[0]["role"] == messages[-1]["role"] == "user", "must begin and end with the user")
        awaited, used, opening = [], set(), None
        for message in messages:
            require(blocks(message), "content must not be empty")
            first = [block.get("tool_use_id") for block in blocks(message)[: len(awaited)]]
            require(set(first) == set(awaited), "tool_use without tool_result immediately after")
            require(len(blocks(message, "tool_result")) == len(awaited), "unexpected tool_use_id")
            opening = opening or message if message["role"] == "assistant" else opening if awaited else None
            awaited = [block["id"] for block in blocks(message, "tool_use")]
            require(used.isdisjoint(awaited), "tool_use ids must be unique")
            used.update(awaited)
        if body["thinking"]["type"] == "enabled" and opening:
            require(blocks(opening)[0]["type"] == "thinking", "the final turn must start with thinking")
        if body["thinking"].get("block_binding", {}).get("prefix_mismatch_behavior") != "drop_block":
            for index, message in enumerate(body["messages"]):
                for block in blocks(message, "thinking"):
                    is_valid = block["signature"] == signed_over(body, body["messages"][:index])
                    require(is_valid, "the thinking block is bound to a different conversation")

    def events(self, turn, body):
        number, parts = len(self.accepted), []
        if body["thinking"]["type"] == "adaptive" or not blocks(body["messages"][-1], "tool_result"):
            thought = {"type": "thinking_delta", "thinking": "Let me think."}
            signed = {"type": "signature_delta", "signature": signed_over(body, body["messages"])}
            parts.append(({"type": "thinking", "thinking": ""}, thought, signed))
        if turn.text:
            parts.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}))
        for index, (name, arguments) in enumerate(turn.calls):
            call = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
            parts.append((call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))

        usage = {"input_tokens": 1, "output_tokens": 1}
        yield {"type": "message_start", "message": {"id": f"msg_{number}", "usage": usage}}
        for index, (block, *deltas) in enumerate(parts):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": "tool_use" if turn.calls else "end_turn"}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}
