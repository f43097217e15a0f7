"""Picks this interpreter's wheels from `wheels.lock`, which scripts/lock_wheels.py writes."""

import os
import re
import sys
import zlib
from pathlib import Path

FILE = Path(__file__).with_name("wheels.lock")
_INTERPRETER = f"cp3{sys.version_info.minor}{sys.abiflags}"

Wheels = dict[str, str]
"""The SHA-256 of each file name."""


def wheels(interpreter: str = _INTERPRETER, platform: str = "") -> dict[str, Wheels]:
    """For each module, the wheels that fit, which may be none. `platform` is a pattern for their tag."""
    # A wheel for the stable ABI fits every Python that Retype runs on, apart from free-threaded builds.
    abis = (interpreter,) if interpreter.endswith("t") else (interpreter, "abi3")
    fits = re.compile(platform or _platform())
    found: dict[str, Wheels] = {}
    for line in FILE.read_text().splitlines():
        digest, name = line.split()
        module, *_, abi, platforms = name.split("-")
        fitting = found.setdefault(module, {})
        if abi in abis and fits.search(platforms):
            fitting[name] = digest
    return found


def tag() -> str:
    """A folder name that differs for each Python version, platform and set of pins."""
    return f"{_INTERPRETER}-{zlib.crc32(repr(wheels()).encode()):08x}"


def _platform() -> str:
    machine = os.uname().machine
    if sys.platform == "darwin":
        return rf"macosx\w+_({machine}|universal2)"
    try:
        os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        return rf"musllinux\w+_{machine}"
    return rf"manylinux\w+_{machine}"
