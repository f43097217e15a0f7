"""The real Pi CLI in an agent folder of its own, in print mode or RPC mode."""

import json
import os
import queue
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tests.driver.model import Model, Respond, Turn, script

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / ".tools/conda/bin"
PACKAGES = ROOT / ".tools/packages"


def _entry_point(version: str | None) -> Path:
    package = ROOT / "node_modules" / (f"pi-{version}" if version else "@earendil-works/pi-coding-agent")
    return package / str(json.loads((package / "package.json").read_text())["bin"]["pi"])


@dataclass
class Pi:
    """`version` names one of the older releases in package.json."""

    agent_dir: Path
    cwd: Path
    model: Model
    version: str | None = None
    env: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.env = {
            **os.environ,
            "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
            "PI_CODING_AGENT_DIR": str(self.agent_dir),
            "PI_OFFLINE": "1",
            "RETYPE_PACKAGES": str(PACKAGES),
            **self.env,
        }
        model = {"id": "model", "input": ["text", "image"], "contextWindow": 1_000_000}
        provider = {"baseUrl": self.model.url, "api": "openai-completions", "apiKey": "-", "models": [model]}
        self.configure("models.json", providers={"stand-in": provider})
        self.configure("settings.json", defaultProvider="stand-in", defaultModel="model")

    def configure(self, file: str, **values: Any) -> None:
        """Sets keys of a JSON file in the agent folder."""
        path = self.agent_dir / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({**(json.loads(path.read_text()) if path.exists() else {}), **values}))

    def add_retype(self) -> None:
        """Leaves the settings as `pi install <this repository>` does, without starting Pi for it."""
        self.configure("settings.json", packages=[str(ROOT)])

    def argv(self, *arguments: str) -> list[str]:
        return [str(PROGRAMS / "node"), str(_entry_point(self.version)), *arguments]

    def run(self, *arguments: str, timeout: float = 120) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.argv(*arguments),
            cwd=self.cwd,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def play(self, *turns: Turn | Respond, flags: tuple[str, ...] = ()) -> list[str]:
        """Plays the turns under `pi -p`, and returns the tool results in the model's last request."""
        self.model.respond = script(*turns)
        process = self.run(*flags, "-p", "go")
        assert process.returncode == 0, process.stderr
        return self.model.requests[-1].replies


class Rpc:
    """Pi in RPC mode, while it is entered."""

    def __init__(self, pi: Pi, *flags: str) -> None:
        self.process = subprocess.Popen(
            pi.argv("--mode", "rpc", *flags),
            cwd=pi.cwd,
            env=pi.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events: list[dict[str, Any]] = []
        self._unread: queue.Queue[dict[str, Any]] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            self._unread.put(self.events[-1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()

    def send(self, type: str, **fields: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"type": type, **fields}).encode() + b"\n")
        self.process.stdin.flush()

    def expect(self, type: str, timeout: float = 60, **fields: Any) -> dict[str, Any]:
        """The next event of this type that has these fields."""
        deadline = time.monotonic() + timeout
        while True:
            event = self._unread.get(timeout=max(0, deadline - time.monotonic()))
            if {"type": type, **fields}.items() <= event.items():
                return event

    def prompt(self, message: str = "go") -> None:
        """Sends a prompt, and waits until Pi is idle again."""
        self.send("prompt", message=message)
        self.expect("agent_settled")
