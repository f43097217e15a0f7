"""What the tests of the archive share."""

import json
from itertools import pairwise

from tests.driver import stage

NOTE = "[Retype archived earlier stages"


def bulky(number, first=""):
    """A stage whose reply is about 2,800 tokens by the archive's estimate, and begins `reply <number>.`"""
    words = '"some words of line " + n + " in a reply that fills the context"'
    return stage(
        f'{first}return "reply {number}.\\n" + Array.from({{length: 170}}, (_, n) => {words}).join("\\n")'
    )


def many(start, stop):
    return [bulky(number) for number in range(start, stop)]


def stored(agent_dir):
    """The entries of the session that was written last."""
    file = max(agent_dir.glob("sessions/*/*.jsonl"), key=lambda file: file.stat().st_mtime_ns)
    return [json.loads(line) for line in file.read_text().splitlines()]


def marks(agent_dir, event="archived"):
    ours = [entry["data"] for entry in stored(agent_dir) if entry.get("customType") == "retype-archive"]
    return [mark for mark in ours if mark["event"] == event]


def breaks(requests):
    """The places of the requests that do not begin with the whole request before them."""
    bodies = [(request.body["tools"], request.body["messages"]) for request in requests]
    return [
        number
        for number, ((tools, before), (next_tools, after)) in enumerate(pairwise(bodies), 1)
        if json.dumps([tools, before]) != json.dumps([next_tools, after[: len(before)]])
    ]
