"""Reads an `mcpServers` file, in the dialects of Claude Code, Cursor and Pi."""

import difflib
import fnmatch
import itertools
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pydantic

FRONTED_VARIABLE = "RETYPE_FRONTED"
"""Set in servers' environment. A Retype that sees it starts no servers, or it might start itself for ever."""

_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>\w+|/)(?::-(?P<default>[^}]*))?\}")
_BARE_VARIABLE = re.compile(r"(?<!\S)\$([A-Za-z_]\w*)")
_PI_ONLY = re.compile(r"^!|\$[$!]")
_SWITCHES = ("enabled", "disabled", "exposure", "toolExposure", "disabledTools")
_Exposure = Literal["direct", "deferred", "codemode", "codemode-deferred", "hidden"]
_SHAPE = '{"mcpServers": {"name": {"command": "…"} or {"url": "…"}}}'


@pydantic.dataclasses.dataclass(frozen=True, config=pydantic.ConfigDict(coerce_numbers_to_str=True))
class Address:
    """How to reach a server, and which of its tools are off. Other keys are ignored."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = pydantic.Field(default_factory=dict)
    cwd: str = "."
    url: str = ""
    headers: Mapping[str, str] = pydantic.Field(default_factory=dict)
    type: str = ""
    enabled: pydantic.StrictBool = True
    disabled: pydantic.StrictBool = False
    exposure: _Exposure = "direct"
    tool_exposure: Mapping[str, _Exposure] = pydantic.Field(default_factory=dict, alias="toolExposure")
    disabled_tools: tuple[str, ...] = pydantic.Field(default=(), alias="disabledTools")

    def roots(self, cwd: Path) -> list[Path]:
        """The folders that end `args`, or else `cwd`.

        A file server lets a client's roots replace the folders that it was given, which must not widen them.
        """
        paths = (cwd / os.path.expanduser(self.cwd) / os.path.expanduser(arg) for arg in reversed(self.args))
        return [path.resolve() for path in itertools.takewhile(os.path.isdir, paths)][::-1] or [cwd]

    def check_switches(self, tools: Collection[str]) -> None:
        """Raises `ValueError` if a switched-off tool does not exist: the typo leaves the real one on."""
        hidden = (key for key, value in self.tool_exposure.items() if value == "hidden" and "*" not in key)
        for name in (*self.disabled_tools, *hidden):
            if name not in tools:
                near = difflib.get_close_matches(name, tools, 1)
                fix = f'Remove that, or write "{near[0]}"' if near else "Remove that"
                raise ValueError(f'its entry switches off "{name}", which it does not have. {fix}')

    def offers(self, tool: str) -> bool:
        """As in Pi: the exact name decides, else the first matching pattern, else `exposure`."""
        patterns = (value for key, value in self.tool_exposure.items() if fnmatch.fnmatchcase(tool, key))
        exposure = self.tool_exposure.get(tool) or next(patterns, self.exposure)
        return exposure != "hidden" and tool not in self.disabled_tools


@dataclass(frozen=True)
class ServerEntry:
    """One server as the file has it. It is checked only by `address`, so that a bad entry spoils no other."""

    name: str
    values: dict[str, Any]

    @property
    def description(self) -> str:
        return str(self.values.get("description") or "")

    @property
    def is_on(self) -> bool:
        """False for an entry that is switched off, and for one that starts Retype itself."""
        command = f"{self.values.get('command')} {self.values.get('args')}"
        is_off = self.values.get("enabled") is False or self.values.get("disabled") is True
        return not is_off and not re.search(r"pi-retype\b.*\bmcp\b.*--servers", command)

    def address(self, cwd: Path) -> Address:
        """How to reach the server. Raises `ValueError` with the cause if the entry is not valid."""
        variables = {
            "workspaceFolder": str(cwd),
            "workspaceFolderBasename": cwd.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
            **os.environ,
        }
        try:
            values = _expand(_normalise(self.values), variables)
            address = pydantic.TypeAdapter(Address).validate_python(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'its entry'}: {first['msg']}") from None
        if not (address.command or address.url):
            raise ValueError('its entry needs a "command" or a "url"')
        return address


def read_servers(file: Path) -> list[ServerEntry]:
    """The servers that are switched on, apart from Retype itself. Raises `ValueError` with the cause."""
    if FRONTED_VARIABLE in os.environ:
        return []
    try:
        content = json.loads(file.read_bytes())
    except OSError as error:
        raise ValueError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{file} is not JSON: {error}. It should hold {_SHAPE}.") from None
    servers = content.get("mcpServers") if isinstance(content, dict) else None
    if not isinstance(servers, dict):
        raise ValueError(f'{file} has no "mcpServers" object. It should hold {_SHAPE}.')
    entries = (ServerEntry(name, each if isinstance(each, dict) else {}) for name, each in servers.items())
    return [entry for entry in entries if entry.is_on]


def _normalise(values: dict[str, Any]) -> dict[str, Any]:
    """Writes Pi's `$NAME` as `${NAME}`. Raises `ValueError` for what would be silently misread."""
    for key in values.keys() - _SWITCHES:
        for meant in difflib.get_close_matches(key, _SWITCHES, 1, cutoff=0.85):
            raise ValueError(f'its entry has the unknown key "{key}". Write "{meant}"')
    tables = (name for name in ("env", "headers") if isinstance(values.get(name), dict))
    return values | {name: {k: _with_braces(k, v) for k, v in values[name].items()} for name in tables}


def _with_braces(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if _PI_ONLY.search(value):
        raise ValueError(
            f"{key} starts with ! or holds $$ or $!, which Pi reads differently from other clients. "
            "Put the value in an environment variable, and write ${NAME}"
        )
    return _BARE_VARIABLE.sub(r"${\1}", value)


def _expand(value: Any, variables: Mapping[str, str]) -> Any:
    def look_up(match: re.Match[str]) -> str:
        found = variables.get(match["name"])
        if not found and match["default"] is not None:
            return match["default"]
        if found is None:
            raise ValueError(f"the environment variable {match['name']} is not set")
        return found

    if isinstance(value, dict):
        return {key: _expand(item, variables) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_expand(item, variables) for item in value]
    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else value
