import asyncio
import threading
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import pytest

from pi_retype.tools import CallOptions, Image, Result, ToolError
from pi_retype.tools.combined import CombinedToolbox
from pi_retype.tools.functions import FunctionToolbox
from pi_retype.tools.local import EmbeddedToolbox


@dataclass
class Forecast:
    day: date
    degrees: float


def forecast(day: "date", unit: Literal["C", "F"] = "C", json: bool | None = None) -> Forecast:
    """The weather on a day."""
    return Forecast(day.replace(year=2030), 20 if unit == "C" else 68)


def call(function, **arguments):
    return FunctionToolbox([function]).call(function.__name__, arguments, CallOptions())


async def test_the_declaration_comes_from_the_hints_and_the_docstring():
    properties = {
        "day": {"type": "string", "format": "date"},
        "unit": {"type": "string", "enum": ["C", "F"], "default": "C"},
        "json": {"type": "boolean"},
    }
    schema = {"type": "object", "properties": properties, "required": ["day"]}
    [tool] = await FunctionToolbox([forecast]).tools()
    assert (tool.name, tool.description, tool.parameters) == ("forecast", "The weather on a day.", schema)
    assert tool.output_schema["properties"] == {"day": properties["day"], "degrees": {"type": "number"}}


@pytest.mark.parametrize("hint", [Any, Result, Image, Image | str, threading.Event])
async def test_a_return_type_that_does_not_describe_the_data_declares_nothing(hint):
    def odd() -> hint: ...

    [tool] = await FunctionToolbox([odd]).tools()
    assert tool.output_schema is None


async def test_arguments_arrive_typed_and_the_result_leaves_as_json():
    result = await call(forecast, day="2025-01-02", unknown=1)
    assert result == Result('{"day":"2030-01-02","degrees":20}', {"day": "2030-01-02", "degrees": 20})


async def test_a_wrong_argument_is_named():
    with pytest.raises(ToolError, match=r"unit: Input should be 'C' or 'F'") as raised:
        await call(forecast, day="2025-01-02", unit="K")
    assert raised.value.kind == "arguments"


async def test_an_exception_becomes_a_tool_error():
    async def divide(by):
        return 1 / by

    with pytest.raises(ToolError, match="ZeroDivisionError: division by zero"):
        await call(divide, by=0)


async def test_plain_functions_run_side_by_side():
    both = threading.Barrier(2, timeout=30)

    def meet() -> int:
        return both.wait()

    assert {result.data for result in await asyncio.gather(call(meet), call(meet))} == {0, 1}


def spread(*values: int): ...


def locked(lock: threading.Event): ...


@pytest.mark.parametrize(
    ("functions", "message"),
    [([lambda: 1], "with `def`"), ([spread], r"\*values"), ([locked], "JSON"), ([forecast] * 2, "Two tools")],
)
def test_a_function_that_cannot_be_a_tool_is_refused_at_once(functions, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FunctionToolbox(functions)


async def test_in_a_combination_the_earlier_tool_of_a_name_is_used(project):
    def read(path: str) -> str:
        return f"my {path}"

    both = CombinedToolbox(FunctionToolbox([read]), EmbeddedToolbox(project))
    assert [tool.name for tool in await both.tools()].count("read") == 1
    assert (await both.call("read", {"path": "a"}, CallOptions())).text == "my a"
    assert (await both.call("ls", {}, CallOptions())).data == []
