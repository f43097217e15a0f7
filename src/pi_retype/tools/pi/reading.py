"""Makes a whole file of the pages that Pi's `read` gives."""

import re
from bisect import bisect_left
from collections.abc import AsyncIterator, Iterable

from pi_retype.limits import PI_FILE_BYTES, format_size
from pi_retype.tools import Arguments, Result, ToolError, cut_mark
from pi_retype.tools.editing import CutRead, is_utf8, whole_number
from pi_retype.tools.paths import Files
from pi_retype.tools.pi.answer import Answer, Execute

_PAGE_LINES = 2000
_LINES_ABOVE = 200  # a hook that hides a block, such as a private key, must see where it starts
_NOTICE = re.compile(r"\[(Showing lines |\d+ more lines in file).*\. Use offset=(\d+) to continue\.\]")
_JSON_STRING_LINE = re.compile(rb'( *(?:"[\w/+.-]{1,60}": )?)"(?:[^"\\]++|\\.)*+"(,?\r?)')


async def read(execute: Execute, arguments: Arguments, files: Files) -> Result:
    page = (await execute("read", arguments)).unless_error()
    if page.images:
        # Build `data` from the image: Pi gives none if it is older, or if a hook has replaced the result.
        image = page.images[0]
        return Result(page.text, {**image.to_json(), "note": page.text}, images=page.images)
    path, limit = str(arguments.get("path")), whole_number(arguments.get("limit"))
    first = offset = max(1, whole_number(arguments.get("offset")) or 1)
    end = None if limit is None else first + limit
    texts: list[str] = []
    suspect, size = False, 0
    long_lines: dict[int, bytes] = {}
    while True:
        if _starts_with_long_line(page):
            text, long_lines[len(texts)] = _long_line_of_notebook(files, path, offset)
            next_offset = None if offset + 1 == end else offset + 1
        else:
            _refuse_if_too_large(page, path, size)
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
    pages = (long_lines.get(index) or each.encode(errors="surrogatepass") for index, each in enumerate(texts))
    is_same = content == b"\n".join(pages)
    if long_lines and is_same and is_utf8(content):
        return CutRead(text, exact=False, uncut=content.decode())
    return Result(text, exact=is_same and not long_lines)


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
        is_too_long = _starts_with_long_line(page)
        text, following = ("", offset + 1) if is_too_long else _without_notice(page, offset, None)
        count = len(left) if following is None else bisect_left(left, following)
        yield offset, text, left[:count]
        left, offset = left[count:], following or offset


def _starts_with_long_line(page: Answer) -> bool:
    return bool((page.details.get("truncation") or {}).get("firstLineExceedsLimit"))


def _long_line_of_notebook(files: Files, path: str, number: int) -> tuple[str, bytes]:
    """Reads a line that is too long for Pi. Gives it with a mark in place of its string, and its bytes."""
    is_notebook = files.is_local and path.lower().endswith(".ipynb")
    content = files.content(files.spelling(path)) if is_notebook else None
    lines = (content or b"").split(b"\n", number)
    if len(lines) <= number or not (line := _JSON_STRING_LINE.fullmatch(lines[number - 1])):
        raise ToolError(
            f"Line {number} of {path} is over 50 KiB, which Pi cannot read. Use a command.", kind="too-large"
        )
    return f'{line[1].decode()}"{cut_mark(format_size(len(line[0])))}"{line[2].decode()}', line[0]


def _refuse_if_too_large(page: Answer, path: str, size_so_far: int) -> None:
    truncation = page.details.get("truncation") or {}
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
