"""The set-ups of Pi that are compared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.paired import BenchError
from bench.paired.tasks import NAME
from tests.driver import Pi

KINDS = ("plain", "codemode", "retype")
_SPEC = re.compile(rf"(?:(?P<name>{NAME})=)?(?P<kind>{'|'.join(KINDS)})(?::(?P<prompt>.+))?")


@dataclass(frozen=True)
class Arm:
    name: str
    kind: str
    prompt: str | None = None

    def set_up(self, pi: Pi) -> None:
        if self.kind == "codemode":
            pi.configure("settings.json", defaultTools=["+codemode"], codemode={"mode": "only"})
        if self.kind == "retype":
            pi.add_retype()
        if self.prompt is not None:
            file = "retype.md" if self.kind == "retype" else "APPEND_SYSTEM.md"
            (pi.agent_dir / file).write_text(self.prompt, "utf-8")

    def took_effect(self, request: str) -> bool:
        """Pi goes on with its own tools when a gateway cannot start, and would be measured under its name."""
        return self.kind == "plain" or f'"name":"{self.kind}"' in request


def parse_arms(specs: Sequence[str]) -> list[Arm]:
    arms = [_parse(spec) for spec in specs]
    if len({arm.name for arm in arms}) < len(arms):
        raise BenchError("Two arms have the same name. Name one, as in --arm second=retype.")
    return arms


def _parse(spec: str) -> Arm:
    match = _SPEC.fullmatch(spec)
    if not match:
        raise BenchError(f"{spec!r} is not an arm. Use {', '.join(KINDS)} or retype:PROMPT_FILE.")
    if not match["prompt"]:
        return Arm(match["name"] or match["kind"], match["kind"])
    file = Path(match["prompt"]).expanduser()
    try:
        prompt = file.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read the prompt of the arm {spec!r}: {error}") from None
    return Arm(
        match["name"] or "-".join([match["kind"], *re.findall(NAME, file.stem)]), match["kind"], prompt
    )
