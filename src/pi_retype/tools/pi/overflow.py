"""Fetches the whole of a text that Pi cut, from the file in which Pi saved it."""

from collections.abc import Callable
from pathlib import Path

from pi_retype.tools import Arguments, ToolError
from pi_retype.tools.pi.answer import Answer, Execute
from pi_retype.tools.pi.reading import read


async def fetch_whole(
    execute: Execute, cut: Answer, agrees: Callable[[str], bool], *, was_rewritten: bool
) -> str | None:
    """The whole text, if Pi's `read` gives it and it `agrees` with the part that was kept.

    The file has passed no hook. So if a hook rewrote the cut result, the file counts only if a hook rewrites
    the pages of the read as well: a hook that watches just the first tool must not be got around.
    """
    pages: list[Answer] = []

    async def watched(tool: str, arguments: Arguments) -> Answer:
        pages.append(await execute(tool, arguments))
        return pages[-1]

    if not isinstance(path := cut.details.get("fullOutputPath"), str):
        return None
    try:
        whole = await read(watched, {"path": path}, Path("/"), is_local=False)
    except ToolError:
        return None
    is_guarded = not was_rewritten or any(page.structured != page.text for page in pages)
    return whole.text if is_guarded and not whole.images and agrees(whole.text) else None
