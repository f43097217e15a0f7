import random
import re

from pi_retype.source.find import find
from pi_retype.source.passages import Seen
from pi_retype.source.show import show

BIG = "".join(f"def f{n}():\n    é = {n}\n    return é\n\n" for n in range(500))


async def test_lines_that_were_cut_are_not_called_shown(call, save):
    save("big.py", BIG)
    text = (await show(call, ["big.py:1-2000", "big.py#f250", "big.py#f1"])).render(Seen(), 1000)
    assert re.search(r"\[not shown: big\.py:\d+-2000\]\n== big\.py:1001-1003 f250\ndef f250", text)
    assert text.startswith("== big.py:1-") and "to the end" not in text
    assert text.endswith("== big.py:5-7 f1 (shown above)")


async def test_long_places_share_the_room_equally(call, save):
    for number in range(9):
        save(f"{number}.txt", "0123456789\n" * 500)
    text = (await show(call, [f"{number}.txt" for number in range(9)])).render(Seen(), 9000)
    shown = [int(last) for last in re.findall(r"== \d\.txt:1-(\d+)", text)]
    assert len(shown) == 9
    assert max(shown) - min(shown) <= 2 and min(shown) > 80


async def test_a_line_over_the_budget_shows_its_start(call, save):
    save("a.txt", "é" * 5000 + "\nb\n")
    text = (await show(call, ["a.txt:1-2"])).render(Seen(), 400)
    assert re.fullmatch(r"== a.txt:1, the start of 5000 characters\né+…\n\[not shown: a.txt:2-2\]", text)


async def test_within_any_budget_each_line_is_shown_or_named(call, save):
    save("big.py", BIG)
    chance, lines = random.Random(1), BIG.split("\n")
    for _ in range(60):
        starts = chance.sample(range(1, 1700), chance.randint(1, 12))
        ranges = [range(start, start + chance.choice([1, 5, 300])) for start in starts]
        budget = chance.choice([400, 1000, 6000])
        text = (await show(call, [f"big.py:{r[0]}-{r[-1]}" for r in ranges])).render(Seen(), budget)
        assert len(text.encode()) <= budget
        named = {
            n for a, b in re.findall(r"(?<!== )big\.py:(\d+)-(\d+)", text) for n in range(int(a), int(b) + 1)
        }
        for number in {n for each in ranges for n in each} - named:
            assert "é =" not in lines[number - 1] or lines[number - 1] in text.split("\n")


async def test_any_listing_keeps_to_its_budget(call, save):
    save("big.py", BIG)
    listings = [await find(call, "é"), await show(call, ["big.py", *(f"big.py#g{n}" for n in range(30))])]
    for listing in listings:
        for budget in range(100, 3000, 97):
            assert 0 < len(listing.render(Seen(), budget).encode()) <= budget
