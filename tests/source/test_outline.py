import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.outline import SUBJECTS, grade
from pi_retype.source.outline import outline


@pytest.mark.parametrize("language", SUBJECTS)
@pytest.mark.parametrize("held_out", [False, True])
def test_agreement_with_tree_sitter(language, held_out):
    result = grade(language, held_out=held_out, every=1 if language in ("c", "cpp", "java") else 4)
    assert result.definitions >= 40
    assert result.agreement >= (0.9 if language in ("c", "cpp", "ruby") else 0.97), result.misses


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
    ],
)
def test_definitions_and_their_lines(path, text, expected):
    assert ", ".join(f"{d.label} {d.span}" for d in outline(path, text)) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "def f():\n    g(1,\n\ndef h():\n    pass\n", "f 1-2, h 4-5"),
        ("a.ts", "class A {\n  f() {\n    if (x) {\n  }\n  g() {\n  }\n}\n", "A 1-7, A.f 2-4, A.g 5-6"),
        ("a.go", "func f() {\n\tx()\n\t}\n}\nfunc g() {\n}\n", "f 1-4, g 5-6"),
    ],
)
def test_a_file_in_mid_edit(path, text, expected):
    assert ", ".join(f"{d.label} {d.span}" for d in outline(path, text)) == expected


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
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(["py", "ts", "go", "rs", "java", "c", "rb", "md", "rst"]),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_text_gives_ordered_ranges_inside_the_file(suffix, pieces):
    text = "".join(pieces)
    definitions = outline(f"a.{suffix}", text)
    assert all(1 <= d.start <= d.line <= d.end <= text.count("\n") + 1 for d in definitions)
    assert definitions == sorted(definitions, key=lambda d: d.line)
