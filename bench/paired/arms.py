"""The set-ups of Pi that are compared."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jsonschema

from bench.paired import BenchError
from bench.paired.tasks import NAME
from tests.driver import ROOT, Pi

KINDS = ("plain", "codemode", "retype")
CONTROL = "advised"  # plain Pi with the advice that Retype's prompt gives
DEFAULT_ARMS = ("plain", CONTROL, "codemode", "retype")
_ADVICE = ROOT / "bench/tasks/frugal.md"
_SPEC = re.compile(
    rf"(?:(?P<name>{NAME})=)?(?P<kind>{'|'.join(DEFAULT_ARMS)})"
    r"(?P<settings>(?:\+\w+=[^+:]+)*)(?::(?P<prompt>.+))?"
)


@dataclass(frozen=True)
class Arm:
    name: str
    kind: str
    prompt: str | None = None
    settings: str = "{}"  # Retype's, as JSON, so that an arm can be hashed

    def set_up(self, pi: Pi) -> None:
        if self.kind == "codemode":
            pi.configure("settings.json", defaultTools=["+codemode"], codemode={"mode": "only"})
        if self.kind == "retype":
            pi.add_retype()
            pi.configure("retype.json", **json.loads(self.settings))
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
    if not match or (match["kind"] == CONTROL and match["prompt"]):
        raise BenchError(
            f"{spec!r} is not an arm. Use {', '.join(DEFAULT_ARMS)}, retype:PROMPT_FILE or retype+KEY=VALUE."
        )
    words = [match["kind"], *re.findall(NAME, match["settings"])]
    prompt = _read_prompt(_ADVICE, spec) if match["kind"] == CONTROL else None
    if match["prompt"]:
        file = Path(match["prompt"]).expanduser()
        prompt = _read_prompt(file, spec)
        words += re.findall(NAME, file.stem)
    kind = "plain" if match["kind"] == CONTROL else match["kind"]
    if match["settings"] and kind != "retype":
        raise BenchError(f"The arm {spec!r} has settings, which only a retype arm takes.")
    return Arm(match["name"] or "-".join(words), kind, prompt, _parse_settings(match["settings"], spec))


def _read_prompt(file: Path, spec: str) -> str:
    try:
        return file.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read the prompt of the arm {spec!r}: {error}") from None


def _parse_settings(pairs: str, spec: str) -> str:
    try:
        settings = {key: json.loads(value) for key, value in re.findall(r"\+(\w+)=([^+]+)", pairs)}
        jsonschema.validate(settings, json.loads((ROOT / "retype.schema.json").read_text("utf-8")))
    except ValueError:
        raise BenchError(f'A value in the arm {spec!r} is not JSON. Write null, 5000 or "text".') from None
    except jsonschema.ValidationError as error:
        raise BenchError(f"The arm {spec!r} has a wrong setting: {error.message}") from None
    return json.dumps(settings, sort_keys=True)
