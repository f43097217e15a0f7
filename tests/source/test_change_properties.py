"""Random files and changes, judged by Python's, JSON's and YAML's own parsers."""

import ast
import copy
import json
import random
import re

import pytest
import yaml

from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.tools import Result

SEEDS = range(50)
BODIES = [
    "return 1",
    'return f(\n~"""a\n\ndef no():\n  b""",\n)',
    "if x:\n~y = {\n~~1: 2,\n~}\n\nreturn '#'  # Why.",
    'x = """\n~kept\n\n\n"""',
]
LEADS = ["", "", "# About it.\n", "@wraps(\n~a,\n)\n", "# About it.\n@cache\n"]
SCALARS = [1, None, "a, b", "# no", "}", "a: b", "one\n\ntwo\n", "// no", [], {}]


def holding(text):
    async def call(name, arguments):
        return Result(text)

    return call


def as_saved(chance, text):
    """With any line endings, and with or without a BOM and a last newline."""
    endings = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = text.removesuffix("\n") if chance.random() < 0.3 else text
    return chance.choice(["", "\ufeff"]) + re.sub("\n", lambda _: chance.choice(endings), text)


def new_text(plan):
    """The planned text, once it is seen to be saved as the old one was."""
    ((old, new),) = [(change.before, change.after) for change in plan.changes]
    assert new.startswith("\ufeff") == old.startswith("\ufeff")
    if new.strip("\ufeff"):
        assert new.endswith("\n") == old.endswith("\n")
        assert set(re.findall(r"\r\n?|\n", new)) <= (set(re.findall(r"\r\n?|\n", old)) or {"\n"})
    return new.removeprefix("\ufeff")


def indent(code, unit):
    pieces = re.split(r'("""[^"]*""")', code)
    return unit + "".join(p if p.startswith('"""') else re.sub(r"\n(?!\n)", f"\n{unit}", p) for p in pieces)


def function(chance, name, unit):
    lead, body = (chance.choice(choices).replace("~", unit) for choices in (LEADS, BODIES))
    return f"{lead}def {name}():\n{indent(body, unit)}"


def module(chance, unit):
    blocks = []
    for number in range(chance.randint(1, 4)):
        methods = [function(chance, f"m{number}{n}", unit) for n in range(chance.randint(0, 3))]
        body = "\n\n".join(indent(method, unit) for method in methods)
        blocks.append(f"class K{number}:\n{body}" if methods else function(chance, f"f{number}", unit))
    return as_saved(chance, "\n\n\n".join(blocks) + "\n")


def definitions(tree):
    """Each definition by name, with the body that holds it."""
    holders = [tree, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
    return {node.name: (holder.body, node) for holder in holders for node in holder.body}


async def test_removing_definitions_leaves_the_rest_and_its_spacing():
    for chance in map(random.Random, SEEDS):
        old = module(chance, chance.choice(["    ", "\t"]))
        tree = ast.parse(old.removeprefix("\ufeff"))
        known = definitions(tree)
        names = chance.sample(sorted(known), chance.randint(1, len(known)))
        for body, node in map(known.get, names):
            body.remove(node)
            body += [ast.Pass()] * (not body and body is not tree.body)
        new = new_text(await plan_remove(holding(old), [f"a.py#{name}" for name in names]))
        assert ast.dump(ast.parse(new)) == ast.dump(tree)
        lines = re.sub(r'"""[^"]*"""', "0", new.replace("\r", ""))
        assert not re.search(r"\A\n|\n\n\Z|\n{4}|\n{3}\s|:\n\n|About it\.\n(?!\s*[@d])", lines)
        assert all(gap == "\n\n\n" for gap in re.findall(r"(\n+)class", lines))


@pytest.mark.parametrize("how", ["replace", "after", "before"])
async def test_a_new_definition_means_what_its_text_meant(how):
    for chance in map(random.Random, SEEDS):
        old = module(chance, chance.choice(["    ", "  ", "\t"]))
        text = function(chance, "new", chance.choice(["    ", "\t"]))
        tree = ast.parse(old.removeprefix("\ufeff"))
        name = chance.choice(sorted(definitions(tree)))
        body, node = definitions(tree)[name]
        at = body.index(node) + (how == "after")
        body[at : at + (how == "replace")] = ast.parse(text).body
        if how == "replace":
            plan = await plan_replace(holding(old), f"a.py#{name}", chance.choice([text, indent(text, "  ")]))
        else:
            plan = await plan_insert(holding(old), "a.py", text, **{how: f"#{name}"})
        assert ast.dump(ast.parse(new_text(plan))) == ast.dump(tree)


def value(chance, depth):
    if not depth or chance.random() < 0.3:
        return copy.copy(chance.choice(SCALARS))
    items = [value(chance, depth - 1) for _ in range(chance.randint(1, 3))]
    return items if chance.random() < 0.3 else {f"k{n}": item for n, item in enumerate(items)}


def members(holder, owners=()):
    """Each key and item as (its place, what holds it, its name). An item's first key shares its dash."""
    for index, name in enumerate(holder if isinstance(holder, dict) else range(len(holder))):
        if index or not owners or isinstance(owners[-1], str):
            yield ".".join(map(str, (*owners, name))), holder, name
        if isinstance(holder[name], dict | list):
            yield from members(holder[name], (*owners, name))


FORMATS = {
    "a.json": (lambda data: json.dumps(data, indent=2) + "\n", json.loads),
    "a.yml": (yaml.safe_dump, yaml.safe_load),
}


@pytest.mark.parametrize("path", FORMATS)
@pytest.mark.parametrize("how", ["remove", "replace", "insert"])
async def test_a_change_to_a_key_changes_nothing_else(path, how):
    dump, load = FORMATS[path]
    for chance in map(random.Random, SEEDS):
        data = {"a": value(chance, 3), "b": value(chance, 3), "z": 0}
        call = holding(as_saved(chance, dump(data)))
        choices = list(members(data))[:-1]
        place, holder, name = chance.choice(choices)
        added, key = value(chance, 2), "new" if how == "insert" else name
        text = dump([added] if isinstance(holder, list) else {key: added})
        text = text.strip()[2:-2] if path == "a.json" else text
        if how == "remove":
            chosen = sorted(chance.sample(range(len(choices)), 2), reverse=True)
            plan = await plan_remove(call, [f"{path}#{choices[n][0]}" for n in chosen])
            for _, holder, name in map(choices.__getitem__, chosen):
                del holder[name]
        elif how == "replace":
            plan = await plan_replace(call, f"{path}#{place}", text)
            holder[name] = added
        else:
            plan = await plan_insert(call, path, text, after=f"#{place}")
            holder.insert(name + 1, added) if isinstance(holder, list) else holder.update(new=added)
        assert load(new_text(plan)) == data
