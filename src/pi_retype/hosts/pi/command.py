"""What `/retype` and the footer need. Looking at a run never claims the reply that the model is owed."""

import asyncio
import json
from typing import Any

from pi_retype.gateway import Gateway
from pi_retype.hosts.pi.view import tail_of, view_of, view_of_calls, view_of_changes
from pi_retype.limits import clip
from pi_retype.runs.call import Call
from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.run import Run

_DOING_CHARS = 36  # leaves room in the footer for the output
_SOURCE_CHARS = 32 * 1024  # what is shown stays in the session


async def look_up(gateway: Gateway, id: str) -> dict[str, Any] | None:
    """A run with its stage and its reply, or None if there is no such run."""
    await gateway.jobs.refresh(id)
    job = gateway.jobs.running.get(id)
    try:
        found = await asyncio.to_thread(_recorded, gateway.records, id)
    except NoRecord:
        return {"run": view_of(job), "code": _start(job.code), "reply": ""} if job else None
    return {**found, "run": view_of(job)} if job else found


def cancel_job(gateway: Gateway, id: str) -> bool:
    """Whether it was running. Its reply goes to the model as any job's does."""
    if job := gateway.jobs.running.get(id):
        job.cancel("The user stopped it.")
    return job is not None


async def take_undos(gateway: Gateway) -> list[dict[str, Any]]:
    """The user's undos of which the model has not been told, each in the form of a reply."""
    replies = []
    for id, text in (await gateway.history.take_undos()).items():
        details = {"id": id, "run": (await look_up(gateway, id) or {}).get("run")}
        replies.append({"text": text, "images": [], "isError": False, "details": details})
    return replies


def activity_of(job: Run) -> str:
    """What it waits for, and the last line of its output."""
    doing, output = job.activity
    return " │ ".join([clip(doing or job.title, _DOING_CHARS), *output.strip().splitlines()[-1:]])


def _recorded(records: Records, id: str) -> dict[str, Any]:
    summary, reply = records.summary(id), records.read(id, "reply.txt")
    run = {
        **{key: getattr(summary, key) for key in ("id", "status", "language", "title", "job", "seconds")},
        "printed": "" if reply else tail_of(records.read(id, "logs.txt")),
        **view_of_calls([Call.from_json(fields) for fields in records.calls(id)]),
        **view_of_changes(records.changes(id).net),
    }
    texts = json.loads(records.read(id, "texts.json") or "{}")
    return {
        "run": run,
        "code": _start(records.transcript(id)["code"]),
        "texts": {name: _start(text, _SOURCE_CHARS // len(texts)) for name, text in texts.items()},
        "reply": reply,
    }


def _start(text: str, size: int = _SOURCE_CHARS) -> str:
    return (
        text if len(text) <= size else f"{text[:size]}\n[{len(text) - size:,} more characters in the record]"
    )
