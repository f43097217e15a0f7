"""Replacing a cell's source changes no other byte of a notebook."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_retype.source.notebook import cells_of, with_sources

SOURCES = st.text('a\n\t"\\é{]:,')


@given(
    st.lists(st.tuples(SOURCES.filter(bool), SOURCES), min_size=1, max_size=3),
    st.sampled_from([None, 1]),
    st.booleans(),
)
def test_the_result_is_what_jupyter_would_write(pairs, indent, as_lists):
    def written(sources):
        cells = [
            {
                "cell_type": "code",
                "metadata": {"source": "x"},
                "source": text.splitlines(True) if as_lists else text,
            }
            for text in sources
        ]
        return json.dumps(
            {"cells": cells, "source": []}, indent=indent, separators=(",", ": "), ensure_ascii=False
        )

    old, new = zip(*pairs, strict=True)
    cells = cells_of("a.ipynb", written(old))
    assert [cell.source for cell in cells] == list(old)
    assert with_sources(written(old), cells, new) == written(new)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"cells": 1}', '{"cells": [{"cell_type": "code", "source": 1}]}']
)
def test_an_invalid_notebook_is_plain_text(text):
    assert cells_of("a.ipynb", text) == []
