"""Mistral's chat API, which is strict about the order of roles."""

import json
import re

from tests.pi.providers.server import Provider, require

MAY_FOLLOW = {
    "system": {"system", "user", "assistant"},
    "user": {"system", "user", "assistant"},
    "assistant": {"user", "assistant", "tool"},
    "tool": {"assistant", "tool"},
}


class Mistral(Provider):
    api = "mistral-conversations"

    def check(self, body):
        previous, awaited = "system", set()
        for message in body["messages"]:
            role = message["role"]
            require(role in MAY_FOLLOW[previous], f"Unexpected role '{role}' after role '{previous}'")
            if role == "tool":
                require(message["tool_call_id"] in awaited, "Unexpected tool call id in tool results")
                awaited.remove(message["tool_call_id"])
            else:
                require(not awaited, "Not the same number of function calls and responses")
                awaited = {call["id"] for call in message.get("tool_calls") or []}
                require(all(re.fullmatch(r"[a-zA-Z0-9]{9}", id) for id in awaited), "Bad tool call id")
            previous = role
        require(previous in ("user", "tool"), "Expected last role User or Tool")

    def events(self, turn, body):
        calls = [
            {
                "index": index,
                "id": f"c{len(self.accepted):06}{index:02}",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (name, arguments) in enumerate(turn.calls)
        ]
        delta = {"role": "assistant", "content": turn.text, "tool_calls": calls or None}
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
        yield {"id": "answer", "choices": [choice]}
