"""Counts o200k tokens."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tests.driver.model import text_of
from tests.driver.pi import PROGRAMS


def request_text(body: dict[str, Any]) -> str:
    """What a provider would tokenize: declarations and call arguments as compact JSON, messages as text."""
    declarations = [tool["function"] for tool in body.get("tools", [])]
    parts = [json.dumps(each, separators=(",", ":"), ensure_ascii=False) for each in declarations]
    for message in body["messages"]:
        parts.append(text_of(message))
        for call in message.get("tool_calls") or []:
            parts.append(f"{call['function']['name']} {call['function']['arguments']}")
    return "\n".join(parts)


def count_tokens(texts: Sequence[str]) -> list[int]:
    counter = [PROGRAMS / "node", Path(__file__).with_name("tokens.mjs")]
    counts = subprocess.run(counter, input=json.dumps(texts), capture_output=True, text=True, check=True)
    return list(json.loads(counts.stdout))
