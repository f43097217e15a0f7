"""Our checker agrees with the jsonschema library on every schema that it accepts."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_retype.stage_api.json_schema import data_errors, schema_errors

names = st.sampled_from("ab")
scalars = st.sampled_from([None, True, False, 0, 1, 1.0, 1.5, 2, "", "a", "ab"])
data = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner))
types = st.sampled_from(["object", "array", "string", "number", "integer", "boolean", "null"])
BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
BOUNDS += ["minLength", "maxLength", "minItems", "maxItems"]


def schemas_over(inner):
    keywords = {
        "type": types | st.lists(types, min_size=1, max_size=2),
        "properties": st.dictionaries(names, inner),
        "required": st.lists(names, unique=True),
        "enum": st.lists(scalars, min_size=1, max_size=3),
        "const": scalars,
        "uniqueItems": st.booleans(),
        **dict.fromkeys(("items", "additionalProperties"), inner),
        **dict.fromkeys(("anyOf", "oneOf", "allOf"), st.lists(inner, min_size=1, max_size=2)),
        **dict.fromkeys(BOUNDS, st.integers(0, 2)),
    }
    pairs = st.one_of([st.tuples(st.just(name), values) for name, values in keywords.items()])
    return st.lists(pairs, min_size=1, max_size=2).map(dict)


@settings(max_examples=200)
@given(schemas_over(st.booleans() | schemas_over(st.booleans())), st.lists(data, min_size=5, max_size=5))
def test_it_agrees_with_the_library(schema, values):
    assert list(schema_errors(schema)) == []
    library = jsonschema.Draft202012Validator(schema)
    assert [not any(data_errors(value, schema)) for value in values] == list(map(library.is_valid, values))


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        ({"items": {"pattern": "a+"}}, "schema.items.pattern cannot be checked. "),
        ({"anyOf": [{"$ref": "#"}]}, "schema.anyOf.0.$ref cannot be checked. "),
        ({"label": "string"}, "schema.label cannot be checked. "),
        ({"properties": {"label": "string"}}, "schema.properties.label must be a schema"),
        ({"items": [{}]}, "schema.items must be a schema"),
        ({"type": "str"}, 'schema.type cannot be "str"'),
        ({"required": True}, "schema.required cannot be true"),
    ],
)
def test_a_schema_that_cannot_be_checked_is_refused(schema, fault):
    assert next(schema_errors(schema)).startswith(fault)
