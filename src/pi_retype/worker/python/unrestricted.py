"""What a stage needs when it may use all of Python: time to finish its own I/O."""

import contextlib
import gc
import io
import threading


def join_threads() -> None:
    """Waits as Python does at exit: for every thread that is not a daemon, and for thread pools."""
    threading._shutdown()  # type: ignore[attr-defined]


def flush_files() -> None:
    """The worker is killed after its run, which would lose what is buffered in files that are still open."""
    for each in gc.get_objects():
        if issubclass(type(each), io.TextIOWrapper | io.BufferedIOBase):
            with contextlib.suppress(ValueError):  # the file is closed
                each.flush()
