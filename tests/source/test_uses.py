"""`src.uses` lists identifiers, and keeps strings and comments apart from them."""

import json

import pytest

from pi_retype.source.uses import list_uses
from tests.gateways import gateway_in
from tests.tools.hosts import save_files

FILES = {
    "a.py": 'def old():\n    """old"""\n\n\n'
    'def user(x):\n    # old\n    x.old(older)\n    return f"{old()}"\n',
    "b.ts": "const $old = 1; // old\nconst text = `old`;\nconst value = `${old}`;\n",
    "c.go": 'package c\n\n/* old */\nvar a = "old"\nvar b = old\n',
    "notes.txt": "old and gone\n",
}


@pytest.mark.slow
async def test_uses_are_grouped_by_definition_and_text_is_only_named(project):
    save_files(project, FILES)
    async with gateway_in(project) as gateway:
        text = (await gateway.run('return await src.uses("old", "gone")')).text
        data = json.loads((await gateway.run('return (await src.uses("old")).data[1]')).text)
        refusal = await gateway.run('await src.uses("a|b")')
    assert text.split("\n") == [
        "== a.py",
        "#old 1-2",
        " 1: def old():",
        "#user 5-8",
        " 7: x.old(older)",
        ' 8: return f"{old()}"',
        "== b.ts",
        "3: const value = `${old}`;",
        "== c.go",
        "5: var b = old",
        "Not in code: gone",
        "old in strings or unparsed files: a.py:2, b.ts:2, c.go:4, notes.txt:1",
        "gone in strings or unparsed files: notes.txt:1",
    ]
    assert data == {"name": "old", "path": "a.py", "line": 7, "text": "    x.old(older)", "symbol": "user"}
    assert refusal.is_error and "bare names" in refusal.text


@pytest.mark.parametrize(
    ("path", "text", "name", "lines"),
    [
        ("a.ts", "class A {\n  #bump() {}\n  run() { this.#bump(); }\n}\n", "bump", [2, 3]),
        ("a.ts", "class A {\n  #bump() {}\n  #bumper() {}\n}\n", "#bump", [2]),
        ("a.py", "def café(): ...\ncafés = 1\ncafé()\n", "café", [1, 3]),
        ("a.py", "π = 3\nππ = 6\nprint(π)\n", "π", [1, 3]),
    ],
)
async def test_private_names_and_those_outside_ascii_are_found(call, save, path, text, name, lines):
    save(path, text)
    assert [use["line"] for use in (await list_uses(call, [name])).data] == lines
