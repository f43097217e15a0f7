"""Writes the lock of the wheels that Retype installs for Pi, from the versions in constraints.txt.

It asks the package index that pip or uv is set to use, and prints the platforms that lack a wheel.
"""

import hashlib
import re
from pathlib import Path

from pi_retype.packages import lock
from pi_retype.packages.index import Indexes
from pi_retype.packages.index_settings import read_options

INTERPRETERS = ["cp311", "cp312", "cp313", "cp314"]
PLATFORMS = {
    "Linux (glibc) x86-64": r"manylinux\w+_x86_64",
    "Linux (glibc) arm64": r"manylinux\w+_aarch64",
    "Linux (musl) x86-64": r"musllinux\w+_x86_64",
    "Linux (musl) arm64": r"musllinux\w+_aarch64",
    "macOS x86-64": r"macosx\w+_(x86_64|universal2)",
    "macOS arm64": r"macosx\w+_(arm64|universal2)",
}


def pins() -> dict[str, str]:
    text = Path(__file__).with_name("constraints.txt").read_text()
    return {
        name.replace("-", "_"): version for name, version in re.findall(r"(?m)^(tree-sitter.*)==(\S+)", text)
    }


def wheels_of(indexes: Indexes, module: str, version: str) -> lock.Wheels:
    tags = rf"(cp3(\d|10|11)-abi3|cp3\d+-({'|'.join(INTERPRETERS)}))-.*({'|'.join(PLATFORMS.values())})"
    wanted = re.compile(rf"{module}-{re.escape(version)}-{tags}.*\.whl")
    for page in indexes.pages(module):
        if page.startswith("file:"):  # a local folder has only this machine's wheels
            continue
        links = {name: url for name, url in indexes.links(page).items() if wanted.fullmatch(name)}
        if links:
            return {
                name: url.partition("#sha256=")[2] or hashlib.sha256(indexes.get(url)).hexdigest()
                for name, url in sorted(links.items())
            }
    raise SystemExit(f"No index has a wheel of {module} {version}.")


def main() -> None:
    indexes = Indexes(read_options())
    found = [wheels_of(indexes, module, version) for module, version in pins().items()]
    lock.FILE.write_text(
        "".join(f"{digest}  {name}\n" for wheels in found for name, digest in wheels.items())
    )
    for name, platform in PLATFORMS.items():
        missing = {
            module
            for interpreter in INTERPRETERS
            for module, wheels in lock.wheels(interpreter, platform).items()
            if not wheels
        }
        print(f"{name} lacks: {', '.join(sorted(missing)) or 'nothing'}")


if __name__ == "__main__":
    main()
