import asyncio

import pytest

from pi_retype.tools.standard import StandardToolbox


@pytest.mark.parametrize(("other", "waits"), [("a.py", True), ("./sub/../A.py", True), ("b.py", False)])
async def test_every_spelling_of_a_file_takes_the_same_lock(project, other, waits):
    """On macOS, `A.py` is `a.py`."""
    toolbox, release = StandardToolbox(None, project), asyncio.Event()
    holders = []

    async def hold(path):
        async with toolbox.lock(path):
            holders.append(path)
            await release.wait()

    both = asyncio.gather(hold("A.py"), hold(other))
    await asyncio.sleep(0)
    assert holders == (["A.py"] if waits else ["A.py", other])
    release.set()
    await both
