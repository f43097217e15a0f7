"""Downloads the pinned wheels, checks their hashes, and unpacks them into place."""

import fcntl
import hashlib
import http.client
import io
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pi_retype import packages
from pi_retype.packages import lock
from pi_retype.packages.index import Indexes
from pi_retype.packages.index_settings import read_options
from pi_retype.settings import default_agent_dir

_SECONDS = 600
_DOWNLOADS_AT_ONCE = 8


class InstallError(Exception):
    """The wheels could not be installed. The message is for the user."""


def main() -> None:
    signal.alarm(_SECONDS)  # this process may outlive Pi, and holds a lock that other installs wait for
    target, wanted = packages.folder(default_agent_dir()), lock.wheels()
    if not wanted["tree_sitter"]:
        sys.exit(
            "It has wheels for CPython 3.11 to 3.14 on macOS and Linux, on x86-64 and arm64 "
            "(with musl, only x86-64). Name such a Python in RETYPE_PYTHON."
        )
    try:
        install(target, {module: wheels for module, wheels in wanted.items() if wheels})
    except (InstallError, OSError, ValueError) as error:
        cause = re.sub(r"//\S*@", "//", " ".join(str(error).split()))  # a URL may hold a password
        sys.exit(f"The install failed: {cause}. {packages.how_to_install()}")
    print(f"The parser is in {target}")


def install(target: Path, wanted: dict[str, lock.Wheels]) -> None:
    """Waits for any other install into `target`. The folder appears complete or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target.with_suffix(".lock"), "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if target.is_dir():
            return
        partial = target.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)  # left by an install that was killed
        indexes = Indexes(read_options())
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
            contents = list(pool.map(lambda module: download(indexes, module, wanted[module]), wanted))
        for content in contents:
            zipfile.ZipFile(io.BytesIO(content)).extractall(partial)
        _check_import(partial)
        partial.rename(target)


def download(indexes: Indexes, module: str, wheels: lock.Wheels) -> bytes:
    """One of the wheels, from the first index that has it. The hash makes any index safe to ask."""
    failures = []
    for page in indexes.pages(module):
        try:
            links = indexes.links(page)
            if name := next((name for name in wheels if name in links), None):
                content = indexes.get(links[name])
                if hashlib.sha256(content).hexdigest() == wheels[name]:
                    return content
                failures.append(f"{page}: {name} does not have the pinned hash")
            else:
                failures.append(f"{page} lacks {next(iter(wheels))}")
        except (OSError, http.client.HTTPException) as error:
            failures.append(f"{page}: {getattr(error, 'reason', error)}")
    raise InstallError("; ".join(failures) or "the settings of pip or uv allow no index")


def _check_import(folder: Path) -> None:
    """A wheel's tag does not tell all: the system may be too old, or the folder mounted `noexec`."""
    code = "import sys; sys.path.append(sys.argv[1]); import tree_sitter"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code, folder], capture_output=True, text=True)
    if done.returncode:
        raise InstallError(done.stderr.strip().rpartition("\n")[2])
