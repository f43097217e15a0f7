import pytest

from pi_retype.edits.syntax import syntax_notes
from pi_retype.runs.change import Change
from pi_retype.source.outline.syntax_check import new_syntax_error

MISREAD = "void f() {\n  each(int *, a);\n}\n"
"""Valid C, given a macro, that the grammar cannot read."""


@pytest.mark.parametrize(
    ("path", "before", "after", "error"),
    [
        ("a.py", "x = 1\n", "x = 1\ny = (\n", "line 2: '(' was never closed"),
        ("a.py", None, "x = 1\n  y = 2\n", "line 2: unexpected indent"),
        ("a.py", "", 'x = f"{a}" +\n', "line 1: invalid syntax"),
        ("a.json", "\ufeff{}", '\ufeff{\r\n"a": 1\r\n"b": 2}', "line 3: Expecting ',' delimiter"),
        ("a.json", "// why\n{}", '// why\n{"a" 1}', "line 2: syntax error"),
        ("a.toml", "a = 1\n", "a = 1\na = 2\n", "line 2: Cannot overwrite a value"),
        ("a.toml", "", "a = 1\nb = [\n", "line 2: Invalid value"),
        ("a.go", "", "func f() {\n\tif x {\n\t\ty()\n}\n", "line 2: '{' is never closed"),
        ("a.tsx", "", "const a = (\n  <Box>\n    <b>c</b>\n)\n", "line 1: syntax error"),
        ("a.ts", "", "f()\ng(`a)\n", "line 2: syntax error"),
        ("a.rs", "", "fn f() {\n    g());\n}\n", "line 2: ')' closes nothing"),
        ("a.ts", "x = {\n  a: 1,\n  b: 2,\n}\n", "x = {\n  a: 1\n  b: 2,\n}\n", "line 3: syntax error"),
        ("a.java", "", "class A {\n  void f()\n    g();\n  }\n}\n", "line 4: '}' closes nothing"),
        ("a.rb", "", "def a\n  b\nend\nend\n", "line 4: syntax error"),
        ("a.sh", "", "iff a; then\n  b\nfi\n", "line 1: syntax error"),
        ("a.cs", "", "class A {\n  void F() { G(a b); }\n}\n", "line 2: syntax error"),
        ("a.vue", "", "<p>1)</p>\n<script>\nf(a b)\n</script>\n", "line 3: syntax error"),
        ("a.yml", "a: 1\n", "a: 1\nb: [c\n", "line 2: syntax error"),
        ("a.c", "", 'void f() {\n  g(a b, "SET key");\n}\n', "line 2: syntax error"),
        ("a.c", MISREAD, f"{MISREAD}void g() {{\n  h(a b);\n}}\n", "line 5: syntax error"),
        ("a.c", "int n = MAX(a, b);\n", "int n = MAX(a b);\n", "line 1: syntax error"),
        ("a.c", "", 'void f() {\n  fprintf(stderr "a");\n}\n', "line 2: syntax error"),
        ("a.h", "", "clas API Box {\n public:\n  int a;\n};\n", "line 1: syntax error"),
        ("a.scala", "", "trait A {\n  df size: Int\n}\n", "line 2: syntax error"),
    ],
)
def test_a_new_error_is_placed(path, before, after, error):
    assert new_syntax_error(path, before, after).text == error


def test_a_trailing_comma_breaks_plain_json():
    assert new_syntax_error("package.json", "{}", '{"a": 1,}').text.startswith("line 1: ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "x = (\n", "y = (\n"),
        ("a.py", "", "\ufeffx = '\\d' is 1\r\n"),
        ("a.py", "", "type A[T] = list[T]\n"),
        ("a.py", "", 'x = f"{a["b"]}"\n'),
        ("a.py", "", "x = " + "-" * 50_000 + "1"),
        ("a.pyx", "", "cdef int x\n"),
        ("tsconfig.json", "{}", '{\n// why\n"a": ["/*", 1,],\n}'),
        ("a.json", "{{ template }}", "{{ other }}"),
        ("a.json", None, ""),
        ("a.sh", "", "case $1 in\n a) b;;\nesac\n"),
        ("a.jsx", "", "const a = <p>1) it's src/*.ts</p>\n"),
        ("a.rb", "", "a = %w[( b]\n"),
        ("a.md", "", "1) first\n"),
        ("a.c", MISREAD, "int n;\n" + MISREAD.replace("each", "every")),
        ("a.c", None, "API_CALL(int) f(IN char *a) {\n  a = va_arg(b, char *);\n}\n"),
        ("a.h", None, '#ifdef __cplusplus\nextern "C" {\n#endif\nclass API A { Q_OBJECT };\n}\n'),
        (
            "a.c",
            "int a = va_arg(b, char *);\n",
            "int a = va_arg(b, char *);\nint c = 1 + va_arg(b, int *);\n",
        ),
        ("a.c", None, 'char *a = "%" PRIu64 Py_FMT __func_name__;\n'),
        ("a.h", None, "string a{};\nstruct A {\n  string b{};\n  string c{d};\n};\n"),
        ("a.ts", None, 'export type * from "a"\n'),
        ("a.tsx", None, 'const a = <a href="?b=1&c=2">d & e</a>\n'),
        ("a.jsx", None, "export default from './a'\n"),
        ("a.jsx", None, "const a = b ? c : <Fade in={d} />\n"),
        ("a.h", None, "struct A {\n  explicit A(const B* = nullptr) {}\n};\n"),
        ("a.h", None, "void f(int a,\n       B b = {false, -1,\n              -1});\n"),
        ("a.h", None, "template <typename T, typename W = P* (*)(T)>\nint f(T a);\n"),
        ("a.swift", None, "let a = f(b: 1,\n  c: ())\n"),
        ("a.js", None, "// @flow\nfunction f(a: number) {}\n"),
        ("a.kt", None, "class A { fun f() = 1 }\n"),
        ("a.yml", None, "{% if a %}\nb: 1\n{% endif %}\n"),
        ("a.yml", None, "".join(f"{' ' * depth}a:\n" for depth in range(600))),
        ("a.vue", None, "<p>{{ a ) }}</p>\n"),
        ("a.zig", None, "fn f( {\n"),
        ("a.go", "", "var a = `(` // {\nvar b = '['\n"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_false_alarm(path, before, after):
    assert new_syntax_error(path, before, after) is None


def test_only_an_exact_parser_asserts_an_error():
    changes = [Change("a.c", "", MISREAD), Change("a.py", "", "x = (\n")]
    assert syntax_notes(changes) == [
        "a.c may not parse: line 2: syntax error",
        "a.py no longer parses: line 1: '(' was never closed",
    ]
