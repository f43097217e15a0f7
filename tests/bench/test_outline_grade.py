from dataclasses import replace

import pytest

from bench.outline import grade, lost_since, sample
from bench.outline_corpus import ROOT, SUBJECTS
from pi_retype.source import file as source_file
from pi_retype.source.outline import outline

TEXTS = {
    "python": ("a.py", "@cached\ndef f():\n    g()\n    g()\n\ndef g():\n    pass\n"),
    "typescript": ("a.ts", "// Why.\nfunction f() {\n  g();\n}\n\nfunction g() {\n}\n"),
    "ruby": ("a.rb", "# Why.\ndef f\n  g\nend\ndef g\n  1\nend\n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("language", [language for language, subject in SUBJECTS.items() if subject.tuning])
def test_published_source_makes_the_grade(language):
    """Held-out source stays out of the tests, so that no fix is ever made for it."""
    subject = SUBJECTS[language]
    paths = [path for path in subject.files(subject.tuning) if path.stat().st_size < 12_000]
    result = grade(language, sample(paths, 40), remove_in=4)
    assert result.functions >= 25 and result.removed >= 4
    target = 0.95 if language in ("c", "cpp") else 0.98  # a macro can make a neighbour uncertain
    assert result.found_and_certain >= target, result.missed + result.uncertain
    assert result.damaged == []


def spoil(monkeypatch, **change):
    """Makes the outline wrong about `f`."""

    def wrong_outline(path, text):
        found = outline(path, text)
        is_original = any(text.strip() == original.strip() for _, original in TEXTS.values())
        return [replace(d, **change) if d.name == "f" and is_original else d for d in found]

    monkeypatch.setattr(source_file, "outline", wrong_outline)


def write(folder, language):
    name, text = TEXTS[language]
    (folder / name).write_text(text)
    return [folder / name]


@pytest.mark.parametrize("language", TEXTS)
@pytest.mark.parametrize(
    ("change", "missed", "uncertain", "damaged"),
    [
        pytest.param({}, 0, 0, 0, id="right"),
        pytest.param({"name": "h"}, 1, 0, 0, id="not found"),
        pytest.param({"end": 7}, 0, 0, 1, id="swallows its neighbour"),
        pytest.param({"end": 3}, 0, 0, 1, id="leaves its end"),
        pytest.param({"end": 3, "certain": False}, 0, 1, 0, id="uncertain"),
    ],
)
def test_the_grade_fails_a_wrong_outline(language, change, missed, uncertain, damaged, tmp_path, monkeypatch):
    spoil(monkeypatch, **change)
    result = grade(language, write(tmp_path, language), remove_in=1)
    assert result.functions == 2
    assert (len(result.missed), len(result.uncertain)) == (missed, uncertain)
    assert len([harm for harm in result.damaged if " f: " in harm]) == damaged


@pytest.mark.parametrize(
    ("language", "harm"), [("python", "f: leaves an annotation behind"), ("ruby", "f: changes g")]
)
def test_the_grade_sees_a_decorator_or_a_comment_that_stays_behind(language, harm, tmp_path, monkeypatch):
    spoil(monkeypatch, start=2)
    assert grade(language, write(tmp_path, language), remove_in=1).damaged[0].endswith(harm)


def test_the_grade_sees_what_another_checkout_finds_and_this_one_does_not(tmp_path, monkeypatch):
    spoil(monkeypatch, name="h")
    paths = write(tmp_path, "python")
    assert lost_since(ROOT, paths) == (2, [f"{paths[0]}:2 f"])
