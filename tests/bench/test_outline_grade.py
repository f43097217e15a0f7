from dataclasses import replace
from pathlib import Path

import pytest

from bench.outline import SUBJECTS, Grade, grade
from bench.outline_reference import parse
from pi_retype.source.outline import outline

FILES_IN_A_SAMPLE = 30


@pytest.mark.slow
@pytest.mark.parametrize("language", SUBJECTS)
def test_the_outline_agrees_with_tree_sitter(language):
    """Held-out source stays out of the tests, so that no fix is ever made for it."""
    result = grade(language, every=len(SUBJECTS[language].files(held_out=False)) // FILES_IN_A_SAMPLE)
    assert result.listed >= 100
    assert result.right >= 0.99, result.wrong + result.missed
    assert result.certain >= 0.98, result.doubted
    assert result.wrong_but_certain == []


@pytest.mark.parametrize(
    ("change", "wrong", "missed", "wrong_but_certain"),
    [
        ({}, 0, 0, 0),
        ({"start": 2}, 1, 0, 1),
        ({"end": 3}, 1, 0, 1),
        ({"end": 3, "certain": False}, 1, 0, 0),
        ({"name": "g"}, 1, 1, 1),
    ],
)
def test_the_grade_sees_first_lines_last_lines_and_false_definitions(
    change, wrong, missed, wrong_but_certain
):
    text = "// Why.\nfunction f() {\n  g()\n}\n"
    result = Grade()
    result.add(
        Path("a.js"), [replace(outline("a.js", text)[0], **change)], parse("javascript", text.encode())
    )
    assert [len(result.wrong), len(result.missed), len(result.wrong_but_certain)] == [
        wrong,
        missed,
        wrong_but_certain,
    ]
