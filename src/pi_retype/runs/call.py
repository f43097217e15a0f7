"""One use of a tool, or of a stage function such as `src.find`, by a run."""

import json
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pi_retype.limits import clip
from pi_retype.tools import Arguments, ErrorKind, Result

_TARGET_KEYS = ("command", "pattern", "path", "places", "place", "query", "url", "prompt")
_TARGET_CHARS = 200
_BRIEF_CHARS = 70


@dataclass
class Call:
    index: int
    name: str
    arguments: Arguments
    inner: bool = False
    """Made by Retype on the stage's behalf, as `src.show` makes a `read`."""
    read_only: bool = False
    raw: bool = False
    """Whether the stage asked that the reply show this output unfolded."""
    limit_seconds: float | None = None
    status: Literal["running", "ok", "error", "cancelled"] = "running"
    result: Result | None = None
    error: str | None = None
    error_kind: ErrorKind = "other"
    size: int = 0
    """Bytes of text that the tool returned."""
    tokens: int = 0
    """The tokens that an `ask` used, over all of its tries."""
    output: str = ""
    """The tail of the output while it runs, if the model may read it."""
    unchecked_output: str = ""
    """The tail of the output, if the host's hooks have yet to see it. It is for the user's screen only."""
    notes: tuple[str, ...] = ()
    """What the host's hooks added to the result."""
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None

    @property
    def seconds(self) -> float:
        return (self.ended or time.monotonic()) - self.started

    @property
    def target(self) -> str:
        """What the call is about, on one line."""
        main = next((self.arguments[key] for key in _TARGET_KEYS if key in self.arguments), self.arguments)
        if isinstance(main, list):
            main = " ".join(map(str, main))
        text = main if isinstance(main, str) else json.dumps(main, ensure_ascii=False) if main else ""
        return " ".join(text[:_TARGET_CHARS].split())

    @property
    def brief(self) -> str:
        """The call as a reply names it."""
        target = self.target
        return f"{self.name} {clip(target, _BRIEF_CHARS)}".strip()

    def in_brief(self) -> "Call":
        """A copy whose only argument is the call's `target`."""
        key = next((key for key in _TARGET_KEYS if key in self.arguments), "path")
        return replace(self, arguments={key: self.target})

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Call":
        """A recorded call, as far as it is shown to people."""
        return cls(
            fields["index"],
            fields["name"],
            fields["args"],
            fields.get("inner", False),
            status=fields["status"],
            result=Result(fields["text"], exit_code=fields.get("exitCode")) if "text" in fields else None,
            error=fields.get("error"),
            size=fields["bytes"],
            output=fields.get("output", ""),
            started=1,  # not 0, because `seconds` takes an `ended` of 0 for "still running"
            ended=1 + fields["ms"] / 1000,
        )

    def to_json(self) -> dict[str, Any]:
        """The call as `recall` and the record give it."""
        fields = {"name": self.name, "args": self.arguments, "status": self.status}
        extras = {"inner": self.inner or None, "error": self.error, "output": self.output or None}
        return {
            "index": self.index,
            **fields,
            "ms": round(self.seconds * 1000, 1),
            "bytes": self.size,
            **({"tokens": self.tokens} if self.tokens else {}),
            **({"notes": self.notes} if self.notes else {}),
            **{key: value for key, value in extras.items() if value is not None},
            **(result_to_json(self.result) if self.result else {}),
        }


def tagged(call: Call, result: Result) -> dict[str, Any]:
    """A result with the index of its call, so that the reply can recognise it in the stage's value."""
    return {"$call": call.index, **result_to_json(result)}


def result_to_json(result: Result) -> dict[str, Any]:
    """A result as a stage sees it."""
    fields: dict[str, Any] = {"text": result.text}
    if result.data is not None:
        fields["data"] = result.data
    if result.exit_code is not None:
        fields["exitCode"] = result.exit_code
    if result.truncated:
        fields["truncated"] = True
    if result.images:
        fields["images"] = [image.to_json() for image in result.images]
    return fields


def weigh(data: Any) -> int:
    """Roughly how many bytes JSON data takes."""
    if isinstance(data, str):
        return len(data) if data.isascii() else len(data.encode(errors="replace"))
    if isinstance(data, dict):
        return weigh([*data, *data.values()])
    return sum(map(weigh, data)) if isinstance(data, list) else 4
