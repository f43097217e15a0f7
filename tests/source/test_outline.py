import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_retype.source.outline import outline


def listed(path, text):
    return ", ".join(f"{d.label} {d.span}{'' if d.certain else '?'}" for d in outline(path, text))


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", 'X = [\n  1,\n]\n@a(\n  b=1)\ndef f():\n  y = """\ndef no():\n"""\n', "X 1-3, f 4-9"),
        ("a.ts", "/** Doc.\n\n*/\nconst f = (\n  g: () => void,\n) => {\n  g(/[{]/)\n}\n", "f 1-8"),
        (
            "a.ts",
            "describe('a cart', () => {\n  it('adds up', () => {\n    f(1)\n  })\n})",
            "a cart 1-5, adds up 2-4",
        ),
        ("a.js", "A.prototype.b = function () {\n  if (x) {\n  }\n};\n", "A.b 1-4"),
        ("a.go", "const (\n\tA = iota\n\tB\n)\nfunc (s *S[T]) Run() {\n}\n", "A 2, B 3, S.Run 5-6"),
        (
            "a.rs",
            "impl<'a> Show for S<'a>\nwhere\n  T: X,\n{\n  #[inline]\n  fn f() {}\n}\n",
            "S 1-7, S.f 5-6",
        ),
        ("a.c", "#define N 1\nint g(void);\nstatic int\nf(void)\n{\nend:\n  g();\n}\n", "N 1, f 3-8"),
        ("a.cpp", "namespace n {\nvoid A::f() const {\n}\n}\n", "n 1-4, A.f 2-3"),
        ("a.rb", "class A\n  def ok?\n    x\n  rescue => e\n    y\n  end\nend\n", "A 1-7, A.ok? 2-6"),
        ("run", "#!/bin/sh\nbuild() {\n  echo $#\n}\n", "build 2-4"),
        ("a.md", "# A\n```\n# no\n```\n## B\n\nC\n===\n", "A 1-5, B 5, C 7-8"),
        ("a.rst", "===\nTop\n===\n\nOne\n---\nx\n\nTwo\n---\n", "Top 1-10, One 5-7, Two 9-10"),
        ("a.toml", "[tool.a]\nx = 1\n\n[tool.b]\n", "tool.a 1-2, tool.b 4"),
        ("a.toml", "[a]\nx = '''\n[no]\n'''\ny = [\n[1]\n]\nz = '['\n# Why.\n[b]\n", "a 1-8, b 9-10"),
        ("a.md", "# A\n<!--\n# no\n-->\n<!-- b -->\n# B\n", "A 1-5, B 6"),
    ],
)
def test_definitions_and_their_lines(path, text, expected):
    assert listed(path, text) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "def f():\n    g(1,\n\ndef h():\n    pass\n", "f 1-5?"),
        ("a.ts", "class A {\n  f() {\n    if (x) {\n  }\n  g() {\n  }\n}\n", "A 1-7?, A.f 2-6?"),
        ("a.go", "func f() {\n\tx()\n\t}\n}\nfunc g() {\n}\n", "f 1-3?, g 5-6?"),
    ],
)
def test_a_file_in_mid_edit_has_uncertain_ranges_around_the_error(path, text, expected):
    assert listed(path, text) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.tsx", "const T = forwardRef<\n  A,\n  P & {\n    b: B\n  }\n>((p, r) => {\n  f()\n})\n", "T 1-8"),
        ("a.tsx", "const T: FC<\n  P\n> = (p) => {\n  f()\n}\nconst U = 1\n", "T 1-5, U 6"),
        ("a.tsx", "function A() {\n  return <p>src/*.ts</p>\n}\nfunction B() {}\n", "A 1-3, B 4"),
        ("a.jsx", "const A = () => <a>http://b {\n  c}</a>\nconst B = 1\n", "A 1-2, B 3"),
        (
            "a.js",
            "const A = () =>\n <p>\na ` 1) it's\nfunction no() {'{'}\n</p>\nconst B = 1\n",
            "A 1-5, B 6",
        ),
        (
            "a.tsx",
            "const f = <T,>(x: T) => x\ntype G = <T>(x: T) => T\nconst h = a<b\nlet i = c>d",
            "f 1, G 2, h 3, i 4",
        ),
        (
            "a.js",
            "const a = `${`}${{ b: '`' }.b}`}\n}`\nconst c = d / 2, e = f / 3\nlet g = /[/(]/",
            "a 1-2, c 3?, e 3?, g 4",
        ),
        ("a.ts", "function f(): {\n  a: A\n} {\n  g()\n}\ntype B =\n  | C\n  | D\n", "f 1-5, B 6-8"),
        ("a.ts", "import {\n  type A as B,\n} from 'a'\ntest('z.b', () => {\n})\n", "z.b 4-5"),
        ("a.rb", "def a\n  b 'x\nend\n'\nend\ndef c\n  d(<<~sql, 1)\nend '\n  sql\nend\n", "a 1-5, c 6-10"),
        ("a.rb", "def a\n  %w[\nend (\n]\n  b if c\nx = 1\nend\ndef d() = ?(\n", "a 1-7, d 8"),
        ("a.rb", "class A\n  attr_reader :b\n  C = <<~A + <<~B\n  A\n  B\nend\n", "A 1-6, A.C 3-5"),
        ("a.py", "@a\n\n# why\n@b\ndef f():\n    x = 1 + \\\n2\n# note\n    y\n", "f 1-9"),
        ("a.rs", '/* a /* b */ { */\n\nfn f() {\n    r#"}"\n}"#;\n}\n', "f 3-6"),
        ("a.c", "int f() {\n#if A\n  if (a) {\n#else\n  if (b) {\n#endif\n  }\n}\n", "f 1-8"),
        ("a.c", "#define A do { \\\n  b\nint c = 1; /* d\n  e */\n", "A 1-2, c 3-4"),
        (
            "a.cpp",
            "A::A()\n  : b(1),\n    c(2) {}\nbool operator<(A a) {}\nbool operator>(A a) {}",
            "A.A 1-3, operator< 4, operator> 5",
        ),
        ("a.js", "class A {\n  static {\n    b()\n  }\n}\n", "A 1-5"),
        ("a.c", "typedef int (a)(\n  int b);\ntypedef int (*c)(void);\n", "a 1-2, c 3"),
        ("a.rs", "impl A<{ N }> for B {\n}\nimpl () {}\nimpl dyn C + Send {}\n", "B 1-2, () 3, C 4"),
        ("a.ts", "class A {\n  if(b) {\n    if (b) {\n    }\n  }\n}\n", "A 1-6, A.if 2-5"),
        ("a.ts", "type A = B\n;(c as A).d = 1\n", "A 1"),
        ("a.sh", 'f() {\n  case $1 in\n    a) echo "\n}" ;;\n  esac\n}\n', "f 1-6"),
        ("a.js", "const a = b\n(c)\n", "a 1-2"),
        ("a.js", "const a = b\n  c\n", "a 1"),
        ("a.js", "const a = b\n[c]\nconst d = e\n`f`\nconst g = new\nH()\n", "a 1-2, d 3-4, g 5-6"),
        ("a.tsx", "function A() {\n  return <p>\n}\nfunction B() {\n}\n", "A 1-3, B 4-5"),
        ("a.c", "// Why.\nFORCE_INLINE\nint f(void) {\n}\nint NAME(g)(int a) {\n}\n", "f 1-4, NAME(g) 5-6"),
        (
            "a.h",
            "struct A {\n  operator int() const {}\n  int operator()(B b) {}\n};\n",
            "A 1-4, operator int 2, A.operator() 3",
        ),
        ("a.c", "void f() {\n  each(int *, a) {\n  }\n}\nvoid g() {}\n", "f 1-4, g 5"),
        ("a.vue", "<p>1) it's</p>\n<script>\nfunction f() {\n}\n</script>\n", "f 3-4"),
    ],
)
def test_shapes_that_mislead_a_reader_of_brackets(path, text, expected, newline):
    assert listed(path, text.replace("\n", newline)) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.js", "function a() {} function b() {}\n", "a 1?"),
        ("a.js", "var a = 1,\n  b = 2;\n", "a 1-2?, b 1-2?"),
        ("a.js", "if (a)\n  b = () => {}\nelse\n  c = () => {}\n", "b 2?, c 4?"),
        ("a.py", "def a(): ...\rdef b(): ...\r", "a 1?"),
        ("a.py", "a = 1; b = 2\n", "a 1?"),
        ("a.c", "REGISTER(a)\nint f() {\n}\n", "f 2-3?"),
        ("a.rb", "def a\nend unless b\n", "a 1-2?"),
        ("a.c", "#if A\nint f(int a) {\n#else\nint f() {\n#endif\n}\n", "f 2-6?"),
    ],
)
def test_lines_that_may_hold_more_or_less_than_the_definition_are_uncertain(path, text, expected):
    assert listed(path, text) == expected


@pytest.mark.parametrize(
    ("path", "directive", "rest"),
    [
        ("a.py", "#!/usr/bin/env python", "# Why.\ndef f(): ..."),
        ("a.py", "# -*- coding: utf-8 -*-", "# Why.\ndef f(): ..."),
        ("a.rb", "# frozen_string_literal: true", "# Why.\ndef f; end"),
        ("a.ts", "// @ts-nocheck", "// eslint-disable-next-line\nfunction f() {}"),
        ("a.js", "/** @jsxImportSource a */", "// Why.\nfunction f() {}"),
        ("a.js", "/* global a */", "// Why.\nfunction f() {}"),
        ("a.py", "# ///", "# Why.\ndef f(): ..."),
        ("a.go", "// Code generated by a. DO NOT EDIT.", "// Why.\nfunc f() {}"),
        ("a.py", "# fmt: off", "# Why.\ndef f(): ..."),
        ("a.toml", "#:schema a.json", "# Why.\n[f]"),
        ("a.rs", "//! The crate.", "/// Why.\nfn f() {}"),
        ("a.c", "#include <a.h>", "// Why.\nvoid f() {}"),
    ],
)
def test_a_directive_is_no_part_of_the_first_definition(path, directive, rest):
    assert listed(path, f"{directive}\n{rest}\n") == "f 2-3"


def test_a_long_list_of_macros_is_not_one_statement():
    assert listed("a.h", "A(b)\n" * 30 + "\nint f() {\n}\n") == "f 32-33"
    assert "A 1-" not in listed("a.h", "A(b)\n" * 30 + "int f() {\n}\n")


PIECES = [
    *"(){}[]<>\"'`\\#@:;=/ \t",
    "\n",
    "\r\n",
    "\n  ",
    "/*",
    "*/",
    "def f",
    "class A",
    "f()",
    "end",
    "---",
    "# T",
    *["<a>", "</a>", "${", "#{", "<<~A", "- ", "a: ", "a = ", "#if", "#else", "#define A", ",", "|"],
]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(
    st.sampled_from(
        ["py", "ts", "tsx", "vue", "sh", "json", "yml", "go", "rs", "java", "c", "rb", "md", "rst"]
    ),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_text_gives_ordered_ranges_inside_the_file(suffix, pieces):
    text = "".join(pieces)
    definitions = outline(f"a.{suffix}", text)
    assert all(1 <= d.start <= d.line <= d.end <= text.count("\n") + 1 for d in definitions)
    assert definitions == sorted(definitions, key=lambda d: d.line)


def test_a_long_run_of_comments_keeps_its_lines_apart():
    inside, quoted = "    # old\n" * 30, "# text\n" * 30
    text = f'def a():\n    pass\n{inside}\n# loose\n\n# on b\ndef b():\n    """\n{quoted}# end"""\nc = 1\n'
    found = [(d.name, d.start, d.end, d.certain) for d in outline("a.py", text)]
    assert found == [("a", 1, 2, True), ("b", 36, 69, True), ("c", 70, 70, True)]
