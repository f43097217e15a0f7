"""A results folder: what was run, and one subfolder for each attempt."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from bench.paired import BenchError
from bench.paired.arms import Arm
from bench.paired.exchanges import Usage
from bench.paired.tasks import Split

Ending = Literal["finished", "timed out", "failed"]


@dataclass(frozen=True)
class Setup:
    """What must stay the same for attempts to be comparable."""

    model: str
    limit: float
    dataset: str | None  # None for local tasks
    arms: tuple[Arm, ...]
    requests: int | None = None  # where conversations are cut short


@dataclass(frozen=True)
class RequestResult:
    """One request of a conversation. The defaults are those of a request that was never reached."""

    resolved: bool = False
    kept_order: bool | None = None  # None where no standing order applies
    usage: Usage = field(default_factory=Usage)
    model_calls: int = 0
    context: int = 0  # the input tokens of its last model call
    rewrites: int = 0  # model calls whose history differed from that of the call before
    first_mcp_turn: int | None = None


@dataclass(frozen=True)
class Result:
    task: str
    arm: str
    split: Split
    ending: Ending
    resolved: bool | None  # None until SWE-bench's harness has graded it
    usage: Usage
    model_calls: int
    seconds: float
    spending: dict[str, Usage] = field(default_factory=dict)  # empty for a provider
    requests: tuple[RequestResult, ...] = ()


_SETUP = TypeAdapter(Setup)
_RESULT = TypeAdapter(Result)


@dataclass(frozen=True)
class Results:
    folder: Path

    def setup(self) -> Setup:
        try:
            return _SETUP.validate_json((self.folder / "setup.json").read_bytes())
        except OSError:
            raise BenchError(f"{self.folder} holds no results. Name the --out folder of a run.") from None

    def start(self, setup: Setup) -> None:
        """Starts a run, or goes on with the one here. It may gain tasks and arms."""
        if (self.folder / "setup.json").exists():
            earlier = self.setup()
            arms = tuple(dict.fromkeys(earlier.arms + setup.arms))
            if replace(setup, arms=earlier.arms) != earlier and self.all():
                raise BenchError(
                    f"{self.folder} holds a run of {earlier.model} on {earlier.dataset or 'local tasks'} "
                    f"with --timeout {earlier.limit:g} and {earlier.requests or 'all'} requests. "
                    "Use the same, or another --out."
                )
            if len({arm.name for arm in arms}) < len(arms):
                raise BenchError(
                    f"An arm in {self.folder} has changed since it ran. Give it a new name, as in "
                    "--arm second=retype:FILE, or use another --out."
                )
            setup = replace(setup, arms=arms)
        self.folder.mkdir(parents=True, exist_ok=True)
        _write(self.folder / "setup.json", _SETUP.dump_json(setup, indent=2))

    def attempt_folder(self, task: str, arm: str) -> Path:
        return self.folder / "attempts" / task / arm

    def save(self, result: Result) -> None:
        _write(
            self.attempt_folder(result.task, result.arm) / "result.json", _RESULT.dump_json(result, indent=2)
        )

    def all(self) -> list[Result]:
        files = sorted(self.folder.glob("attempts/*/*/result.json"))
        return [_RESULT.validate_json(file.read_bytes()) for file in files]


def _write(file: Path, content: bytes) -> None:
    """Whole or not at all: a result's presence is what marks its attempt as done."""
    draft = file.with_suffix(".draft")
    draft.write_bytes(content)
    draft.replace(file)
