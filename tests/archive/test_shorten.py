import pytest

from pi_retype.archive.shorten import shorten_answer, shorten_message

LOG = [
    f"2031-04-02 10:{n // 60:02}:{n % 60:02} WARN worker {n} must retry request {n * 7}" for n in range(400)
]
PROSE = [
    f"The {word} service talks to the other ones over the bus."
    for word in map("ab{}".format, "cdefghijklmnopqrstuvwxyz")
]


def test_an_answer_keeps_its_first_lines_and_names_the_way_back():
    answer = "Two options:\n" + "\n".join(f"{n}. " + "word " * 20 for n in range(9))
    short = shorten_answer(answer, 300, "ab12cd34")
    assert short == "\n".join(answer.split("\n")[:3]).rstrip() + '\n[Retype cut the rest: recall("ab12cd34")]'
    assert shorten_answer(short, 20, "ab12cd34") == 'Two options:\n[Retype cut the rest: recall("ab12cd34")]'
    assert shorten_answer("Done.", 300, "ab12cd34") == "Done."


@pytest.mark.parametrize(
    ("around", "order"),
    [
        (LOG, "From now on, never touch vendor/."),
        (LOG, "New helper functions get the suffix _v2 in this project."),
        (LOG, "以后提交前务必运行测试。"),
        (PROSE * 2, "Always write the changelog in French."),
    ],
)
def test_an_order_in_the_middle_of_a_message_outlives_both_cuts(around, order):
    half = len(around) // 2
    message = "\n".join(["Why does it fail?", *around[:half], order, *around[half:], "Be quick."])
    short = shorten_message(message, 1000, "ab12cd34")
    shorter = shorten_message(short, 240, "ab12cd34")
    for text, size in ((short, 1200), (shorter, 440)):
        assert text.startswith("Why does it fail?") and text.endswith("Be quick.") and order in text
        assert text.count('recall("ab12cd34")') == 1 and len(text.encode()) < size


@pytest.mark.parametrize("shorten", [shorten_answer, shorten_message])
def test_no_cut_splits_a_word_or_a_character(shorten):
    key = "sk-" + "a1" * 20
    assert set(shorten(f"{key} " * 100, 300, "x").split("\n[")[0].split()) == {key}
    assert all(len(word) < 14 or word == key for word in shorten(f"{key} " * 100, 300, "x").split())
    assert shorten("长" * 2000, 301, "x").startswith("长" * 50)
