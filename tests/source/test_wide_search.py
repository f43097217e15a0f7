from pi_retype.source.find import find
from pi_retype.source.passages import Seen

OLD = """\
import warnings


def old():
    warnings.warn("old", Removed)
    return new()


class Box:
    def __init__(self, size=None):
{padding}        if size is not None:
            warnings.warn(
                "size",
                Removed,
            )
        self.size = size


def unused():
    raise Removed


register(Removed)
"""


async def test_each_hit_stands_in_its_block_under_its_definition_and_its_uses(call, save):
    save("lib/a.py", OLD.format(padding="        self.a = 1\n" * 100))
    save("tests/test_a.py", "def test_old():\n    old()\n    old(Box)\n")
    listing = await find(call, "Removed", path="lib", wide=True)
    assert listing.text == (
        "== lib/a.py\n"
        "#old 4-6; used tests/test_a.py:2,3\n"
        '4-def old():\n5:    warnings.warn("old", Removed)\n6-    return new()\n'
        "#Box.__init__ 10-116; used here 9, tests/test_a.py:3\n"
        "111-        if size is not None:\n112-            warnings.warn(\n"
        '113-                "size",\n114:                Removed,\n115-            )\n'
        "#unused 119-120; no uses\n119-def unused():\n120:    raise Removed\n"
        "#\n123:register(Removed)"
    )


async def test_blocks_shrink_until_every_hit_fits(call, save):
    for number in range(50):
        save(
            f"m{number}.py",
            f"def f{number}():\n" + "    a_step()\n" * 40 + "    if a:\n        warn(Removed)\n",
        )
    listing = await find(call, "Removed", wide=True)
    assert listing.text.count("42-    if a:\n43:        warn(Removed)") == 50
    assert len(listing.text) < 16384
    assert all("symbol" in hit for hit in listing.data)


async def test_what_does_not_fit_is_counted(call, save):
    for number in range(50):
        save(f"m{number:02}.py", "warn(Removed)\n" * 10)
    listing = await find(call, "Removed", wide=True, budget=4000)
    assert "Too many for one reply: go on by path.\nMore hits: m03.py 10, " in listing.text
    assert len(listing.data) == 500


async def test_uses_are_counted_once_and_in_the_whole_project(call, save):
    file = save("lib/a.py", "def old():\n\n    raise Removed\n")
    save("b.py", "old()\n")
    seen = Seen()
    (await find(call, "Removed")).render(seen)
    listing = await find(call, "Removed", path=str(file.parent), wide=True)
    assert listing.render(seen) == f"== {file}\n#old 1-3; used b.py:1\n1-def old():\n2-\n3:    raise Removed"
