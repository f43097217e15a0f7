"""The user's own undo. A command cannot call an agent's tools, so it works on this machine's files."""

import errno
import json
from pathlib import Path

from pi_retype.edits.editor import Editor, changed_meanwhile
from pi_retype.edits.undo import load_changes, plan_undo
from pi_retype.languages import PYTHON
from pi_retype.runs.change import Change
from pi_retype.runs.recorder import Recorder
from pi_retype.runs.records import Records
from pi_retype.runs.run import Outcome, Run, failed
from pi_retype.tools import Arguments, Result, ToolError
from pi_retype.tools.paths import Files
from pi_retype.tools.saving import save


class _LocalEditor(Editor):
    def __init__(self, run: Run, cwd: Path) -> None:
        super().__init__(run, self._read, Files(cwd, is_local=True), can_edit=False)
        self._cwd = cwd

    async def _read(self, _: str, arguments: Arguments) -> Result:
        try:
            content = (self._cwd / arguments["path"]).read_bytes()
        except OSError as error:
            raise ToolError(str(error), kind="missing" if error.errno == errno.ENOENT else "other") from None
        text = content.decode(errors="replace")
        return Result(text, exact=text.encode() == content)

    async def _write(self, change: Change) -> Result:
        file = self._cwd / change.path
        if not await self.are_as_planned([change]):
            raise changed_meanwhile(change.path)
        try:
            if change.after is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                save(file, change.after)
        except OSError as error:
            raise ToolError(f"{change.path}: {error.strerror}") from None
        return Result("")


async def undo_locally(records: Records, id: str, host: str) -> tuple[Run, str]:
    """Undoes a run in a run of its own, which can be undone in turn. Gives that run, and text for the user.

    The run has failed if a write did, and its value names the files that were left alone. `ToolError` means
    that nothing was tried. The conversation of `id` finds a notice for its model in `History.take_undos`.
    """
    undoable = load_changes(records, id)
    cwd = Path(undoable.cwd)
    record = Recorder(records, _refuse)
    run = Run(record.id, f"return await undo({json.dumps(id)})", PYTHON)
    record.open(run, host, cwd)
    editor = _LocalEditor(run, cwd)
    plan = await plan_undo(undoable, undoable.cwd, editor.read)
    try:
        await editor.apply(plan.changes)
        run.finish(Outcome("succeeded", True, plan.data))
        text = "\n".join([plan.text, *plan.notes])
    except ToolError as error:
        run.finish(failed(text := f"Undoing {id}: {error}"))
    record.add_outcome(run)
    record.close(run, text)
    if run.changes:
        records.announce_undo(id, run.id, text)
    return run, text


def _refuse(why: str) -> None:
    raise ToolError(f"The undo was stopped, because it could not be taken back. {why}")
