"""Reads `retype.json`: the user's, then the project's over it as far as the project is trusted."""

import difflib
import errno
import json
import os
import re
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pi_retype.languages import LANGUAGES, snake_case
from pi_retype.limits import REPLY_BYTES, SETTINGS_BYTES, format_size

Trust = Literal["trusted", "undecided", "refused"]

RULE_MODES = ("off", "comment", "reject")  # each stricter than the last
SANDBOXES = ("off", "runtime", "bubblewrap")  # each stricter than the last
MIN_OUTPUT_BYTES = 512
MAX_INTEGER = 2**31 - 1


class SettingsError(Exception):
    """A settings file is wrong. The message names the file, the key and the fix."""


@dataclass(frozen=True)
class Settings:
    foreground_ms: int = 120_000
    bridge_timeout_ms: int = 300_000
    max_output_bytes: int = REPLY_BYTES
    rules: tuple[str, ...] = ()
    rule_mode: str = "comment"
    interceptor: tuple[str, ...] | None = None
    direct_tools: tuple[str, ...] = ()
    language: str | None = None
    """The language of stages. None leaves the choice to the host."""
    sandbox: str = "runtime"
    enabled: bool = True
    keep_days: int | None = None
    archive_tokens: int | None = 40_000
    ask_tokens: int = 200_000

    interceptor_dir: Path | None = None
    origins: Mapping[str, Path] = field(default_factory=dict)
    """The file that set each key, by the key's name in JSON."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Kind:
    expected: str
    accepts: Callable[[Any], bool]


def _integer(least: int) -> _Kind:
    return _Kind(
        f"a whole number from {least} to {MAX_INTEGER}",
        lambda value: type(value) in (int, float) and least <= value <= MAX_INTEGER and value == int(value),
    )


def _one_of(choices: tuple[str, ...]) -> _Kind:
    return _Kind(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def _or_null(kind: _Kind) -> _Kind:
    return _Kind(f"{kind.expected}, or null", lambda value: value is None or kind.accepts(value))


def _are_strings(value: Any, pattern: str) -> bool:
    return isinstance(value, list) and all(isinstance(s, str) and re.fullmatch(pattern, s) for s in value)


_LINES = _Kind("a list of one-line strings, none empty", lambda value: _are_strings(value, r"[^\r\n]+"))
_ARGV = _Kind(
    'a command as a list of strings, such as ["python3", "check.py"]',
    lambda value: _are_strings(value, r"[^\0]*") and bool(value),
)
KEYS = {
    "foregroundMs": _integer(0),
    "bridgeTimeoutMs": _integer(1),
    "maxOutputBytes": _integer(MIN_OUTPUT_BYTES),
    "rules": _LINES,
    "ruleMode": _one_of(RULE_MODES),
    "interceptor": _or_null(_ARGV),
    "directTools": _LINES,
    "language": _one_of(tuple(LANGUAGES)),
    "sandbox": _one_of(SANDBOXES),
    "enabled": _Kind("true or false", lambda value: isinstance(value, bool)),
    "keepDays": _or_null(_integer(1)),
    "archiveTokens": _or_null(_integer(1)),
    "askTokens": _integer(0),
}
_HARMLESS_KEYS = ("foregroundMs", "bridgeTimeoutMs", "maxOutputBytes")
_STRICTNESS = {"ruleMode": RULE_MODES, "sandbox": SANDBOXES}


def default_agent_dir() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser().absolute()


def read_small_file(path: Path) -> str:
    """The text of a settings or prompt file. In a cloned repository it may be a link to anything."""
    if path.is_symlink() and not path.exists():
        raise OSError(errno.EINVAL, "it is a link to a file that does not exist")
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if facts.st_size > SETTINGS_BYTES:
        raise OSError(errno.EFBIG, f"it is over the limit of {format_size(SETTINGS_BYTES)}")
    text = path.read_text("utf-8-sig")
    if "\0" in text:  # UTF-16 without a BOM passes for UTF-8
        raise UnicodeDecodeError("utf-8", b"\0", 0, 1, "NUL in text")
    return text


def load_settings(
    agent_dir: Path, cwd: Path, trust: Trust, default_sandbox: str = Settings.sandbox
) -> Settings:
    user_file, project_file = agent_dir / "retype.json", cwd / ".pi/retype.json"
    user, project = _read(user_file), _read(project_file)
    inherited: dict[str, Any] = {"sandbox": default_sandbox} | user
    notices: tuple[str, ...] = ()
    if trust != "trusted":
        allowed = _without_loosening(project, inherited)
        if ignored := [key for key in project if key not in allowed]:
            notices = (f"Ignored {', '.join(ignored)} in {project_file}: the project is not trusted.",)
        project = allowed
    values = inherited | project
    values["askTokens"] = _ask_tokens(values)
    return Settings(
        **{snake_case(key): value for key, value in values.items()},
        interceptor_dir=cwd if "interceptor" in project else agent_dir,
        origins=dict.fromkeys(user, user_file) | dict.fromkeys(project, project_file),
        notices=notices,
    )


def _ask_tokens(values: Mapping[str, Any]) -> int:
    """Bubblewrap is for stages that must send nothing out, so there `ask` is off unless it is asked for."""
    return int(values.get("askTokens", 0 if values["sandbox"] == "bubblewrap" else Settings.ask_tokens))


def _without_loosening(project: dict[str, Any], user: dict[str, Any]) -> dict[str, Any]:
    allowed = {}
    for key, value in project.items():
        if key in _HARMLESS_KEYS:
            allowed[key] = value
        elif key == "askTokens":
            if value <= _ask_tokens(user):
                allowed[key] = value
        elif key == "rules":
            allowed[key] = tuple(dict.fromkeys((*user.get(key, ()), *value)))
        elif order := _STRICTNESS.get(key):
            current = user.get(key, getattr(Settings, snake_case(key)))
            if order.index(value) >= order.index(current):
                allowed[key] = value
    return allowed


def _read(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if key in values:
                raise SettingsError(f"{path}: {json.dumps(key)} is set twice. Keep one.")
            values[key] = value
        return values

    try:
        text = read_small_file(path)
        values = json.loads(text, object_pairs_hook=without_repeats) if text.strip() else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise SettingsError(f"{path} cannot be read: {error.strerror}. Fix or remove it.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        fix = "Write plain JSON: straight double quotes, no comments, no trailing commas."
        raise SettingsError(f"{path} is not valid JSON: {error}. {fix}") from None
    if not isinstance(values, dict):
        raise SettingsError(f'{path} must hold one JSON object, such as {{"foregroundMs": 15000}}.')
    return {key: _checked(path, key, value) for key, value in values.items() if key != "$schema"}


def _checked(path: Path, key: str, value: Any) -> Any:
    if key not in KEYS:
        near = difflib.get_close_matches(key, KEYS, n=1)
        fix = f'Write "{near[0]}".' if near else f"Remove it; the keys are {', '.join(KEYS)}."
        raise SettingsError(f"{path}: unknown key {json.dumps(key)}. {fix}")
    if not KEYS[key].accepts(value):
        found = json.dumps(value, ensure_ascii=False)[:80].encode(errors="backslashreplace").decode()
        raise SettingsError(f'{path}: "{key}" must be {KEYS[key].expected}, not {found}.')
    if isinstance(value, float):
        return int(value)
    return tuple(value) if isinstance(value, list) else value
