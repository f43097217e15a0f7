"""Confines a worker with bubblewrap: no network, and no view of the user's files or processes."""

import shutil
import sys
from pathlib import Path

from pi_retype.limits import MIB
from pi_retype.worker.runtimes import CannotStart, Runtime

# Not all of /usr: projects live in /usr/src, and a stage has no use for other programs.
_SYSTEM = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/usr/share/nodejs",
    "/usr/share/zoneinfo",
)
_SCRATCH_BYTES = 256 * MIB


def confine(runtime: Runtime, cwd: Path) -> list[str]:
    """The argv that starts `runtime` in the sandbox."""
    bwrap = shutil.which("bwrap") if sys.platform == "linux" else None
    if not bwrap:
        raise CannotStart(
            'The settings ask for "sandbox": "bubblewrap", and `bwrap` was not found. '
            "It needs Linux and the bubblewrap package."
        )
    executable = Path(runtime.argv[0]).resolve()
    # Mount these one by one, because the folder above a runtime can be the user's home.
    libraries = sorted(executable.parent.parent.glob("lib/*.so*"))
    argv = [bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"]
    # The working directory is empty and read-only, even inside /tmp: a write must not seem to succeed.
    in_scratch = cwd.is_relative_to("/tmp")
    argv += ["--tmpfs" if in_scratch else "--dir", str(cwd)]
    visible = [*map(Path, _SYSTEM)]
    for path in (executable, *runtime.reads, *libraries):
        if not any(path.is_relative_to(system) for system in _SYSTEM):
            visible.append(path)
    for path in visible:
        argv += ["--ro-bind-try", str(path), str(path)]
    for path in runtime.reads:
        if (packages := path / "site-packages").is_dir():
            argv += ["--tmpfs", str(packages), "--remount-ro", str(packages)]
    argv += ["--remount-ro", "/dev", "--remount-ro", "/"]
    if in_scratch:
        argv += ["--remount-ro", str(cwd)]
    return [*argv, "--chdir", str(cwd), "--", str(executable), *runtime.argv[1:]]
