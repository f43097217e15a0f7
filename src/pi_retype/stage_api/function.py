"""A stage function: how it is written, and how a stage's arguments reach its handler."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pi_retype.languages import Language, snake_case
from pi_retype.runs.call import tagged
from pi_retype.stage_api.context import Context
from pi_retype.tools import ToolError
from pi_retype.worker.regex import Regex

_OTHER_NAMES = {"regex": "pattern"}
_OPTION_HOLDERS = ("options", "place")  # in Python, a dict of options may itself be passed by name


@dataclass(frozen=True)
class ArgumentType:
    shape: str
    """The type as a signature shows it. It is empty for a string."""
    accepts: Callable[[Any], bool]


def _is_regex(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("$regex"), str)


TEXT = ArgumentType("", lambda value: isinstance(value, str))
TEXTS = ArgumentType("", lambda value: all(map(TEXT.accepts, value if isinstance(value, list) else [value])))
PATTERN = ArgumentType("", lambda value: TEXT.accepts(value) or _is_regex(value))
NUMBER = ArgumentType("number", lambda value: isinstance(value, int | float))
OBJECT = ArgumentType("{…}", lambda value: isinstance(value, dict))
LIST = ArgumentType("[…]", lambda value: isinstance(value, list))
FLAG = ArgumentType("boolean", lambda value: isinstance(value, bool))


@dataclass(frozen=True)
class StageFunction:
    name: str
    handler: Callable[..., Awaitable[Any]]
    """Gets the `Context`, and the arguments by name in snake case."""
    parameters: Mapping[str, ArgumentType]
    """The positional parameters. `name?` may be left out, and `...name` takes the rest as one flat list."""
    options: Mapping[str, ArgumentType] = field(default_factory=dict)
    read_only: bool = False
    """A read-only function ignores an unknown option. Others refuse it, since a typo could do damage."""
    is_call: bool = True
    """Whether a use is recorded and shown as a call. If so the handler gives a `Result`, else JSON data."""
    passes_on: bool = False
    """Whether unchecked arguments go to the handler, which passes them on to a tool that checks them."""

    def usage(self, language: Language) -> str:
        options = [(f"{language.spell(name)}?", kind.shape) for name, kind in self.options.items()]
        positional = (name.replace("...", "*") if language.has_keywords else name for name in self.parameters)
        return language.signature(language.spell(self.name), positional, options)

    async def answer(self, context: Context, values: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        arguments = self._checked(context, self._by_name(values, keywords))
        for_handler = {
            snake_case(name) if name in self.options else name: (
                Regex(value["$regex"], str(value.get("flags", ""))) if _is_regex(value) else value
            )
            for name, value in arguments.items()
        }
        if not self.is_call:
            return await self.handler(context, **for_handler)
        recorded = {name: value["$regex"] if _is_regex(value) else value for name, value in arguments.items()}
        with context.caller.track(self.name, recorded, read_only=self.read_only) as call:
            call.result = result = await self.handler(context, **for_handler)
        return tagged(call, result)

    def _by_name(self, values: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """An object holds named arguments, wherever it stands. Other values fill the parameters in order."""
        named = {**keywords}
        open_names = [*self.parameters, *self.options]
        for value in values:
            if isinstance(value, dict) and not _is_regex(value):
                named |= value
            elif open_names and open_names[0].startswith("..."):
                named.setdefault(open_names[0], []).extend(value if isinstance(value, list) else [value])
            elif open_names:
                named[open_names.pop(0)] = value
            else:
                named["an extra argument"] = value
        for holder in _OPTION_HOLDERS:
            if isinstance(named.get(holder), dict):
                named |= named.pop(holder)
        known = {snake_case(name): name for name in self.options} | _OTHER_NAMES
        return {
            known.get(name, name.strip(".?")): value for name, value in named.items() if value is not None
        }

    def _checked(self, context: Context, given: dict[str, Any]) -> dict[str, Any]:
        checked = {}
        for written, kind in {**self.parameters, **self.options}.items():
            name = written.strip(".?")
            value = given.pop(name, [] if written.startswith("...") else None)
            if value is None and (written.endswith("?") or name in self.options):
                continue
            if not kind.accepts(value) and not (self.passes_on and name in self.options):
                usage = self.usage(context.run.language)
                raise ToolError(f"{name} is missing or of the wrong type. Use {usage}")
            checked[name] = [value] if written.startswith("...") and isinstance(value, str) else value
        if self.passes_on or not given:
            return checked | given
        unknown, usage = ", ".join(given), self.usage(context.run.language)
        if not self.read_only:
            raise ToolError(f"{self.name} does not take {unknown}. Use {usage}")
        context.run.note(f"{self.name} ignored {unknown}. It is {usage}")
        return checked
