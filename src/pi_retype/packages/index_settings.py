"""Reads where the user's pip and uv get packages. A project's own files have no say in that."""

import configparser
import os
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

Options = defaultdict[str, list[str]]
"""The values of each option, by pip's name for it."""

_UV_NAMES = {
    "default-index": "index-url",
    "index": "extra-index-url",
    "allow-insecure-host": "trusted-host",
    "insecure-host": "trusted-host",
}
_PATHS = ("cert", "client-cert")


def read_options() -> Options:
    """Both programs' options, uv's first. Raises `ValueError` for a file that cannot be parsed."""
    options: Options = defaultdict(list)
    for program in (_uv_options(), _pip_options()):
        for name, value in program.items():
            options[name] += [value] if name in _PATHS else value.split()
    return options


def _pip_options() -> dict[str, str]:
    folders = ["/Library/Application Support", "~/Library/Application Support"]
    files = [f"{folder}/pip/pip.conf" for folder in _system_folders()]
    files += ["/etc/pip.conf", "~/.pip/pip.conf"]
    files += [f"{folder}/pip/pip.conf" for folder in (*folders, _user_folder())]
    files += [f"{Path(sys.executable).parent.parent}/pip.conf", os.environ.get("PIP_CONFIG_FILE", "")]
    parser = configparser.RawConfigParser()
    try:
        parser.read([] if files[-1] == os.devnull else map(os.path.expanduser, files), "utf-8-sig")
    except configparser.Error as error:  # the error's message quotes a line, which may hold a password
        raise ValueError(f"{getattr(error, 'source', 'pip.conf')} is not valid") from None
    sections = [parser[name] for name in ("global", "install") if name in parser]
    options = {name.replace("_", "-"): value for section in sections for name, value in section.items()}
    return options | _from_environment("PIP_")


def _uv_options() -> dict[str, str]:
    files = [f"{folder}/uv/uv.toml" for folder in ("/etc", *_system_folders(), _user_folder())]
    named = os.environ.get("UV_CONFIG_FILE")
    options: dict[str, str] = {}
    for file in map(os.path.expanduser, [named] if named else files):
        if os.environ.get("UV_NO_CONFIG") or not os.access(file, os.R_OK):
            continue
        try:
            table = tomllib.loads(Path(file).read_text("utf-8-sig"))
        except tomllib.TOMLDecodeError:
            raise ValueError(f"{file} is not valid") from None
        for index in table.pop("index", []):
            if index.get("default") or not index.get("explicit"):
                entry = f"{index.get('name', '')}={index['url']}"
                table.setdefault("default-index" if index.get("default") else "index", []).append(entry)
        for name, value in (table | table.get("pip", {})).items():
            values = value if isinstance(value, list) else [value]
            options[_UV_NAMES.get(name, name)] = " ".join(map(str, values))
    environment = _from_environment("UV_")
    options |= {_UV_NAMES.get(name, name): value for name, value in environment.items()}
    for name in ("index-url", "extra-index-url"):
        options[name] = " ".join(map(_uv_index, options.get(name, "").split()))
    return options


def _uv_index(entry: str) -> str:
    """The URL of an index written as `url` or `name=url`. uv finds credentials by the name."""
    name, equals, url = entry.partition("=")
    if not equals or "/" in name:
        return entry
    prefix = "UV_INDEX_" + "".join(letter if letter.isalnum() else "_" for letter in name.upper())
    login = [quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")]
    return url.replace("://", f"://{':'.join(login)}@", 1) if any(login) else url


def _from_environment(prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix).lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.startswith(prefix) and value
    }


def _system_folders() -> list[str]:
    return (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")


def _user_folder() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or "~/.config"
