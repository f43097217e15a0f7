"""What `/retype <id>` shows. It does not count as delivering a job's reply to the model."""

import asyncio

from pi_retype.gateway import Gateway
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.view import tail_of, view_of, view_of_calls, view_of_changes
from pi_retype.runs.call import Call
from pi_retype.runs.records import NoRecord, Records

_SOURCE_CHARS = 32 * 1024  # a report is stored in the session


async def report_of(gateway: Gateway, id: str) -> Json | None:
    """A run with its stage and its reply, or None if there is no such run."""
    await gateway.jobs.refresh(id)
    job = gateway.jobs.running.get(id)
    try:
        found = await asyncio.to_thread(_recorded, gateway.records, id)
    except NoRecord:
        return {"run": view_of(job), "code": _start(job.code), "reply": ""} if job else None
    return {**found, "run": view_of(job)} if job else found


def _recorded(records: Records, id: str) -> Json:
    summary, transcript = records.summary(id), records.transcript(id)
    reply, texts = transcript["reply"], transcript["texts"]
    run = {
        **{key: getattr(summary, key) for key in ("id", "status", "language", "title", "job", "seconds")},
        "printed": "" if reply else tail_of(records.read(id, "logs.txt")),
        **view_of_calls([Call.from_json(fields) for fields in records.calls(id)]),
        **view_of_changes(records.changes(id).net),
    }
    texts = {name: _start(text, _SOURCE_CHARS // len(texts)) for name, text in texts.items()}
    return {"run": run, "code": _start(transcript["code"]), "texts": texts, "reply": reply}


def _start(text: str, size: int = _SOURCE_CHARS) -> str:
    missing = len(text) - size
    return f"{text[:size]}\n[{missing:,} more characters in the record]" if missing > 0 else text
