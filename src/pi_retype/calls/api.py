"""Answers the requests of a worker: the stage API, as the core sees it."""

import asyncio
from collections.abc import Mapping
from typing import Any

from pi_retype.calls import catalog
from pi_retype.calls.caller import Caller
from pi_retype.runs.call import Call, result_to_json
from pi_retype.runs.records import NoRecord, Records
from pi_retype.runs.run import Run
from pi_retype.toolboxes import Result, Tool, ToolError

_TEXT, _OPTIONAL_TEXT = (str,), (str, type(None))
# For each method: how it is written, and the types of its parameters.
_METHODS: dict[str, tuple[str, dict[str, tuple[type, ...]]]] = {
    "tool": ("tool(name, args)", {"name": _TEXT}),
    "describe": ("describeTools([name, …])", {"names": (list,)}),
    "search": ("searchTools(query)", {"query": _TEXT}),
    "recall": ('recall("id")', {"id": _TEXT}),
    "missing": ("", {"field": _TEXT, "fields": (list,)}),
    "src.find": (
        "src.find(regex, {path?, glob?, context?: number})",
        {
            "pattern": _TEXT,
            "path": (*_OPTIONAL_TEXT, list),
            "glob": _OPTIONAL_TEXT,
            "context": (int, type(None)),
            "ignoreCase": (bool, type(None)),
        },
    ),
    "src.show": ('src.show("a.py#name", "b.py:10-40", …)', {"places": (list,)}),
    "src.insert": (
        "src.insert(path, text, {after?, before?})",
        {"path": _TEXT, "text": _TEXT, "after": _OPTIONAL_TEXT, "before": _OPTIONAL_TEXT},
    ),
}
_PYTHON_USAGE = {
    "describe": "describe_tools([name, …])",
    "search": "search_tools(query)",
    "src.find": "src.find(regex, path?=, glob?=, context?=number)",
    "src.insert": "src.insert(path, text, after?=, before?=)",
}


class StageApi:
    def __init__(self, run: Run, caller: Caller, records: Records) -> None:
        self._run = run
        self._caller = caller
        self._records = records

    async def answer(self, method: str, params: Mapping[str, Any]) -> Any:
        """JSON data for the stage, or a `ToolError`."""
        if method == "tool" and isinstance(name := params.get("name"), str):
            return _tagged(*await self._caller.call(name, params.get("args")))
        self._check(method, params)
        match method:
            case "describe":
                named = await self._named(params["names"])
                return [_described(tool) for tool in named or await self._caller.tools("")]
            case "missing":
                return self._note_missing(params["field"][:40], params["fields"])
            case "search":
                return [*map(_described, catalog.search(params["query"], await self._caller.tools("")))]
            case "recall":
                try:
                    return await asyncio.to_thread(self._records.recall, params["id"])
                except NoRecord as error:
                    raise ToolError(str(error)) from None
        with self._caller.track(method, params) as call:
            call.result = result = await self._use_source(call, params)
        return _tagged(call, result)

    async def _named(self, names: list[str]) -> list[Tool]:
        """One wrong name does not cost the others' schemas."""
        tools, problems = [], []
        for name in names:
            try:
                tools.append(await self._caller.resolve(name))
            except ToolError as error:
                problems.append(str(error))
        if problems and not tools:
            raise ToolError("\n".join(problems))
        for problem in problems:
            self._run.note(problem)
        return tools

    def _note_missing(self, field: str, fields: list[str]) -> None:
        """The stage read a field that results do not have."""
        fix = ".text has both streams" if field == "stderr" else f"it has .{', .'.join(fields)}"
        self._run.note(f"A result has no .{field}: {fix}")

    async def _use_source(self, call: Call, params: Mapping[str, Any]) -> Result:
        from pi_retype import source  # not at the top: a host's start-up would wait for it

        inner, get = self._caller.call_inner, params.get
        if call.name == "src.insert":
            path, text = params["path"], params["text"]
            async with self._caller.files.lock(path):
                return await source.insert(inner, path, text, after=get("after"), before=get("before"))
        if call.name == "src.show":
            listing = await source.show(inner, params["places"])
        else:
            listing = await source.find(
                inner,
                params["pattern"],
                path=get("path"),
                glob=get("glob"),
                context=get("context") or 0,
                ignore_case=bool(get("ignoreCase")),
            )
        call.render = listing.render
        return Result(listing.text, listing.data, truncated=listing.truncated)

    def _check(self, method: str, params: Mapping[str, Any]) -> None:
        if method not in _METHODS:
            raise ToolError(f"The stage API has no {method}.")
        usage, types = _METHODS[method]
        usage = _PYTHON_USAGE.get(method, usage) if self._run.language == "python" else usage
        for name, accepted in types.items():
            value = params.get(name)
            holds_others = isinstance(value, list) and not all(isinstance(item, str) for item in value)
            if not isinstance(value, accepted) or (list in accepted and holds_others):
                raise ToolError(f"{name} is missing or of the wrong type. Use {usage}")
        if unknown := ", ".join(name for name in params if name not in types):
            if method == "src.insert":  # a misspelt place must not mean "at the end"
                raise ToolError(f"src.insert does not take {unknown}. Use {usage}")
            self._run.note(f"{method} ignored {unknown}. It is {usage}")


def _tagged(call: Call, result: Result) -> dict[str, Any]:
    return {"$call": call.index, **result_to_json(result)}


def _described(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
