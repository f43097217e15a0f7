"""The user's own undo. A command cannot call an agent's tools, so it works on this machine's files."""

import contextlib
import json
import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from pi_retype.edits.editor import Content, changed_meanwhile
from pi_retype.edits.undo import Undo, reason_to_leave, refuse_if_running
from pi_retype.languages import PYTHON
from pi_retype.limits import FILE_BYTES
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import BYTES, Change
from pi_retype.runs.ledger import PartKind
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.records import Records
from pi_retype.runs.run import Outcome, Run, failed
from pi_retype.runs.timeline import Step, net_changes
from pi_retype.tools import ToolError
from pi_retype.tools.saving import save

_PREVIEWED_FILES = 30


def plan_locally(steps: Sequence[Step], cwd: str, kind: PartKind) -> Undo:
    """Plans the undo of `steps` on this machine's files, without changing any."""
    refuse_if_running(steps)
    undo = Undo(steps, cwd := os.path.realpath(cwd), kind)
    made, wanted = net_changes(steps, cwd), []
    for change, cut_off in made:
        now, mode = _read(cwd, change.path)
        old_mode = change.modes[0]
        reason = reason_to_leave(change, cut_off, now)
        if not reason and _is_link(mode) and not any(map(_is_link, change.modes)):
            reason = "a link now"
        if reason:
            undo.leave(change, "a link now" if _is_link(mode) and change.kind != "link" else reason)
            continue
        if change.before is None:
            old_mode = None
        elif mode and not change.changes_mode and _is_link(mode) == _is_link(old_mode):
            old_mode = mode  # a mode that the user has set since stays
        back = Change(change.path, now.text, change.before, private=change.private, modes=(mode, old_mode))
        if not back.is_empty:
            wanted.append((change, back))

    # A folder may stand where a file was, or the reverse. What is deleted goes first, from the inside out.
    gone: set[str] = set()
    for change, back in sorted(wanted, key=lambda each: _order(cwd, each[1])):
        if _obstacles(cwd, back) <= gone:
            undo.changes.append(back)
            if back.after is None:
                gone.add(_file(cwd, back.path))
        else:
            undo.leave(change, "something else is in its place")
    undo.keep_only_copies(change for change, _ in made)
    return undo


def preview(undo: Undo) -> str:
    """What the user reads before anything changes."""
    files = undo.files("Restore:", "Delete:", _PREVIEWED_FILES) or ["No file will change."]
    return "\n".join([*files, *undo.warnings])


def undo_locally(
    records: Records, undo: Undo, host: str, adopt: Callable[[str], None] | None = None
) -> tuple[Run, str]:
    """Undoes in a run of its own, which can be undone in turn. Gives that run, and text for the user.

    The run has failed if a write did. `ToolError` means that nothing was tried. The model that is told is
    that of the conversation which `adopt`s the new run, or else that of the run that is undone.
    """
    if moved := next((change for change in undo.changes if not _is_as(undo.cwd, change)), None):
        raise ToolError(f"Nothing was undone: {moved.path} has changed just now. Try again.")
    verb = undo.kind
    record = Recorder(records, _refuse)
    run = Run(record.id, "\n".join(f"await undo({json.dumps(id)})" for id in reversed(undo.ids)), PYTHON)
    record.open(run, host, Path(undo.cwd))
    audience = run.id if adopt else undo.ids[-1]
    if adopt:
        adopt(run.id)
    run.changes.begin_undo(verb, by_user=True)
    for change in undo.changes:  # all that will be overwritten is stored before the first write
        run.changes.enter("begun", change)
    records.announce_undo(
        audience, run.id, verb, f"It was cut off, and may have done part of this: {undo.text}"
    )
    try:
        for change in undo.changes:
            _write(undo.cwd, change)
            run.changes.enter("done", change)
        run.changes.end_undo([step.key for step in undo.steps])
        run.finish(Outcome("succeeded", True, undo.data))
        text = "\n".join([undo.text, *undo.warnings])
    except (OSError, ToolError) as error:
        for change in [*run.changes.unsettled.values()]:
            run.changes.enter("dropped", change)
        done = name_files([change.path for change in run.changes.net], 10) or "nothing"
        run.finish(failed(text := f"The {verb} stopped: {error}\nIt had changed: {done}"))
    record.add_outcome(run)
    record.close(run, text)
    records.announce_undo(audience, run.id, verb, text)
    return run, text


