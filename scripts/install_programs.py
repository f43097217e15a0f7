"""Installs pinned builds of Node and the other programs that Pi and the tests run, from conda-forge."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve

PROGRAMS = ["nodejs==24.16.0", "ripgrep==15.2.0", "fd-find==10.4.2"]
LINUX_PROGRAMS = ["bubblewrap==0.11.1"]


async def main(prefix: str, *specs: str) -> None:
    """Installs `specs`, or else the usual programs."""
    specs = specs or (*PROGRAMS, *(LINUX_PROGRAMS if sys.platform == "linux" else []))
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
    os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
