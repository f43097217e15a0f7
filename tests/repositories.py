"""Git repositories that tests make, and copies of this one."""

import shutil
import subprocess

from tests.driver import ROOT


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def commit_all(folder, message, *options):
    """Makes `folder` a repository, if it is not one yet."""
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", message, *options)


def copy_work_tree(folder):
    """Leaves out what git ignores. What is not yet committed is copied, so that it is tested too."""
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder
