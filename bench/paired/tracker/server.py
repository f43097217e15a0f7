"""The tracker's tools: list, get, create and update for each kind of record. Changes last for one run."""

from collections.abc import Callable, Iterable
from inspect import Parameter, Signature
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field, create_model
from pydantic.alias_generators import to_snake

from bench.paired.tracker import DESCRIPTION
from bench.paired.tracker.records import Record, Tables

PAGE_SIZE = 25
_CURSOR = Annotated[str | None, Field(description="The next_cursor of the page before.")]


def tracker_server(tables: Tables) -> MCPServer:
    server = MCPServer("tracker", instructions=DESCRIPTION, log_level="WARNING")
    for kind, table in tables.items():
        _add_tools(server, kind, table)
    return server


def _add_tools(server: MCPServer, kind: type[Record], table: dict[int, Record]) -> None:
    name = to_snake(kind.__name__)
    noun = name.replace("_", " ")
    fields: dict[str, Any] = {
        key: field.annotation for key, field in kind.model_fields.items() if key != "id"
    }
    items: Any = list[kind]  # type: ignore[valid-type]
    page = create_model(f"{kind.__name__}Page", items=(items, ...), next_cursor=(str | None, ...))

    def list_records(cursor: str | None, **wanted: Any) -> Any:
        if cursor and not (cursor.startswith("after-") and cursor[6:].isdecimal()):
            raise ToolError(f"{cursor!r} is not a cursor. Pass the next_cursor of the page before.")
        found = [
            record
            for record in table.values()
            if record.id > int(cursor[6:] if cursor else 0)
            and all(value in (None, getattr(record, key)) for key, value in wanted.items())
        ]
        next_cursor = f"after-{found[PAGE_SIZE - 1].id}" if len(found) > PAGE_SIZE else None
        return page(items=found[:PAGE_SIZE], next_cursor=next_cursor)

    def get(id: int) -> Record:
        if id not in table:
            raise ToolError(f"There is no {noun} {id}.")
        return table[id]

    def create(**values: Any) -> Record:
        id = max(table) + 1
        table[id] = kind(id=id, **values)
        return table[id]

    def update(id: int, **values: Any) -> Record:
        table[id] = get(id).model_copy(update={key: each for key, each in values.items() if each is not None})
        return table[id]

    def add(
        tool: str, summary: str, function: Callable[..., Any], takes: list[Parameter], gives: Any
    ) -> None:
        # The SDK builds both schemas from the function's signature.
        function.__signature__ = Signature(takes, return_annotation=gives)  # type: ignore[attr-defined]
        server.add_tool(function, name=tool, description=summary, structured_output=True)

    def optional(keys: Iterable[str]) -> list[Parameter]:
        return [_parameter(key, fields[key] | None, default=None) for key in keys]

    by_id, cursor = _parameter("id", int), _parameter("cursor", _CURSOR, default=None)
    listing = f"List {noun}s by rising id, {PAGE_SIZE} a page. next_cursor is null on the last page."
    add(f"list_{name}s", listing, list_records, [*optional(kind.filters), cursor], page)
    add(f"get_{name}", f"Get one {noun} by its id.", get, [by_id], kind)
    add(f"create_{name}", f"Create one {noun}.", create, [_parameter(*each) for each in fields.items()], kind)
    add(f"update_{name}", f"Change the given fields of one {noun}.", update, [by_id, *optional(fields)], kind)


def _parameter(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
