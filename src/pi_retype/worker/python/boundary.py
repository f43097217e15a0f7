"""The boundary: a stage reaches files, processes, the network and the environment only through tools.

A stage may import only the modules listed here. Some of those can also do I/O, such as `os` and `pathlib`,
so an audit hook refuses that. The few functions that raise no audit event are replaced.
"""

import builtins
import os
import posix
import site
import sys
from collections.abc import Callable, Iterator, MutableMapping
from types import FrameType
from typing import Any, NoReturn

from .requests import STAGE_FILE

# The list's last line has modules that C code imports on a stage's behalf.
ALLOWED_MODULES = """
    __future__ abc array ast asyncio base64 binascii bisect builtins bz2 calendar cmath codecs collections
    colorsys compression concurrent configparser contextlib contextvars copy copyreg csv dataclasses
    datetime decimal difflib dis email encodings enum errno fnmatch fractions functools gc graphlib gzip
    hashlib heapq hmac html inspect io ipaddress itertools json keyword locale logging lzma math numbers
    ntpath operator os pathlib pickle plistlib posixpath pprint pyexpat queue quopri random re reprlib
    secrets shlex stat statistics string struct sys tarfile textwrap threading time timeit token tokenize
    tomllib traceback types typing unicodedata urllib uuid warnings weakref xml zipfile zlib zoneinfo
    _io _py_warnings _pylong _strptime annotationlib
""".split()  # noqa: SIM905

_FOR_FILES = "tools.read, tools.write, tools.edit, tools.ls or sh"
_FOR_NETWORK = 'sh("curl …")'
_FOR_ENVIRONMENT = 'sh("printenv NAME"), or sh("NAME=value command")'
# What to use instead, by the start of an audit event's or a module's name. The first match counts.
_ALTERNATIVES = (
    (("os.chdir",), "sh(command, cwd=…)"),
    (("os.putenv", "os.unsetenv"), _FOR_ENVIRONMENT),
    (
        ("os.system", "os.exec", "os.fork", "os.kill", "os.posix_spawn", "subprocess", "_posixsubprocess"),
        "sh",
    ),
    (("socket", "ssl", "http", "urllib", "requests", "aiohttp"), _FOR_NETWORK),
    (("open", "os.", "glob", "shutil", "tempfile", "fileinput"), _FOR_FILES),
)
_REFUSED_EVENTS = ("open", "os.", "subprocess.", "_posixsubprocess.", "socket.", "ctypes.", "sqlite3.")
_UNAUDITED_FUNCTIONS = ("stat", "lstat", "access", "readlink", "statvfs", "mkfifo", "mknod")
# These modules look for optional files and variables, and work without them.
_SELF_CONFIGURING = (
    "importlib",
    "_frozen_importlib",
    "asyncio.coroutines",
    "linecache",
    "traceback",
    "zoneinfo",
)
_TIME_ZONE_FOLDERS = ("/usr/share/zoneinfo", "/usr/lib/zoneinfo", f"{sys.base_prefix}/share/zoneinfo")
_READABLE = tuple(f"{folder}/" for folder in (*sys.path, os.path.dirname(__file__), *_TIME_ZONE_FOLDERS))

refusals: dict[str, None] = {}
"""The refusals so far. The reply gives them even if the stage caught the error."""


class Refused(Exception):
    """Not an `OSError`: `os.path.exists` and `glob` would take that for a missing file."""


def _refuse(what: str, instead: str, kind: type[Exception] = Refused) -> NoReturn:
    message = f"{what} is not available in a stage. Use {instead}."
    refusals[message] = None
    raise kind(message)


def _alternative(name: str) -> str:
    return next((tool for starts, tool in _ALTERNATIVES if name.startswith(starts)), 'sh("python …")')


def _is_library_path(path: Any) -> bool:
    return path is not None and f"{os.path.abspath(os.fsdecode(path))}/".startswith(_READABLE)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not event.startswith(_REFUSED_EVENTS):
        return
    match event, args:
        case ("socket.__new__", _) | ("open", [int(), *_]):  # an event loop's socket pair, or an open pipe
            return
        case "open", [_, _, 0]:  # C code's `fopen`: the compiler looks for the source of a syntax error
            raise PermissionError
        case "open", [path, _, flags] if not flags & (os.O_ACCMODE | os.O_CREAT | os.O_TRUNC):
            if _is_library_path(path):
                return
        case "os.listdir", [str(path)] if _is_library_path(path):
            return
    _refuse(event, _alternative(event))


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    wants_network = "urllib.request" in (name, *(f"{name}.{member}" for member in fromlist or ()))
    if wants_network or name.partition(".")[0] not in ALLOWED_MODULES:
        _refuse(name, _alternative(name), ImportError)
    return builtins.__import__(name, globals, locals, fromlist, level)


def _library_is_configuring_itself() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != STAGE_FILE:
        if frame.f_globals.get("__name__", "").startswith(_SELF_CONFIGURING):
            return True
        frame = frame.f_back
    return False


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*args: Any, **keywords: Any) -> Any:
        if not _library_is_configuring_itself():
            _refuse(f"os.{function.__name__}", _FOR_FILES)
        return function(*args, **keywords)

    return guarded


class _Environment(MutableMapping[Any, Any]):
    """Replaces `os.environ`: empty for the standard library, and an error for a stage, not to mislead it."""

    def _variables(self) -> dict[Any, Any]:
        return {} if _library_is_configuring_itself() else _refuse("os.environ", _FOR_ENVIRONMENT)

    def __getitem__(self, name: Any) -> Any:
        return self._variables()[name]

    def __setitem__(self, name: Any, value: Any) -> None:
        self._variables()

    def __delitem__(self, name: Any) -> None:
        self._variables()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._variables())

    def __len__(self) -> int:
        return len(self._variables())

    def copy(self) -> dict[Any, Any]:
        return self._variables()


def enforce_boundary(stage_globals: dict[str, Any]) -> None:
    """Restricts this process for the rest of its life."""
    site.setquit()  # the worker starts without `site`, which defines `exit`
    stage_globals["__builtins__"] = {**vars(builtins), "__import__": _import}
    sys.dont_write_bytecode = True
    posix.environ.clear()
    vars(os).update(environ=_Environment(), environb=_Environment())
    vars(os).update({name: _guarded(getattr(os, name)) for name in _UNAUDITED_FUNCTIONS})
    sys.addaudithook(_audit)
