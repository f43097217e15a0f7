"""Lists the public interface, one fact a line. A release saves the list, and later ones may only add to it.

PYTHONPATH=src python tests/released/interface.py > tests/released/VERSION/interface.txt
"""

import asyncio
import dataclasses
import inspect
import json
from pathlib import Path

import typer

import pi_retype
from pi_retype.hosts.cli import command_line


def of_signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield f"{name} requires {[each.name for each in parameters if each.default is each.empty]}"
    yield f"{name} is {'async' if inspect.iscoroutinefunction(function) else 'plain'}"
    for position, each in enumerate(parameters):
        yield f"{name} takes {each.name}" + f"={each.default!r}" * (each.default is not each.empty)
        if each.kind == each.POSITIONAL_OR_KEYWORD:
            yield f"{name} takes {each.name} at {position}"


def of_library():
    for name in pi_retype.__all__:
        public = getattr(pi_retype, name)
        if issubclass(public, Exception):
            yield f"{name} is an exception"
            continue
        yield from of_signature(name, public)
        if dataclasses.is_dataclass(public):
            yield from (f"{name} has {field.name}" for field in dataclasses.fields(public))
        for method, function in inspect.getmembers(public, inspect.isfunction):
            if not method.startswith("_") or method in ("__aenter__", "__aexit__"):
                yield from of_signature(f"{name}.{method}", function)


def of_command(name, command):
    yield f"{name} requires {[each.name for each in command.params if each.required]}"
    for each in command.params:
        for flag in each.opts:
            yield f"{name} {flag}" + " VALUE" * (not getattr(each, "is_flag", True))
    for word, inner in getattr(command, "commands", {}).items():
        yield from of_command(f"{name} {word}", inner)


def of_schema(name, schema):
    yield f"{name} requires {schema.get('required', [])}"
    for key, inner in schema["properties"].items():
        yield f"{name} takes {key}"
        yield from (f"{name} takes {key}={choice}" for choice in inner.get("enum", ()))


async def describe_interface():
    facts = [*of_library(), *of_command("pi-retype", typer.main.get_command(command_line()))]
    schema = Path(pi_retype.__file__).parents[2] / "retype.schema.json"
    facts += of_schema("retype.json", json.loads(schema.read_text()))
    async with pi_retype.Retype() as retype:
        for tool in await retype.declarations("anthropic"):
            facts += of_schema(f"tool {tool['name']}", tool["input_schema"])
        for api in ("openai-chat", "openai-responses"):
            facts += [f"{api} declares {key}" for key in (await retype.declarations(api))[0]]
    return facts


if __name__ == "__main__":
    print("\n".join(asyncio.run(describe_interface())))
