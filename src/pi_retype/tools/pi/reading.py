"""Makes a whole file of the pages that Pi's `read` gives."""

import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Iterable

from pi_retype.limits import PI_FILE_BYTES, format_size
from pi_retype.tools import Arguments, Result, ToolError
from pi_retype.tools.editing import whole_number
from pi_retype.tools.paths import Files
from pi_retype.tools.pi.answer import Answer, Execute

_PAGE_LINES = 2000
_LINES_ABOVE = 200  # a hook that hides a block, such as a private key, must see where it starts
_NOTICE = re.compile(r"\[(Showing lines |\d+ more lines in file).*\. Use offset=(\d+) to continue\.\]")


async def read(execute: Execute, arguments: Arguments, files: Files) -> Result:
    page = (await execute("read", arguments)).unless_error()
    if page.images:
        image = page.images[0]  # an older Pi gives no data, and none does once a hook has replaced the result
        return Result(page.text, {**image.to_json(), "note": page.text}, images=page.images)
    path, limit = str(arguments.get("path")), whole_number(arguments.get("limit"))
    first = offset = max(1, whole_number(arguments.get("offset")) or 1)
    end = None if limit is None else first + limit
    texts: list[str] = []
    suspect, size = False, 0
    while True:
        _refuse_if_impossible(page, path, offset, size)
        text, next_offset = _without_notice(page, offset, end)
        texts.append(text)
        size += len(text)
        suspect = suspect or page.structured != page.text or "\ufffd" in text
        if next_offset is None:
            break
        offset = next_offset
        rest = {"offset": offset} if end is None else {"offset": offset, "limit": end - offset}
        page = (await execute("read", {**arguments, **rest})).unless_error()
    text = "\n".join(texts)
    # A hook can also change a call's arguments, so the file itself is the best judge.
    content = files.content(files.spelling(path)) if files.is_local or suspect else None
    if content is None:
        return Result(text, exact=not suspect)
    if first > 1 or end is not None:
        content = b"\n".join(content.split(b"\n")[first - 1 : end and end - 1])
    return Result(text, exact=content == text.encode(errors="surrogatepass"))


async def pages_with(
    execute: Execute, path: str, lines: Iterable[int]
) -> AsyncIterator[tuple[int, str, list[int]]]:
    """The pages that hold these lines: each one's first line number, its text, and its share of them."""
    left, offset = sorted(lines), 1
    while left:
        if left[0] >= offset + _PAGE_LINES:
            offset = left[0] - _LINES_ABOVE
        page = (
            await execute("read", {"path": path} | ({"offset": offset} if offset > 1 else {}))
        ).unless_error()
        is_too_long = (page.details.get("truncation") or {}).get("firstLineExceedsLimit")
        text, following = ("", offset + 1) if is_too_long else _without_notice(page, offset, None)
        count = len(left) if following is None else bisect_left(left, following)
        yield offset, text, left[:count]
        left, offset = left[count:], following or offset


def _refuse_if_impossible(page: Answer, path: str, offset: int, size_so_far: int) -> None:
    truncation = page.details.get("truncation") or {}
    if truncation.get("firstLineExceedsLimit"):
        raise ToolError(
            f"Line {offset} of {path} is over 50 KiB, which Pi cannot read. Use a command.", kind="too-large"
        )
    if (size := size_so_far + truncation.get("totalBytes", 0)) > PI_FILE_BYTES:
        raise ToolError(
            f"{path} is {format_size(size)}, over the limit of {format_size(PI_FILE_BYTES)} for one read. "
            "Use offset and limit, grep, or a command.",
            kind="too-large",
        )


def _without_notice(page: Answer, offset: int, end: int | None) -> tuple[str, int | None]:
    """The page's own text, and the offset of the next page. A file may itself end in such a notice."""
    body, _, last = page.text.rpartition("\n\n")
    notice = _NOTICE.fullmatch(last.rstrip("\n"))
    if lines := (page.details.get("truncation") or {}).get("outputLines"):
        return body if notice else page.text, offset + lines
    if notice and int(notice[2]) == end:
        return body, None
    if notice and notice[1] == "Showing lines " and page.structured is None and int(notice[2]) > offset:
        return body, int(notice[2])  # a hook replaced the details too
    return page.text, None
