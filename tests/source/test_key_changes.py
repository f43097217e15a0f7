import pytest

from pi_retype.edits.planning.insertion import plan_insert
from pi_retype.edits.planning.removal import plan_remove
from pi_retype.edits.planning.replacement import plan_replace
from pi_retype.tools import ToolError

FILES = {
    "a.json": """\
{
  "scripts": {
    // Slow.
    "build": "tsc", // Why.
    "test": "jest" // Fast.
  },
  "files": [
    "a",
    "b"
  ]
}
""",
    "a.yml": """\
env:
  A: 1 # Why.
jobs:
  # Slow.
  build:
    steps:
      - name: Test
        run: |
          make

          make test
      - name: Pack

  lint:
    os: linux
""",
}
TEST_STEP = "      - name: Test\n        run: |\n          make\n\n          make test\n"


@pytest.fixture(autouse=True)
def _files(save):
    for name, text in FILES.items():
        save(name, text)


def assert_changed(plan, old, new):
    (change,) = plan.changes
    assert change.before.count(old) == 1
    assert change.after == change.before.replace(old, new)


@pytest.mark.parametrize(
    ("place", "old", "new"),
    [
        ("a.json#scripts.test", ', // Why.\n    "test": "jest" // Fast.', " // Why."),
        ("a.json#scripts.build", '    // Slow.\n    "build": "tsc", // Why.\n', ""),
        ("a.json#files", ',\n  "files": [\n    "a",\n    "b"\n  ]', ""),
        ("a.json#files[0] a.json#files[1]", '    "a",\n    "b"\n', ""),
        ("a.json:9", ',\n    "b"', ""),
        ("a.yml#env.A", "env:\n  A: 1 # Why.", "env: {}"),
        ("a.yml#jobs.lint", "\n  lint:\n    os: linux\n", ""),
        ("a.yml#steps.0", TEST_STEP, ""),
        ("a.yml#steps.0 a.yml#steps.1", f":\n{TEST_STEP}      - name: Pack\n", ": []\n"),
        ("a.yml:9", "          make\n", ""),
    ],
)
async def test_removing(call, place, old, new):
    assert_changed(await plan_remove(call, place.split()), old, new)


@pytest.mark.parametrize(
    ("place", "text", "old", "new"),
    [
        ("a.json#scripts.build", '"build": "a: b"', '"tsc"', '"a: b"'),
        ("a.json#scripts.build", '"a: b"', '"tsc"', '"a: b"'),
        ("a.json#scripts.test", '"check": 1,', '"test": "jest"', '"check": 1'),
        ("a.json#scripts.test", '{\n  "a": 1\n}', '"jest" // Fast.', '{\n      "a": 1\n    }'),
        ("a.json#files.0", '"c"', '"a"', '"c"'),
        ("a.yml#env.A", "2", "A: 1", "A: 2"),
        ("a.yml#env.A", "A: 2 # New.", "1 # Why.", "2 # New."),
        ("a.yml#lint", "lint:\n  os: mac", "linux", "mac"),
        ("a.yml#lint.os", "- a\n- b", "os: linux", "os:\n      - a\n      - b"),
        ("a.yml#lint.os", "|\na\nb", "os: linux", "os: |\n      a\n      b"),
        ("a.yml#steps.1", "name: Ship\nrun: go", "Pack\n", "Ship\n        run: go\n"),
        ("a.yml#steps.0.run", "a\nb", "make\n\n          make test", "a\n          b"),
        ("a.yml#lint.os", "a\nb", "os: linux", "os: |\n      a\n      b"),
        ("a.yml#lint.os", "a\n  b", "os: linux", "os: a\n      b"),
        ("a.yml#lint.os", "5\n# Why.", "os: linux", "os: 5\n      # Why."),
        ("a.yml#steps.1", "- run: go", "name: Pack", "run: go"),
    ],
)
async def test_replacing(call, place, text, old, new):
    assert_changed(await plan_replace(call, place, text), old, new)


@pytest.mark.parametrize(
    ("name", "text", "place", "old", "new"),
    [
        ("a.json", '"x": 1,', {"after": "#scripts.test"}, " // Fast.\n", ', // Fast.\n    "x": 1\n'),
        ("a.json", '"x": 1,', {"after": '"tsc"'}, '    "test"', '    "x": 1,\n    "test"'),
        ("a.json", '    "x": 1,', {"before": '"jest"'}, '    "test"', '    "x": 1,\n    "test"'),
        ("a.json", '    ,"x": 1', {"after": '"jest"'}, "// Fast.\n", '// Fast.\n    ,"x": 1\n'),
        ("a.json", "    // More.", {"after": '"jest"'}, "// Fast.\n", "// Fast.\n    // More.\n"),
        ("a.yml", "---\nb: 1", {"after": "os: linux"}, "os: linux\n", "os: linux\n---\nb: 1\n"),
        ("a.json", '"x": 1', {"before": "#files"}, '  "files"', '  "x": 1,\n  "files"'),
        ("a.json", '"x": 1', {"after": '"jest"'}, " // Fast.\n", ', // Fast.\n    "x": 1\n'),
        ("a.yml", "- run: x", {"after": "- name: Test"}, TEST_STEP, f"{TEST_STEP}      - run: x\n"),
        ("a.yml", "      - run: x", {"after": "name: Test"}, TEST_STEP, f"{TEST_STEP}      - run: x\n"),
        ("a.yml", "- run: x", {"before": "make test"}, TEST_STEP, f"      - run: x\n{TEST_STEP}"),
        ("a.yml", "- run: x", {"after": "steps:"}, TEST_STEP, f"      - run: x\n{TEST_STEP}"),
        ("a.yml", "- run: x", {"after": "#steps.1"}, "Pack\n", "Pack\n      - run: x\n"),
        ("a.yml", "if: x", {"after": "name: Test"}, "Test\n", "Test\n        if: x\n"),
        ("a.yml", "echo a: b", {"before": "make test"}, "make test", "echo a: b\n          make test"),
        ("a.yml", "x:\n  os: y", {"after": "#build"}, "  lint", "  x:\n    os: y\n\n  lint"),
        ("a.yml", "  B: 2", {"after": "env:"}, "env:\n", "env:\n  B: 2\n"),
        ("a.yml", "on: push", {"before": "jobs:"}, "jobs:", "on: push\njobs:"),
    ],
)
async def test_inserting(call, name, text, place, old, new):
    assert_changed(await plan_insert(call, name, text, **place), old, new)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (lambda call: plan_insert(call, "a.yml", "B: 2", after="A: 1"), 'or insert after "#env"'),
        (lambda call: plan_insert(call, "a.yml", "B: 2", after="os: linux"), 'or insert after "#jobs"'),
        (lambda call: plan_replace(call, "a.yml#env", "B: 2"), 'Open it with "env:"'),
        (lambda call: plan_replace(call, "a.yml#lint", "check:\n  os: linux"), "To rename a key"),
        (lambda call: plan_insert(call, "a.yml", "B: 2", after="env:"), "Indent the text"),
        (lambda call: plan_insert(call, "a.yml", "- a", after="#env"), "env is a key"),
        (lambda call: plan_remove(call, ["a.yml#steps.0.name"]), "may not be exactly lines 7"),
    ],
)
async def test_what_could_mean_two_things_is_refused(call, plan, message):
    with pytest.raises(ToolError, match=message):
        await plan(call)
