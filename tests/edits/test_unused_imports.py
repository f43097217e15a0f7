"""`src.pruneImports`, and the reply's mention of imports that a run has left unused."""

from functools import partial

import pytest

from pi_retype.edits.unused_imports import imports_left_unused, plan_prune
from pi_retype.runs.change import Change
from pi_retype.tools import CallOptions, Result
from pi_retype.tools.local import EmbeddedToolbox
from tests.tools.hosts import contents, save_files

# The run has deleted what is in «», and the pruning must take out what is in ⟦⟧.
CASES = [
    ("a.py", "⟦import os\n⟧import sys\nimport never\n\n«os.x\n»sys.os\n"),
    ("a.py", "\ufeff⟦import os\r\n\r\n⟧«os.x\r\n»é = 'the os module'  # os\r\n"),
    ("a.py", "import a\n⟦\nimport b.c\nimport b.d  # why\n⟧\n\na«(b)»\n"),
    ("a.py", "from m import ⟦a, ⟧b⟦, c as d⟧\nb«(a, d)»\n"),
    ("a.py", "from m import (\n⟦    a,  # why\n⟧    b,\n)\nb«(a)»\n"),
    ("a.py", "from m import a⟦, b⟧  # why\na«(b)»\n"),
    ("a.py", "def f():\n⟦    import a\n⟧    return 1« + a»\n"),
    ("a.py", "⟦from m import f\n⟧class K:\n    def f(self):\n        return g(f=«f() or »1)\n"),
    ("A.java", "⟦import static a.C.f;\n⟧import static a.C.g;\nclass A { void f() { «g(f); »g(); } }\n"),
    ("a.ts", '⟦import { f } from "m";\n⟧import { g } from "m";\nclass A { f() {«f(g)»} }\nexport { g };\n'),
    ("a.py", "if T:\n    from m import A\n«x: A\n»"),
    ("a.py", "from m import a, b, c, d as d\n«a, b, c, d\n»__all__ = ['a']\nx: 'list[b]' = f'{c}'\n"),
    ("a.py", "⟦import a\n⟧from m import B\n«a.x(B)\n»kinds = {'a': list['B']}\n"),
    (
        "a.ts",
        'import ⟦a, ⟧{ b⟦, type C⟧ } from "m";\n⟦import * as d from "d";\n⟧import "e";\nb«<C>(a, d)»;\n',
    ),
    ("a.ts", 'import a⟦, { b as $c }⟧ from "m";\na.$c«($c)»;\n'),
    ("a.js", 'import { a, b, c, D } from "m";\n«a, b, c, D;\n»/** @type {D} */\nf({ a }, ...b, `${c}`);\n'),
    ("a.tsx", 'import React from "react";\n⟦import { B } from "b";\n⟧«React.f(<B />);\n»f(<p />);\n'),
    (
        "a.go",
        'package a\n\nimport (\n\t_ "embed"\n⟦\t"fmt"\n\n\t"x.org/y/v2"\n⟧)\n\n'
        "func f() { «fmt.P(y.Z)» } // fmt\n",
    ),
    ("a.go", 'package a\n⟦\nimport (\n\tp "os/path"\n)\n⟧\nfunc f() { «p.Q()» }\n'),
    (
        "A.java",
        "import a.*;\n⟦import a.B;\nimport static a.C.d;\n⟧import a.E;\n"
        "/** {@link\n * E} */\nclass A { «B b = d(E.f);» }\n",
    ),
    ("A.java", "import a.B;\nimport a.C;\n/** @see   B#f(int, C) */\nclass A { «B b; C c;» }\n"),
    ("a.py", "from m import A, B, C\n«A, B, C\n»x: \"Literal['-'] | A\"\ny: 'Annotated[B, Gt(0), *C]'\n"),
    ("a.py", "from m import a, b⟦, c⟧\n«a, b, c\n»__all__ = 'a b'.split()\nx = 'not c'\n"),
    ("a.py", 'import a, b⟦, c⟧\n«a, b, c\n»"""Not c.\n\n>>> f(a,\n...   b)\n"""\n'),
    ("a.py", "import a  # noqa: F401\n⟦import b  # noqa: E402\n⟧«a, b\n»x\n"),
    ("a.js", 'import { A⟦, b⟧ } from "m";\n«A, b;\n»/** @param {{ s: { w: 1 }, o: A }} b */\nf();\n'),
    ("a.ts", '⟦// @ts-expect-error no types\nimport a from "a";\n⟧import b from "b";\nb«(a)»;\n'),
    ("a.ts", '⟦import color from "c";\n⟧type P = { color?: string };\nf({ color: 1 }«, color»);\n'),
    ("a.go", 'package a\n\nimport "net/url"\n\nfunc f(all ...url.URL) { «url.Parse()» }\n'),
    ("a.go", 'package a\n⟦\nimport "net/url"\n⟧\nfunc f(url string) { g(url«, url.Parse») }\n'),
]


