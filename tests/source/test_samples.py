"""Each query file has a sample: some source, then `--- outline` and the definitions that it must give."""

from pathlib import Path

import pytest

from pi_retype.source.outline import outline
from pi_retype.source.outline.grammars import grammars
from pi_retype.source.outline.parsing import parse


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("grammar", grammars(), ids=lambda grammar: grammar.name)
def test_a_sample_gives_its_outline(grammar, newline):
    sample = (Path(__file__).parent / "samples" / f"{grammar.name}.txt").read_text(encoding="utf-8")
    source, expected = sample.split("--- outline\n")
    path, source = f"sample{grammar.words('files')[0]}", source.replace("\n", newline)
    listed = ", ".join(f"{d.label} {d.span}{'' if d.certain else '?'}" for d in outline(path, source))
    assert listed == " ".join(expected.split())
    assert not parse(path, source).root.has_error
