"""Texts and the timeout are read out of a stage that was sent as plain text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_retype.hosts.pi.raw_source import guide, stray_block, unpack


def unpacked(source, **arguments):
    return unpack({"code": source, **arguments})


def test_blocks_before_and_after_the_code_become_texts():
    source = "<<<old\n  a `b` ${c}\n>>>old\nreturn 1\n\n<<<new\n\\n\n\n>>>new\n\n<<<none\n>>>none"
    assert unpacked(source) == {
        "code": "return 1\n\n",
        "texts": {"old": "  a `b` ${c}\n", "new": "\\n\n\n", "none": ""},
    }


def test_a_text_keeps_its_line_endings_and_may_hold_other_markers():
    text = "<<<<<<< HEAD\r\n>>>other\r\n<<<other\r\n\x0c\u2028>>> 1 + 1\r\n"
    assert unpacked(f"return 1\r\n<<<a\r\n{text}>>>a \r\n")["texts"] == {"a": text}


@pytest.mark.parametrize("line", ["// timeout_ms: 120000", "\n# timeout_ms=120_000 \r"])
def test_the_first_line_may_give_the_timeout_unless_an_argument_does(line):
    assert unpacked(f"{line}\nreturn 1") == {"code": f"{line}\nreturn 1", "texts": {}, "timeout_ms": 120_000}
    assert unpacked(f"{line}\nreturn 1", timeout_ms=5)["timeout_ms"] == 5


@pytest.mark.parametrize(
    "source",
    [
        "return `\n<<<EOT\nphp\n>>>EOT\n`",
        "return 1\n<<<a\nnever closed",
        "return 1\n<<<a\nclosed wrongly\n>>>b",
        "return `\n// timeout_ms: 5\n`",
    ],
)
def test_what_is_not_a_block_at_either_end_stays_code(source):
    assert unpacked(source) == {"code": source, "texts": {}}


def test_a_name_that_is_used_twice_leaves_a_marker_in_the_code():
    code = unpacked("return 1\n<<<a\n1\n>>>a\n<<<a\n2\n>>>a")["code"]
    assert stray_block(code).startswith("\n<<<a was read as code.")
    assert stray_block("return 1 >>> 2") == ""


@given(st.dictionaries(st.sampled_from("abc"), st.text("<>x \r\n`\\").map(lambda text: text + "\n")))
def test_any_texts_arrive_exactly(texts):
    blocks = "".join(f"<<<{name}\n{text}>>>{name}\n" for name, text in texts.items())
    assert unpacked(f"return 1\n{blocks}") == {"code": "return 1\n", "texts": texts}


@pytest.mark.parametrize("language", ["typescript", "python"])
def test_the_guides_own_example_is_understood(language):
    example = guide(language).partition("start with the line ")[2]
    assert unpacked(example)["texts"] == {"name": "any lines\n"}
    assert unpacked(example)["timeout_ms"] == 120_000
    assert example.startswith("#" if language == "python" else "//")
