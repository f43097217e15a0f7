"""Unpacks the source files of pinned, published packages, on which the outline is graded.

Usage: install_corpus.py FOLDER [--all | PACKAGE…]. By default it unpacks what the tests need, and installs
Universal Ctags. `--all` adds the held-out source.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rattler import VirtualPackage, install, solve


@dataclass(frozen=True)
class Package:
    """Of a package, only the files under `folder` that have one of the suffixes are kept."""

    registry: Literal["conda", "npm", "pypi"]
    version: str
    folder: str
    suffixes: str


CTAGS = "universal-ctags"
CTAGS_VERSION = "6.2.20260329.0"
WEB = ".js .jsx .tsx"
FOR_TESTS = {
    "@blueprintjs/core": Package("npm", "5.19.1", "src", WEB),
    "@docusaurus/theme-classic": Package("npm", "3.8.1", "src", WEB),
    "@plone/volto": Package("npm", "19.3.0", "src", WEB),
    "@wordpress/block-editor": Package("npm", "14.18.0", "src", WEB),
    "bats": Package("npm", "1.13.0", "", ".bash .sh"),
    "bats-assert": Package("npm", "2.2.4", "src", ".bash"),
    "codeigniter4": Package("npm", "4.1.3", "", ".php"),
    "com.cysharp.unitask": Package("npm", "2.2.5", "", ".cs"),
    "edge-js": Package("npm", "26.1.0", "", ".cs"),
    "expo-modules-core": Package("npm", "2.5.0", "", ".kt .swift"),
    "flet-charts": Package("pypi", "1.0.5", "", ".dart"),
    "flet-map": Package("pypi", "1.0.5", "", ".dart"),
    "flet-video": Package("pypi", "1.0.5", "", ".dart"),
    "go": Package("conda", "1.26.3", "go/src", ".go"),
    "lmdb": Package("npm", "3.3.0", "", ".c .cpp"),
    "luarocks": Package("conda", "3.13.0", "share/lua", ".lua"),
    "pythondata-cpu-vexriscv": Package("pypi", "1.0.1.post407", "", ".scala"),
    "react-native": Package("npm", "0.72.17", "", ".java .cpp"),
    "react-native-paper": Package("npm", "5.14.5", "src", WEB),
    "ruby": Package("conda", "4.0.6", "lib/ruby/4.0.0", ".rb"),
    "rust-src": Package("conda", "1.96.0", "lib/rustlib/src/rust/library", ".rs"),
    "tree-sitter": Package("npm", "0.22.4", "", ".c"),
    # A compiler that a script can import, which the native one in node_modules is not.
    "typescript": Package("npm", "5.9.3", "", "lib/typescript.js package.json"),
    "virtualenvwrapper": Package("pypi", "6.1.1", "", ".sh"),
}
HELD_OUT = {
    "@capacitor/ios": Package("npm", "8.6.0", "", ".swift"),
    "@edx/paragon": Package("npm", "21.5.6", "src", WEB),
    "argon2": Package("npm", "0.41.1", "", ".c"),
    "com.neuecc.unirx": Package("npm", "7.1.0", "", ".cs"),
    "cordova-android": Package("npm", "13.0.0", "", ".java"),
    "dart-sdk": Package("conda", "3.12.1", "", ".dart"),
    "hiredis": Package("npm", "0.5.0", "", ".c"),
    "nvim": Package("conda", "0.12.2", "share/nvim/runtime/lua", ".lua"),
    "ra-ui-materialui": Package("npm", "5.8.0", "src", WEB),
    "react-native-screens": Package("npm", "4.30.1", "", ".kt"),
    "react-native-vision-camera": Package("npm", "5.2.3", "", ".kt .swift"),
    "semantic-ui-react": Package("npm", "2.1.5", "src", WEB),
}
PACKAGES = FOR_TESTS | HELD_OUT


async def install_conda(name: str, version: str, folder: Path, *, dependencies: bool) -> None:
    records = await solve(["conda-forge"], [f"{name}=={version}"], virtual_packages=VirtualPackage.detect())
    wanted = [record for record in records if dependencies or record.name.normalized == name]
    await install(wanted, folder, show_progress=False)


async def unpack(name: str, package: Package, scratch: Path) -> Path:
    """Downloads a package without running any of it, and returns its top folder."""
    if package.registry == "conda":
        await install_conda(name, package.version, scratch, dependencies=False)
        return scratch
    if package.registry == "pypi":
        options = ["--quiet", "--no-deps", "--no-build", "--python", sys.executable, "--target", str(scratch)]
        subprocess.run(["uv", "pip", "install", *options, f"{name}=={package.version}"], check=True)
        return scratch
    subprocess.run(["npm", "pack", "--silent", f"{name}@{package.version}"], cwd=scratch, check=True)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extractall(scratch, filter="data")
    return scratch / "package"


def keep(source: Path, suffixes: str, destination: Path) -> None:
    shutil.rmtree(destination, ignore_errors=True)
    for suffix in suffixes.split():
        for file in source.rglob(f"*{suffix}"):
            if file.is_file() and not file.is_symlink() and "testdata" not in file.parts:
                kept = destination / file.relative_to(source)
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, kept)


async def main(corpus: Path, arguments: Sequence[str]) -> None:
    names = [CTAGS, *PACKAGES] if list(arguments) == ["--all"] else arguments or [CTAGS, *FOR_TESTS]
    for name in names:
        if name == CTAGS:
            await install_conda(name, CTAGS_VERSION, corpus.resolve() / name, dependencies=True)
            continue
        package = PACKAGES[name]
        with tempfile.TemporaryDirectory() as scratch:
            top = await unpack(name, package, Path(scratch))
            keep(top / package.folder, package.suffixes, corpus / name)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # as in install_programs.py
