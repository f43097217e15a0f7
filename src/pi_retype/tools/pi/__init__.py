"""Pi's tools. Every call goes through Pi, so that its validation, hooks and overrides apply."""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pi_retype.tools import Arguments, CallOptions, OnOutput, Result, Tool, ToolError
from pi_retype.tools.paths import Files
from pi_retype.tools.pi.answer import Answer, Execute, split_notes
from pi_retype.tools.pi.output import command_result, other_result
from pi_retype.tools.pi.reading import read
from pi_retype.tools.pi.searching import grep_result, listing_result

Ask = Callable[[str, Mapping[str, Any], OnOutput | None], Awaitable[Any]]
"""Sends the extension a request."""


class PiToolbox:
    def __init__(self, ask: Ask, cwd: Path) -> None:
        self._ask = ask
        self.files = Files(cwd)
        self._tools: list[Tool] = []

    def update(self, tools: Sequence[Mapping[str, Any]]) -> None:
        """Takes the extension's list of the tools that can be called now."""
        self._tools = [*map(Tool.from_json, tools)]
        for tool in tools:
            if tool["name"] == "read":
                self.files.is_local = tool["builtIn"]
            self.files.pi_version = tuple(map(int, re.findall(r"\d+", tool["piVersion"])))

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        if wait_for is not None:
            self.update(await self._ask("tools", {"waitFor": wait_for}, None))
        return self._tools

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        notes: dict[str, None] = {}

        async def execute(tool: str, arguments: Arguments) -> Answer:
            # Only the call itself reports progress, and not those that fetch the rest of its result.
            report = options.on_output if tool == name else None
            request = {
                "name": tool,
                "args": arguments,
                "run": options.run_id,
                "prelude": options.prelude if tool == "bash" else "",
            }
            if tool == "write" and self.files.is_local:
                request["replaces"] = self.files.locate(str(arguments.get("path")))
            answer = Answer.from_json(await self._ask("tool", request, report))
            notes.update(dict.fromkeys(answer.notes))
            if tool in ("edit", "write") and answer.is_rewritten and not answer.is_error:
                notes[answer.text] = None  # stages rarely return this result, and it now holds a hook's words
            return answer

        try:
            result = await self._result(execute, name, arguments)
        except ToolError as error:
            error.notes = tuple(notes)
            raise
        return replace(result, notes=tuple(notes)) if notes else result

    async def check_output(self, arguments: Arguments, output: str, is_running: bool) -> Result:
        request = {"args": arguments, "text": output, "isRunning": is_running}
        answer = await self._ask("check", request, None)
        text, notes = split_notes(answer["beforeHooks"], answer["texts"])
        return Result(text, notes=notes)

    async def _result(self, execute: Execute, name: str, arguments: Arguments) -> Result:
        if name == "read":
            return await read(execute, arguments, self.files)
        if name == "grep":
            return await grep_result(execute, arguments, self.files)
        if name in ("find", "ls"):
            return await listing_result(execute, name, arguments, self.files)
        answer = await execute(name, arguments)
        if name == "bash":
            return command_result(answer)
        if name in ("edit", "write"):
            return Result(answer.unless_error().text, answer.structured)
        return other_result(answer)
