import json
import random

import pytest
import yaml

from pi_retype.source.outline import outline


def listed(path, text):
    return ", ".join(f"{d.label} {d.span}{'' if d.certain else '?'}" for d in outline(path, text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n "scripts": {\n  "test": "a, {"\n },\n "a.b c": 1\n}', "scripts 2-4, scripts.test 3, a.b c 5"),
        ('{\r\n // why\r\n "a": 1, // so\r\n /* b\r\n */\r\n "b": "//",\r\n}', "a 2-3, b 4-6"),
        ('{\n "a": {"b": 1},\n "c": 1, "d": [1, 2]\n}', "a 2, a.b 2?, c 3?, d 3?"),
        ('[\n {\n  "\\u00e9": 1\n },\n 2\n]', "0 2-4, 0.é 3, 1 5"),
        ('{\n "a": [\n  1\n ]}', "a 2-4?, a.0 3"),
        ('{\n "a": 1\n "b": 2\n}', "a 2?, b 3?"),
        ('{\n "a": {\n  "b": 2\n', "b 3?"),
    ],
)
def test_keys_of_json(text, expected):
    assert listed("a.json", text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "on: push\n\n# why\njobs:\n  a b.c:\n    x: 1\n  # end\n",
            "on 1, jobs 3-6, jobs.a b.c 5-6, jobs.a b.c.x 6",
        ),
        ("s:\n- name: T\n  run: x\n- b\nz:", "s 1-4, s.0 2-3, s.0.name 2?, s.0.run 3, s.1 4, z 5"),
        ("a: |\n  no: 1\n\n  # text\n# why\nb: >+\n  x\n\nc: 1", "a 1-4, b 5-8, c 9"),
        ("a: \"x\n no: 1\"\n'b: c': x\n  - y\nhttp://d: it's # no: 1", "a 1-2, b: c 3-4, http://d 5"),
        ("a: {b: 1, c: [x]}\nd: [\n  'x]', # ]\n  y z\n]", "a 1, a.b 1?, a.c 1?, d 2-5, d.0 3, d.1 4"),
        ("%YAML 1.2\n---\na: &x\n  b: !t 1\n...\n", "a 3-4, a.b 4"),
        ("a: 1\r\n---\r\na: 2\r\nb: 3\r\n---\r\n", "0 1, 0.a 1, 1 3-4, 1.a 3, 1.b 4"),
        ("# yaml-language-server: $schema=x\na: ${{ b }}", "a 2"),
        ("a:\n  b: 1\n{{- if .x }}\n  c: 2\n{{- end }}", "a 1-5?, a.b 2?, a.c 4?"),
        ("a:\n    b: 1\n  c: 2", "b 2?"),
    ],
)
def test_keys_of_yaml(text, expected):
    assert listed("a.yml", text) == expected


WORDS = [
    "a",
    "b.c",
    "d e",
    "x: y",
    "- z",
    "# no",
    "it's",
    '"',
    "{[",
    "é",
    "k: 1\n\n# l\n",
    "long words " * 12,
]


def any_value(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice([*WORDS, 1, None, ""])
    if rng.random() < 0.4:
        return [any_value(rng, depth - 1) for _ in range(rng.randint(2, 3))]
    return {key: any_value(rng, depth - 1) for key in rng.sample(WORDS[:10], rng.randint(2, 3))}


@pytest.mark.parametrize("suffix", ["json", "yaml"])
@pytest.mark.parametrize("seed", range(40))
def test_taking_out_the_lines_of_a_certain_key_removes_that_key_alone(seed, suffix):
    rng = random.Random(seed)
    data = {"first": any_value(rng, 2), "second": any_value(rng, 2)}
    texts = [
        json.dumps(data, indent=2),
        yaml.safe_dump(data, default_flow_style=rng.choice([False, None]), indent=rng.choice([2, 4])),
        yaml.safe_dump(data, default_style=rng.choice("|>'\""), width=30),
    ]
    text = texts[0] if suffix == "json" else rng.choice(texts)
    lines = text.split("\n")
    keys = [d for d in outline(f"a.{suffix}", text) if d.certain]
    is_flow_on_few_lines = text.startswith("{") and not text.startswith("{\n")
    assert keys or is_flow_on_few_lines
    for key in keys:
        holder = expected = json.loads(json.dumps(data))
        for name in key.owners:
            holder = holder[int(name) if isinstance(holder, list) else name]
        del holder[int(key.name) if isinstance(holder, list) else key.name]
        assert yaml.safe_load("\n".join(lines[: key.start - 1] + lines[key.end :])) == expected, key
