"""The installed `pi-retype` command."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("pi-retype"))


def pi_retype(*arguments, cwd, stdin="", program=PROGRAM, **environment):
    return subprocess.run(
        [program, *arguments],
        cwd=cwd,
        input=stdin,
        env={**os.environ, "COLUMNS": "200", **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
