"""Python functions as tools: the docstring is the description, and the type hints are the schema."""

import asyncio
import inspect
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, get_args

import pydantic
import pydantic_core
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from pi_retype.tools import Arguments, CallOptions, Image, Result, Tool, ToolError


class _UntitledSchema(GenerateJsonSchema):
    """Leaves out the fields' titles, which repeat their names."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _ParameterSchema(_UntitledSchema):
    """Shows `name: T | None = None` as an optional `T`."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default", ...) is not None:
            return super().default_schema(schema)
        inner = schema["schema"]
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)


class Signature:
    """A function's declaration as a tool, and the check of a call's arguments against it."""

    def __init__(self, function: Callable[..., Any], *, skip: int = 0) -> None:
        """The first `skip` parameters are for the caller to fill, and the model does not see them."""
        name = getattr(function, "__name__", "")
        if not name.isidentifier():
            raise TypeError(f"A tool takes its name from its function. Define {function!r} with `def`.")
        declared = inspect.signature(function, eval_str=True)
        self._parameters = list(declared.parameters.values())[skip:]
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(self._parameters):
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{name}() cannot be a tool: `{parameter}` cannot be passed by its name.")
            hint = Any if parameter.annotation is parameter.empty else parameter.annotation
            default = ... if parameter.default is parameter.empty else parameter.default
            # Aliases let a parameter have a name that pydantic keeps for itself, such as `json` or `_id`.
            fields[f"field_{index}"] = (hint, pydantic.Field(default, alias=parameter.name))
        try:
            self._model = pydantic.create_model(name, **fields)
            schema = self._model.model_json_schema(schema_generator=_ParameterSchema)
        except pydantic.PydanticUserError as error:
            raise TypeError(f"{name}() cannot be a tool: JSON cannot carry one of its parameters.") from error
        del schema["title"]
        self.tool = Tool(
            name, inspect.getdoc(function) or "", schema, _output_schema(declared.return_annotation)
        )

    def check(self, arguments: Arguments) -> dict[str, Any]:
        """The function's keyword arguments, converted to their types. Unknown ones are dropped."""
        try:
            checked = self._model.model_validate(arguments)
        except pydantic.ValidationError as error:
            errors = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise ToolError(errors, kind="arguments") from None
        return {
            parameter.name: value for parameter, (_, value) in zip(self._parameters, checked, strict=True)
        }


def _output_schema(hint: Any) -> JsonSchemaValue | None:
    """The schema of the `data` that a function with this return annotation gives, if it can be known."""
    if any(member in (inspect.Signature.empty, Result, Image) for member in get_args(hint) or [hint]):
        return None
    try:
        adapter = pydantic.TypeAdapter(hint)
        return adapter.json_schema(mode="serialization", schema_generator=_UntitledSchema) or None
    except pydantic.PydanticUserError:
        return None


class FunctionToolbox:
    """Plain functions run in a thread, so that a slow one holds up no other call."""

    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        self._functions: dict[str, tuple[Signature, Callable[..., Any]]] = {}
        for function in functions:
            signature = Signature(function)
            if signature.tool.name in self._functions:
                raise ValueError(f"Two tools are named {signature.tool.name}. Rename one of the functions.")
            self._functions[signature.tool.name] = (signature, function)

    async def tools(self, wait_for: str | None = None) -> Sequence[Tool]:
        return [signature.tool for signature, _ in self._functions.values()]

    async def call(self, name: str, arguments: Arguments, options: CallOptions) -> Result:
        signature, function = self._functions[name]
        keywords = signature.check(arguments)
        try:
            if inspect.iscoroutinefunction(function):
                value = function(**keywords)
            else:
                value = await asyncio.to_thread(function, **keywords)
            # A plain decorator around an async function returns an awaitable too.
            return _as_result(await value if inspect.isawaitable(value) else value)
        except ToolError:
            raise
        except Exception as error:
            raise ToolError(f"{type(error).__name__}: {error}") from error


def _as_result(value: Any) -> Result:
    if isinstance(value, Result):
        return value
    if isinstance(value, Image):
        return Result("", images=(value,))
    if value is None:
        return Result("")
    if isinstance(value, str):
        return Result(value, value)
    text = pydantic_core.to_json(value, inf_nan_mode="strings", fallback=str).decode()
    return Result(text, json.loads(text))
