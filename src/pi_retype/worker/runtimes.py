"""Finds the programs that execute stages: Node and Python."""

import functools
import os
import re
import resource
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pi_retype.languages import PYTHON, TYPESCRIPT, Language
from pi_retype.limits import HEAP_BYTES, MIB
from pi_retype.version import VERSION

_HERE = Path(__file__).resolve().parent
_OLDEST_NODE = (22, 18)


class CannotStart(Exception):
    """No worker can be started. The message gives the cause and the fix."""


@dataclass(frozen=True)
class Runtime:
    """The program that executes one language's stages."""

    description: str
    argv: tuple[str, ...]
    reads: tuple[Path, ...]
    """The files and folders that the program needs, beyond itself and shared libraries."""
    boundary_flags: tuple[str, ...]
    """The program's own flags for `"sandbox": "runtime"`."""


def find_runtime(language: Language) -> Runtime:
    return python_runtime() if language is PYTHON else node_runtime()


def default_language() -> Language:
    """TypeScript if a suitable Node is installed, or else Python."""
    try:
        node_runtime()
    except CannotStart:
        return PYTHON
    return TYPESCRIPT


def node_runtime() -> Runtime:
    return _node(os.environ.get("RETYPE_NODE") or "node", os.environ.get("PATH"))


@functools.cache
def python_runtime() -> Runtime:
    folder = _HERE / "python"
    return Runtime(
        f"Python {sys.version.split()[0]} ({sys.executable}), Retype {VERSION}",
        (sys.executable, "-I", "-X", "utf8", str(folder / "main.py")),
        (folder, Path(os.__file__).parent),
        ("-S",),
    )


@functools.cache
def _node(name: str, search_path: str | None) -> Runtime:
    fix = 'Install Node 22.18+ or 24+, name it in RETYPE_NODE, or set "language": "python".'
    executable = shutil.which(name, path=search_path)
    if not executable:
        raise CannotStart(f"TypeScript stages need Node, and `{name}` was not found. {fix}")
    try:
        answer = subprocess.run(
            [executable, "--version"],
            env=worker_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=10,
        ).stdout.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotStart(f"{executable} does not run: {error}. {fix}") from None
    version = tuple(map(int, re.findall(r"\d+", answer)[:2]))
    if version < _OLDEST_NODE or version[0] == 23:  # Node 23 never got the type stripper of 22.18
        raise CannotStart(f"{executable} is {answer or 'not Node'}, too old for TypeScript stages. {fix}")
    folder = _HERE / "node"
    flags = ["--no-warnings", f"--max-old-space-size={HEAP_BYTES // MIB}"]
    if address_space_limit():
        # The type stripper is WebAssembly, whose faster bounds checks reserve 10 GB of address space.
        flags.append("--disable-wasm-trap-handler")
    return Runtime(
        f"Node {answer} ({executable}), Retype {VERSION}",
        (os.path.abspath(executable), *flags, str(folder / "main.mjs")),
        (folder,),
        ("--permission", f"--allow-fs-read={folder}"),
    )


def address_space_limit() -> int | None:
    """The bytes that `ulimit -v` allows a process, if it is set."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def worker_environment() -> dict[str, str]:
    """The user's environment, less what would change Node. With the sandbox off, a stage gets all of it."""
    return {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
