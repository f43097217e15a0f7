"""Unpacks the source files of a few pinned, published packages, on which the outline is graded."""

import asyncio
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from rattler import VirtualPackage, install, solve

# A package's version, and the folder of it that is kept.
CONDA_PACKAGES = {
    "go": ("1.26.3", "go/src"),
    "ruby": ("4.0.6", "lib/ruby/4.0.0"),
    "rust-src": ("1.96.0", "lib/rustlib/src/rust/library"),
}
NPM_PACKAGES = {"cordova-android": ("13.0.0", "package"), "react-native": ("0.72.17", "package")}
SUFFIXES = (".go", ".rb", ".rs", ".java", ".cpp")


async def unpack_conda(name: str, version: str, folder: Path) -> None:
    records = await solve(["conda-forge"], [f"{name}=={version}"], virtual_packages=VirtualPackage.detect())
    await install([r for r in records if r.name.normalized == name], folder, show_progress=False)


def unpack_npm(name: str, version: str, folder: Path) -> None:
    subprocess.run(["npm", "pack", "--silent", f"{name}@{version}"], cwd=folder, check=True)
    with tarfile.open(folder / f"{name}-{version}.tgz") as archive:
        archive.extractall(folder, [m for m in archive if m.name.endswith(SUFFIXES)], filter="data")


async def main(corpus: Path) -> None:
    shutil.rmtree(corpus, ignore_errors=True)
    for name, (version, folder) in (CONDA_PACKAGES | NPM_PACKAGES).items():
        with tempfile.TemporaryDirectory() as scratch:
            if name in CONDA_PACKAGES:
                await unpack_conda(name, version, Path(scratch))
            else:
                unpack_npm(name, version, Path(scratch))
            for file in Path(scratch, folder).rglob("*"):
                if file.suffix in SUFFIXES and file.is_file() and "testdata" not in file.parts:
                    kept = corpus / name / file.relative_to(Path(scratch, folder))
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, kept)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
    os._exit(0)  # as in install_programs.py
