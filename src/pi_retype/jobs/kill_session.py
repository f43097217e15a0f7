"""A script that kills the other process groups of a session, as `pkill -s` would. macOS has no such option.

Its argument is the session's id, and its input lists the ids of all processes.
"""

import contextlib
import os
import signal
import sys

if __name__ == "__main__":
    for pid in map(int, filter(str.isdigit, sys.stdin.read().split())):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == int(sys.argv[1]) and os.getpgid(pid) != os.getpgrp():
                os.killpg(os.getpgid(pid), signal.SIGKILL)
