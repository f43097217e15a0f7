"""Who answers Pi's requests in an attempt: the user's provider, or a stand-in."""

import json
import os
import threading
import time
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pydantic import TypeAdapter

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.counting import Counter
from bench.paired.exchanges import Exchange, reported_exchanges
from bench.paired.notation import parse_turn
from tests.driver import Pi, Request, Turn
from tests.driver.model import Respond

RELAY = "relay"
SCRIPT = "script:"
_WEEK = 7 * 24 * 3600


class Answerer(Protocol):
    def connect(self, pi: Pi) -> list[str]:
        """Points Pi at this model, and returns the flags that this takes."""

    def clock(self) -> float:
        """The seconds that count as agent time, from any start."""

    def exchanges(self, events: Sequence[dict[str, Any]]) -> list[Exchange]: ...


@dataclass(frozen=True)
class Provider:
    """A real model. Of the user's agent folder it takes only credentials and model definitions."""

    model: str

    def connect(self, pi: Pi) -> list[str]:
        own = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().resolve()
        for name in ("auth.json", "models.json", "models-store.json"):
            (pi.agent_dir / name).unlink(missing_ok=True)
            if (own / name).exists():
                # A link, since refreshing a copy of an OAuth token would log the user out.
                (pi.agent_dir / name).symlink_to(own / name)
        return ["--model", self.model]

    def clock(self) -> float:
        return time.monotonic()

    def exchanges(self, events: Sequence[dict[str, Any]]) -> list[Exchange]:
        return reported_exchanges(events)


@dataclass
class StandIn:
    """A script or a player. The clock stands still while it thinks."""

    respond: Respond
    _answered: list[tuple[Request, Turn]] = field(default_factory=list)
    _counter: Counter = field(default_factory=Counter)
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)
    _thought: float = 0.0
    _stopped_at: float | None = None

    def connect(self, pi: Pi) -> list[str]:
        pi.model.respond = self._answer
        pi.configure("settings.json", httpIdleTimeoutMs=0, retry={"enabled": False})
        # The count takes the cache as always warm, so a slow player must not make it look cold.
        providers = json.loads((pi.agent_dir / "models.json").read_text())["providers"]
        providers["stand-in"]["models"][0]["promptCache"] = {"short": _WEEK, "long": _WEEK}
        pi.configure("models.json", providers=providers)
        return []

    def _answer(self, request: Request) -> Turn:
        with self._one_at_a_time:
            self._stopped_at = stopped_at = self.clock()
            turn = self.respond(request)
            self._thought = time.monotonic() - stopped_at
            self._stopped_at = None
            self._answered.append((request, turn))
        return turn

    def clock(self) -> float:
        return self._stopped_at or time.monotonic() - self._thought

    def exchanges(self, events: Sequence[dict[str, Any]]) -> list[Exchange]:
        return self._counter.exchanges([*self._answered])


def read_script(file: Path, arms: Sequence[Arm]) -> dict[str, list[Turn]]:
    """A TOML file that lists the replies for each kind of arm."""
    try:
        replies = TypeAdapter(dict[str, list[str]]).validate_python(
            tomllib.loads(file.read_text("utf-8-sig"))
        )
        return {arm.kind: [parse_turn(reply) for reply in replies[arm.kind]] for arm in arms}
    except KeyError as kind:
        raise BenchError(f"{file} has no list of replies named {kind}.") from None
    except (OSError, ValueError, BenchError) as error:
        raise BenchError(f"Cannot read the script {file}: {error}") from None
