"""The worker's end of the wire: frames come in on descriptor 3 and go out on 4."""

import asyncio
import json
import os
import re
import threading
from collections.abc import Callable
from typing import Any

INPUT, OUTPUT = 3, 4
limits: dict[str, int] = {"valueBytes": 2**20}
_writing = threading.RLock()  # a stage's threads may print


class Fields(dict[str, Any]):
    """A JSON object whose keys are attributes too: `hit.path`, and `result.exit_code` for `exitCode`."""

    def __getattr__(self, name: str) -> Any:
        for key in (name, camel_case(name)):
            if dict.__contains__(self, key):
                return self[key]
        raise AttributeError(f"No {name!r} here. There are: {', '.join(self.keys()) or 'no keys'}")

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def field(owner: Any, name: str) -> Any:
    """`owner.name`, where a key such as `items` wins over the method of that name."""
    return (
        owner[name] if isinstance(owner, Fields) and dict.__contains__(owner, name) else getattr(owner, name)
    )


def camel_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])_([a-z])", lambda letter: letter[1].upper(), name)


def over_value_limit() -> ValueError:
    return ValueError(f"One value is over the limit of {limits['valueBytes'] // 2**20} MiB. Pass less.")


def _encodable(value: Any) -> Any:
    if isinstance(value, re.Pattern):
        flags = "".join(letter for letter in "aimsx" if value.flags & re.RegexFlag[letter.upper()])
        return {"$regex": value.pattern, "flags": flags}
    return os.fspath(value)


def serialize(frame: dict[str, Any]) -> bytes:
    text = json.dumps(frame, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_encodable)
    data = text.encode(errors="backslashreplace") + b"\n"  # a lone surrogate becomes its JSON escape
    if len(data) > limits["valueBytes"]:
        raise over_value_limit()
    return data


def write(data: bytes) -> None:
    """Blocks until the core has taken the bytes: nothing is lost in a crash, and nothing piles up here."""
    rest = memoryview(data)
    with _writing:
        try:
            while rest:
                rest = rest[os.write(OUTPUT, rest) :]
        except OSError:
            os._exit(1)  # the core is gone


def send(frame: dict[str, Any]) -> None:
    write(serialize(frame))


def receive(on_frame: Callable[[Fields], None]) -> None:
    pieces: list[bytes] = []

    def read() -> None:
        chunk = os.read(INPUT, 2**16)
        if not chunk:
            os._exit(1)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = b"".join([*pieces, end])
            pieces.clear()
            on_frame(json.loads(line, object_hook=Fields))
        pieces.append(rest)

    for pipe in (INPUT, OUTPUT):
        os.set_inheritable(pipe, False)
    asyncio.get_running_loop().add_reader(INPUT, read)