def _refuse(why: str) -> None:
    raise ToolError(f"The undo was stopped, because it could not be taken back. {why}")


def _file(cwd: str, path: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))


def _is_link(mode: int | None) -> bool:
    return stat.S_ISLNK(mode or 0)


def _order(cwd: str, change: Change) -> tuple[bool, int]:
    return change.after is not None, -_file(cwd, change.path).count("/") if change.after is None else 0


def _read(cwd: str, path: str) -> tuple[Content, int | None]:
    """A path's content and mode. Follows no link, and takes no folder for a file, nor the reverse."""
    file = _file(cwd, path)
    try:
        facts = os.lstat(file)
        is_behind_link = os.path.realpath(folder := os.path.dirname(file)) != folder
        if is_behind_link or stat.S_ISDIR(facts.st_mode) != path.endswith("/"):
            return Content(None), None
        if stat.S_ISREG(facts.st_mode) and facts.st_size <= FILE_BYTES:
            return Content(Path(file).read_bytes().decode(errors=BYTES)), facts.st_mode
        if _is_link(facts.st_mode):
            return Content(os.fsencode(os.readlink(file)).decode(errors=BYTES)), facts.st_mode
        return Content("", exact=path.endswith("/")), facts.st_mode
    except (FileNotFoundError, NotADirectoryError):
        return Content(None), None
    except OSError as error:
        return Content("", False, str(error)), None


def _is_as(cwd: str, change: Change) -> bool:
    return _read(cwd, change.path) == (Content(change.before), change.modes[0])


def _obstacles(cwd: str, change: Change) -> set[str]:
    """What must be gone before the change can be made."""
    file = _file(cwd, change.path)
    if change.after is None:
        return {os.path.join(file, name) for name in os.listdir(file)} if change.is_folder else set()
    above = (str(folder) for folder in Path(file).parents)
    found = {f for f in above if os.path.islink(f) or (os.path.lexists(f) and not os.path.isdir(f))}
    found |= {file} if change.before is None and os.path.lexists(file) else set()
    # Whatever seems to be behind a link goes with the link.
    return {min(found, key=len)} if found else found


def _write(cwd: str, change: Change) -> None:
    file, mode = Path(_file(cwd, change.path)), change.modes[1]
    if not _is_as(cwd, change) or (change.after is not None and _obstacles(cwd, change)):
        if _read(cwd, change.path)[0] == Content(change.after):  # already restored through a hard link
            return
        raise changed_meanwhile(change.path)
    if change.after is None:
        (file.rmdir if change.is_folder else file.unlink)()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    if change.is_folder:
        file.mkdir(exist_ok=True)
        if mode:
            file.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)  # the folder's files must be written next
    elif change.private:
        _swap(file, change.after.encode(errors=BYTES), mode)
    else:
        save(file, change.after)
        if mode and mode != change.modes[0]:
            file.chmod(stat.S_IMODE(mode))


def _swap(file: Path, data: bytes, mode: int | None) -> None:
    """Never writes in place: a command may have made the file a link, hard or symbolic, to another."""
    new = file.with_name(f".retype-{os.urandom(6).hex()}")
    try:
        if _is_link(mode):
            os.symlink(data, new)
        else:
            with open(
                os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if mode else 0o666), "wb"
            ) as out:
                out.write(data)
                with contextlib.suppress(OSError):  # there is no file yet, or it is another user's
                    os.fchown(out.fileno(), (facts := file.lstat()).st_uid, facts.st_gid)
                if mode:
                    os.fchmod(out.fileno(), stat.S_IMODE(mode))
        os.replace(new, file)
    finally:
        new.unlink(missing_ok=True)
