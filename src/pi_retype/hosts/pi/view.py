"""A run as the extension draws it. Pi stores the view in the session, and never sends it to the model."""

from typing import Any

from pi_retype.runs.call import Call
from pi_retype.runs.run import Run


def view_of(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "status": run.status,
        "language": run.language,
        "title": run.title,
        "job": run.is_job,
        "seconds": round(run.seconds, 3),
        "calls": [_call(call) for call in run.calls if not call.inner],
    }


def _call(call: Call) -> dict[str, Any]:
    return {"name": call.name, "target": call.target, "status": call.status, "ms": round(call.seconds * 1000)}
