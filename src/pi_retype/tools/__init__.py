"""What a toolbox is: the tools that stages can call, and the one shape of their results."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

Arguments = Mapping[str, Any]
OnOutput = Callable[[str], None]

STANDARD_TOOLS = ("read", "bash", "edit", "write", "grep", "find", "ls")
READ_ONLY_TOOLS = ("read", "grep", "find", "ls")

ErrorKind = Literal[
    "arguments",  # the arguments do not fit the schema; the message lists the errors and nothing else
    "missing",  # no such path
    "folder",  # the path is a folder, and a file was wanted
    "too-large",  # a read of more, or of longer lines, than the toolbox can give
    "mismatch",  # an edit's old text is not in the file exactly once
    "pattern",  # a search's regular expression is not valid
    "stopped",  # the call timed out or was aborted, and may have done part of its work
    "other",
]


@dataclass(frozen=True)
class Tool:
    """A tool's declaration. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    output_schema: Mapping[str, Any] | None = None
    """The JSON Schema of a result's `data`, where the tool declares one."""
    guidelines: tuple[str, ...] = ()
    """An extension's rules for using the tool."""
    instructions: str = ""
    """What the tool's MCP server says about all of its tools."""
    is_built_in: bool = False
    """False for a tool of an extension or a program, which may work on another machine."""
    takes_prelude: bool = False
    """Whether this is a `bash` that runs `CallOptions.prelude` before the command."""

    @property
    def server(self) -> str:
        """The prefix of the tool's server, such as `mcp__github`. Empty if it is no MCP tool."""
        return "__".join(self.name.split("__")[:2]) if self.name.startswith("mcp__") else ""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        """Makes a tool from the form in which the extension lists Pi's tools."""
        return cls(
            fields["name"],
            fields["description"],
            fields["parameters"],
            fields.get("outputSchema"),
            tuple(fields.get("guidelines", ())),
            fields.get("instructions") or "",
            is_built_in=fields["builtIn"],
            takes_prelude=fields["name"] == "bash",
        )


@dataclass(frozen=True)
class CallOptions:
    """What Retype adds to a call. None of it is among the arguments, which a stage chooses."""

    run_id: str = ""
    """The stage's run. Pi runs a tool as part of the model's call that opened it."""
    on_output: OnOutput = lambda output: None
    """While it runs, the tool may pass the tail of its output so far to this."""
    prelude: str = ""
    """Shell code that `bash` runs before the command. Hooks judge the command without it."""


@dataclass(frozen=True)
class Image:
    """An image, with `data` in base64."""

    data: str
    mime_type: str

    def to_json(self) -> dict[str, str]:
        return {"type": "image", "data": self.data, "mimeType": self.mime_type}


@dataclass(frozen=True)
class Result:
    """What a call resolves to."""

    text: str
    data: Any = None
    """The structured result, as JSON data."""
    exit_code: int | None = None
    truncated: bool = False
    images: tuple[Image, ...] = ()
    exact: bool = True
    """False for a read that is not the file's bytes, and for other text that a hook may have rewritten."""
    notes: tuple[str, ...] = ()
    """What the host's hooks added, such as a linter's findings. It goes to the reply, not to the stage."""
    warnings: tuple[str, ...] = ()
    """Retype's own notes for the reply, such as the files that a search skipped."""
    render: Callable[..., str] | None = None
    """For results of `src`: renders the text again, without the source that the reply already shows."""


class Unchecked(str):
    """Output of a running tool that the host's hooks have yet to see. It is for the user's screen only."""


def cut_mark(what: str) -> str:
    """The mark for a missing part of a text. The write guard refuses to write a text that has one."""
    return f"[cut by Retype: {what}]"


def skipped_note(reason: str, paths: Collection[str]) -> tuple[str, ...]:
    """The warning that names what a search or a replacement left out, if it left out anything."""
    named = ", ".join(path[:200] for path in sorted(paths)[:10])
    more = f" and {len(paths) - 10} more" if len(paths) > 10 else ""
    return (f"Skipped, {reason}: {named}{more}",) if paths else ()


class ToolError(Exception):
    """A call failed. The stage can catch it, and the model reads its message."""

    def __init__(self, *args: object, kind: ErrorKind = "other") -> None:
        super().__init__(*args)
        self.kind: ErrorKind = kind
        self.notes: tuple[str, ...] = ()
        """What the host's hooks added to the failed call's result."""


class Toolbox(Protocol):
    """A source of tools."""

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        """The tools that are ready now.

        With `wait_for`, first waits for the servers, still connecting, that could hold a tool of that name.
        The empty string waits for all of them.
        """

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        """Calls a tool by its exact name, or raises `ToolError`. Cancelling the task stops the tool."""