def without(text, marks):
    while marks[0] in text:
        text = text[: text.index(marks[0])] + text[text.index(marks[1]) + 1 :]
    return text


@pytest.mark.parametrize(("path", "marked"), CASES)
async def test_only_imports_that_the_change_left_unused_go(path, marked):
    texts = marked, without(marked, "«»"), without(without(marked, "«»"), "⟦⟧")
    before, after, pruned = (text.translate(dict.fromkeys(map(ord, "«»⟦⟧"))) for text in texts)

    async def call(tool, arguments):
        return Result(after) if tool == "read" else Result("", [])

    left = imports_left_unused([Change(path, before, after)])
    plan = await plan_prune(call, {path: set(names) for path, names in left.items()})
    assert [change.after for change in plan.changes] == ([pruned] if pruned != after else [])


async def test_a_package_keeps_the_imports_that_others_get_through_it(project):
    users = {
        "a.py": "from top.pkg import (\n    other,\n    listed,\n)\nfrom top.pkg.m import unused\n",
        "b.py": "from top.pkg import *\nstarred()\n",
        "top/pkg/c.py": "from . import relative\n",
        "d.py": "import top.pkg as tp\ntp.aliased()\n",
        "README.md": "Call `pkg.documented()`.\n",
        "pyproject.toml": '[project.scripts]\ntool = "top.pkg:main"\n',
    }
    names = ["aliased", "documented", "listed", "main", "relative", "starred", "unused"]
    save_files(project, users | {"top/pkg/__init__.py": f"import os\nfrom .m import {', '.join(names)}\n"})
    call = partial(EmbeddedToolbox(project).call, options=CallOptions())
    plan = await plan_prune(call, {"top/pkg/__init__.py": {"os", *names}})
    assert plan.data == [{"path": "top/pkg/__init__.py", "names": ["os", "unused"]}]


@pytest.mark.parametrize(
    "user", ["from compat import a", "from top.compat import (\n    a,\n)", 'patch("top.compat.a")']
)
async def test_a_module_keeps_the_imports_that_others_get_through_it(project, user):
    save_files(project, {"top/compat.py": "from m import a, b\n", "app.py": f"{user}\nfrom . import b\n"})
    call = partial(EmbeddedToolbox(project).call, options=CallOptions())
    assert (await plan_prune(call, {"top/compat.py": {"a", "b"}})).text.split("\n") == [
        "Removed imports: top/compat.py (b)",
        "Kept, since other files may get them from there: top/compat.py (a)",
    ]


@pytest.mark.slow
async def test_a_stage_prunes_or_is_told(stages, project):
    text = "import os\nimport sys\n\n\ndef old():\n    return os.sep\n\n\ndef new():\n    return sys.argv\n"
    save_files(project, {"a.py": text, "b.py": text})
    assert "Imports now unused: a.py (os)" in await stages.reply('await src.remove("a.py#old")')

    reply = await stages.reply('await src.remove("b.py#old")\nreturn await src.pruneImports()')
    assert reply.startswith("Removed imports: a.py (os), b.py (os)") and "unused" not in reply
    assert set(contents(project).values()) == {"import sys\n\n\ndef new():\n    return sys.argv\n"}


@pytest.mark.slow
async def test_a_command_on_the_same_file_does_not_stop_the_checks(stages, project):
    text = "import os\n\n\ndef old():\n    return os.sep\n\n\nx = 1\n"
    save_files(project, {"a.py": text, "b.py": text, "c.py": text})
    formatted = 'await src.remove("{0}#old")\nawait sh("echo y = 2 >> {0}")\n'
    reply = await stages.reply(formatted.format("a.py") + "return await src.pruneImports()")
    assert reply.startswith("Removed imports: a.py (os)")
    await stages.reply(formatted.format("b.py"))
    assert await stages.reply("return await src.pruneImports()") == "Removed imports: b.py (os)"

    moved = await stages.reply('await sh("mv c.py d.py")\nawait src.replaceAll("old():", "old(:")')
    assert "d.py no longer parses: line 4" in moved
    repaired = 'await src.replaceAll("y = 2", "y = (")\nawait sh("echo 2\\\\) | tee -a a.py b.py")'
    assert "no longer parses" not in await stages.reply(repaired)
