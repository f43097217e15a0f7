"""The seven standard tools for hosts that bring none. They take the arguments that Pi's take."""

import errno
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from pi_retype.tools import Arguments, CallOptions, ErrorKind, Result, Tool, ToolError
from pi_retype.tools.editing import with_edit_list
from pi_retype.tools.functions import Signature
from pi_retype.tools.local.files import edit, read, write
from pi_retype.tools.local.search import find, grep, ls
from pi_retype.tools.local.shell import bash
from pi_retype.tools.paths import Files

_FUNCTIONS: tuple[Callable[..., Awaitable[Result]], ...] = (read, bash, edit, write, grep, find, ls)
# Each takes the `Files` first, and `bash` also the call's options.
_TOOLS = {each.__name__: (Signature(each, skip=2 if each is bash else 1), each) for each in _FUNCTIONS}
_DECLARED = [
    replace(signature.tool, is_built_in=True, takes_prelude=name == "bash")
    for name, (signature, _) in _TOOLS.items()
]
_KINDS: dict[int | None, ErrorKind] = {errno.ENOENT: "missing", errno.EISDIR: "folder"}


class EmbeddedToolbox:
    def __init__(self, cwd: Path) -> None:
        self.files = Files(cwd.absolute(), is_local=True)

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        return _DECLARED

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        signature, function = _TOOLS[name]
        keywords = signature.check(with_edit_list(arguments) if name == "edit" else arguments)
        try:
            return await function(self.files, *([options] if function is bash else []), **keywords)
        except OSError as error:
            code = errno.errorcode.get(error.errno or 0, "Error")
            place = keywords.get("path") or error.filename or name
            kind = _KINDS.get(error.errno, "other")
            raise ToolError(f"{code}: {error.strerror}: {place}", kind=kind) from error
        except ValueError as error:  # a NUL or half a character, which no path or command can hold
            raise ToolError(f"Invalid argument for {name}: {error}") from error
