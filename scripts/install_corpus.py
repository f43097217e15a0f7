"""Unpacks the source files of a few pinned, published packages, on which the outline is graded.

Usage: install_corpus.py FOLDER [PACKAGE…]. By default it unpacks them all.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rattler import VirtualPackage, install, solve

NATIVE = (".go", ".rb", ".rs", ".java", ".cpp")
WEB = (".js", ".jsx", ".tsx")
# A package's version, and the folder and the suffixes that are kept.
CONDA_PACKAGES = {
    "go": ("1.26.3", "go/src", NATIVE),
    "ruby": ("4.0.6", "lib/ruby/4.0.0", NATIVE),
    "rust-src": ("1.96.0", "lib/rustlib/src/rust/library", NATIVE),
}
NPM_PACKAGES = {
    "@blueprintjs/core": ("5.19.1", "package/src", WEB),
    "@docusaurus/theme-classic": ("3.8.1", "package/src", WEB),
    "@edx/paragon": ("21.5.6", "package/src", WEB),
    "@plone/volto": ("19.3.0", "package/src", WEB),
    "@wordpress/block-editor": ("14.18.0", "package/src", WEB),
    "argon2": ("0.41.1", "package", (".c",)),
    "cordova-android": ("13.0.0", "package", NATIVE),
    "hiredis": ("0.5.0", "package", (".c",)),
    "lmdb": ("3.3.0", "package", (".c", ".cpp")),
    "ra-ui-materialui": ("5.8.0", "package/src", WEB),
    "react-native": ("0.72.17", "package", NATIVE),
    "react-native-paper": ("5.14.5", "package/src", WEB),
    "semantic-ui-react": ("2.1.5", "package/src", WEB),
    "tree-sitter": ("0.22.4", "package", (".c",)),
}
PACKAGES: dict[str, tuple[str, str, tuple[str, ...]]] = {**CONDA_PACKAGES, **NPM_PACKAGES}


async def unpack_conda(name: str, version: str, folder: Path) -> None:
    records = await solve(["conda-forge"], [f"{name}=={version}"], virtual_packages=VirtualPackage.detect())
    await install([r for r in records if r.name.normalized == name], folder, show_progress=False)


def unpack_npm(name: str, version: str, folder: Path, suffixes: tuple[str, ...]) -> None:
    subprocess.run(["npm", "pack", "--silent", f"{name}@{version}"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        archive.extractall(folder, [m for m in archive if m.name.endswith(suffixes)], filter="data")


async def main(corpus: Path, names: Sequence[str]) -> None:
    for name in names or PACKAGES:
        version, folder, suffixes = PACKAGES[name]
        with tempfile.TemporaryDirectory() as scratch:
            if name in CONDA_PACKAGES:
                await unpack_conda(name, version, Path(scratch))
            else:
                unpack_npm(name, version, Path(scratch), suffixes)
            shutil.rmtree(corpus / name, ignore_errors=True)
            for file in Path(scratch, folder).rglob("*"):
                if file.suffix in suffixes and file.is_file() and "testdata" not in file.parts:
                    kept = corpus / name / file.relative_to(Path(scratch, folder))
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, kept)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # as in install_programs.py
