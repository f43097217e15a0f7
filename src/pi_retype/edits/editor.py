"""Reads and changes files through the toolbox, and enters each change in the run's ledger."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from pi_retype.edits.anchors import anchored, is_alike, our_part
from pi_retype.limits import SNAPSHOT_FILE_BYTES
from pi_retype.reply.effects import name_files
from pi_retype.runs.change import BYTES, Change
from pi_retype.runs.run import Run
from pi_retype.source.file import CallTool
from pi_retype.tools import Result, ToolError
from pi_retype.tools.editing import CutRead, has_even_line_ends, is_utf8
from pi_retype.tools.paths import Files
from pi_retype.tools.standard import shell_path

_LINE_BYTES = 50 * 1024  # the longest line that Pi's `read` returns


@dataclass(frozen=True)
class Content:
    text: str | None
    """The file's text, or None if the file does not exist."""
    exact: bool = True
    error: str = ""
    """Why the file could not be read at all."""


class Editor:
    def __init__(self, run: Run, call: CallTool, files: Files, *, can_edit: bool) -> None:
        self._run = run
        self._call = call
        self._files = files
        self._can_edit = can_edit

    async def read(self, path: str) -> Content:
        """Reads through the toolbox, because `recall` gives the diff, and hooks must have seen its text."""
        if self._files.spelling(path) != path:  # the tool would read another file, whose name looks the same
            return Content(None)
        try:
            result = await self._call("read", {"path": path})
        except ToolError as error:
            return Content(None) if error.kind == "missing" else Content("", False, str(error))
        if isinstance(result, CutRead):
            return Content(result.uncut)
        return Content("" if result.images else result.text, result.exact)

    async def are_as_planned(self, changes: Sequence[Change]) -> bool:
        found = await asyncio.gather(*(self.read(change.path) for change in changes))
        return found == [Content(change.before) for change in changes]

    async def apply(self, changes: Sequence[Change]) -> None:
        """Stops at the first failure. Rolling back unasked would open a permission dialog for each file."""
        for count, change in enumerate(changes):
            try:
                await self.account(change, lambda: self._write(change))  # noqa: B023
            except ToolError as error:
                if len(changes) == 1:
                    raise
                done = name_files([each.path for each in changes[:count]], most=10)
                stands = f'Changed: {done}. undo("{self._run.id}") takes that back.' if count else ""
                where = f"{change.path}, file {count + 1} of {len(changes)}"
                raise ToolError(f"Stopped at {where}: {error}\n{stands}".strip(), kind=error.kind) from None

    async def account(
        self, planned: Change, write: Callable[[], Awaitable[Result]], *, is_foreseen: bool = True
    ) -> Result:
        """Does a write, and records what the file holds afterwards, which a hook may have changed too.

        Tools get the path as the stage gave it, so that hooks can judge it. The ledger has one name per file.
        """
        ledger, path = self._run.changes, planned.path
        planned = self._with_copy(replace(planned, path=self._files.name_of(path)))
        read = self._read_disk if planned.private and self._files.is_local else self.read
        ledger.enter("begun", planned)
        try:
            result = await write()
        except ToolError as error:
            if error.kind != "stopped":
                found = await read(path) if planned.exact else None
                has_written = found and found.exact and _is_partly_written(planned, found.text)
                if found and has_written:
                    ledger.enter("done", replace(planned, after=found.text))
                else:
                    ledger.enter("dropped", planned)
            raise
        found = await read(path)
        if found.error:
            done = replace(planned, exact=False)
        elif not (found.exact and planned.exact and is_foreseen) or is_alike(found.text, planned.after):
            done = replace(planned, after=found.text, exact=found.exact and planned.exact)
        else:
            done = our_part(planned, found.text)
            self._run.note(f"{path} was also changed by the user or a hook. Look before you edit it.")
        ledger.enter("dropped" if done.exact and done.before == done.after else "done", done)
        return result

    def _with_copy(self, planned: Change) -> Change:
        """Keeps the bytes of a file that is not UTF-8 or is too large for `read`, as a snapshot would."""
        data = self._files.content(planned.path) if self._files.is_local and not planned.exact else None
        if data is None or len(data) > SNAPSHOT_FILE_BYTES:
            return planned
        is_too_large = len(data) > _LINE_BYTES and not planned.before
        if is_utf8(data) and not is_too_large:  # what a hook hides stays out of the record
            return planned
        return replace(planned, before=data.decode(errors=BYTES), exact=True, private=True)

    async def _read_disk(self, path: str) -> Content:
        """Reads without the hooks. Only for a `private` change, whose texts the model never gets."""
        data = self._files.content(path)
        return await self.read(path) if data is None else Content(data.decode(errors=BYTES))

    async def _write(self, change: Change) -> Result:
        path = change.path
        if change.after is None:
            result = await self._call("bash", {"command": _removal(path, change.before or "")})
            if result.exit_code:
                is_same = await self.are_as_planned([change])
                raise ToolError(result.text.strip()) if is_same else changed_meanwhile(path)
            return result
        is_edit_exact = self._files.edit_keeps_line_ends or has_even_line_ends(change.before or "")
        if not (pieces := anchored(change) if self._can_edit and is_edit_exact else []):
            if not await self._is_still(change):
                raise changed_meanwhile(path)
            return await self._call("write", {"path": path, "content": change.after})
        try:
            edits = [{"oldText": piece.old, "newText": piece.new} for piece in pieces]
            return await self._call("edit", {"path": path, "edits": edits})
        except ToolError as error:
            if error.kind == "mismatch":
                raise changed_meanwhile(path) from None
            raise

    async def _is_still(self, change: Change) -> bool:
        """Whether the file still has the text that the change starts from. A local file needs no call."""
        if not self._files.is_local:
            return await self.are_as_planned([change])
        expected = None if change.before is None else change.before.encode(errors="replace")
        return self._files.content(change.path) == expected


def changed_meanwhile(path: str) -> ToolError:
    return ToolError(f"Someone changed {path} meanwhile, so it was left as they saved it.")


def _removal(path: str, text: str) -> str:
    """A command that deletes a file, since Pi has no such tool. It fails unless the file holds `text`.

    The command starts with `rm`, so that a rule against `rm` matches it.
    """
    content, word = text.encode(errors="replace"), shell_path(path)
    size = len(content).to_bytes((len(content).bit_length() + 7) // 8, "little")
    # `cksum` is zlib's CRC with the bits in the other order, and with the length appended.
    mirrored = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
    checksum = int(f"{zlib.crc32((content + size).translate(mirrored), 0xFFFFFFFF):032b}"[::-1], 2)
    return f'rm $([ "$(cksum <{word})" = "{checksum} {len(content)}" ] || echo --changed) {word}'


def _is_partly_written(planned: Change, found: str | None) -> bool:
    """Whether a failed write changed the file: a hook can fail after it, and a disk can fill halfway."""
    if found == planned.before:
        return False
    return is_alike(found, planned.after) or (found is not None and (planned.after or "").startswith(found))
