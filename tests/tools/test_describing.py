from typing import Literal

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_retype.languages import PYTHON, TYPESCRIPT
from pi_retype.tools import Tool
from pi_retype.tools.describing import describe_in_full
from pi_retype.tools.functions import Signature
from pi_retype.tools.notation import SHAPE_CHARS, Notation, signature
from pi_retype.tools.shapes import infer_schema


class Link(pydantic.BaseModel):
    url: str
    seen: bool | None


class Ticket(pydantic.BaseModel):
    links: list[Link]
    children: list["Ticket"]
    votes: dict[str, int]


def file(title: str, link: Link, kind: Literal["bug", "idea"] = "bug") -> Ticket: ...


def test_nested_and_recursive_models_show_their_fields_in_the_stage_s_language():
    tool = Signature(file).tool
    assert Notation(TYPESCRIPT).typed_call(tool) == (
        'tools.file({title, link: {url, seen: boolean|null}, kind?: "bug"|"idea"}) → data: '
        "{links: [{url, seen: boolean|null}], children: [recursive], votes: {[key]: integer}}"
    )
    assert signature(tool, PYTHON) == 'tools.file(title=, link={url, seen: bool|None}, kind?="bug"|"idea")'


def test_names_that_python_cannot_write_as_keywords_go_in_a_dict():
    schema = {"properties": {"from": {"type": "string"}, "x-id": {"const": True}}, "required": ["from"]}
    assert signature(Tool("a-b", "", schema), PYTHON) == 'tools["a-b"]({from, "x-id"?: True})'


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({}, ""),
        ({"properties": []}, ""),
        ({"properties": {"a": True}, "required": 1}, "{a?: any}"),
        ({"properties": {"a": {"$ref": "#/gone"}, "b": {"$ref": "#/properties/b"}}}, "{a?: any, b?: any}"),
        (
            {"allOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"b": {}}}]},
            "{a: any, b?: any}",
        ),
        ({"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}, "{a?: any}|{b?: any}"),
    ],
)
def test_an_odd_schema_still_has_a_signature(schema, arguments):
    assert signature(Tool("t", "", schema), TYPESCRIPT) == f"tools.t({arguments})"


def test_references_that_multiply_are_written_only_as_deep_as_there_is_room():
    levels = {
        f"L{n}": {"properties": {f"f{k}": {"$ref": f"#/$defs/L{n + 1}"} for k in range(30)}} for n in range(9)
    }
    shape = Notation(TYPESCRIPT).shape({"$ref": "#/$defs/L0", "$defs": levels})
    assert shape.startswith("{f0?: {…}, ")
    assert len(shape) <= SHAPE_CHARS


KEYS = "type properties required items anyOf allOf enum const $ref additionalProperties description default a"
ANY_JSON = st.recursive(
    st.sampled_from([None, True, 1, "object", "array", "a", "#", "#/properties/a", "#/anyOf/0"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


@given(ANY_JSON)
def test_no_schema_breaks_a_description(schema):
    tool = Tool("t", "", {"properties": {"a": schema}}, schema if isinstance(schema, dict) else None)
    assert "tools.t(" in describe_in_full([tool], PYTHON, 10_000)


@pytest.mark.parametrize(
    ("values", "shape"),
    [
        (
            [{"rows": [{"id": "a", "n": 1}, {"id": "b", "n": None, "tags": []}]}],
            "{rows: [{id, n: number|null, tags?: []}]}",
        ),
        ([{"next": "a"}, {"next": None}], "{next: string|null}"),
        ([{f"user {n}": {"age": n} for n in range(5000)}], "{[key]: {age: number}}"),
        ([[[1, 2], [3.5]], {}], "object|[[number]]"),
    ],
)
def test_the_shape_of_values_merges_what_they_have(values, shape):
    assert Notation(TYPESCRIPT).shape(infer_schema(values)) == shape
