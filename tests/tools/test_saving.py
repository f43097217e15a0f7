"""A write leaves the old content or the new, and keeps what else belongs to the file."""

import os
import signal
import subprocess
import sys

import pytest

from pi_retype.tools.saving import save

# The system kills a process that writes past its limit on file size, here in the middle of the content.
DIES_WHILE_SAVING = """
import pathlib, resource, signal, sys
from pi_retype.tools.saving import save
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2, 2))
save(pathlib.Path(sys.argv[1]), "new content")
"""


def test_a_process_that_is_killed_midway_leaves_the_old_content(project):
    (project / "a").write_text("old")
    killed = subprocess.run([sys.executable, "-B", "-c", DIES_WHILE_SAVING, project / "a"])
    assert (killed.returncode, (project / "a").read_text()) == (-signal.SIGXFSZ, "old")


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_mode_and_links_are_kept(project, link):
    (project / "a").write_text("a longer old text")
    (project / "a").chmod(0o750)
    link(project / "a", project / "b")
    save(project / "b", "new")
    assert {file.name: file.read_text() for file in project.iterdir()} == {"a": "new", "b": "new"}
    assert (project / "a").stat().st_mode & 0o777 == 0o750
