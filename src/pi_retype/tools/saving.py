"""Replaces a file's content in one step, so that a crash leaves the old content or the new."""

import errno
import os
import re
import stat
from pathlib import Path

from pi_retype.tools import ToolError

# The folder is read-only, or the file is another user's or is mounted on its own.
_CANNOT_SWAP = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.EXDEV)


def save(file: Path, text: str) -> None:
    """Keeps the file's mode, owner and links."""
    # JavaScript can cut a character in half. As in Node, the half is written as U+FFFD.
    content = re.sub("[\ud800-\udfff]", "\ufffd", text).encode()
    file = Path(os.path.realpath(file))
    facts = file.stat() if file.exists() else None
    if facts and stat.S_ISFIFO(facts.st_mode):
        raise ToolError(f"{file} is a pipe, and might never be read. Use bash.")
    # Swap in a new file only if that breaks no hard link, and does not get around a read-only mode.
    if not facts or (stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1 and os.access(file, os.W_OK)):
        try:
            _swap(file, content, facts)
            return
        except OSError as error:
            if error.errno not in _CANNOT_SWAP:  # on a full disk, writing in place would lose the old content
                raise
    with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as opened:
        opened.write(content)  # write before truncating, so that the file is never empty
        if not facts or stat.S_ISREG(facts.st_mode):
            opened.truncate()


def _swap(file: Path, content: bytes, facts: os.stat_result | None) -> None:
    new = file.with_name(f".retype-{os.urandom(6).hex()}")
    mode = 0o600 if facts else 0o666
    try:
        with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as opened:
            opened.write(content)
            if facts:
                os.fchown(opened.fileno(), facts.st_uid, facts.st_gid)
                os.fchmod(opened.fileno(), stat.S_IMODE(facts.st_mode))
        os.replace(new, file)
    finally:
        new.unlink(missing_ok=True)
