"""Makes a whole file of the pages that Pi's `read` gives."""

import contextlib
import os
import re
from pathlib import Path
from typing import Any

from pi_retype.limits import PI_FILE_BYTES, format_size
from pi_retype.tools import Arguments, Result, ToolError
from pi_retype.tools.paths import absolute
from pi_retype.tools.pi.answer import Answer, Execute

_NOTICE = re.compile(r"\[(Showing lines |\d+ more lines in file).*\. Use offset=(\d+) to continue\.\]")


async def read(execute: Execute, arguments: Arguments, cwd: Path, *, is_local: bool) -> Result:
    """`is_local` says that the tool is Pi's own, and not one that reads over SSH, say."""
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
    file = absolute(cwd, path)
    same = _same_as_on_disk(text, file, first, end) if is_local or suspect else None
    if same is None and is_local and not os.path.exists(file):
        same = False  # Pi has read a file whose name only looks the same, and would not write to that one
    return Result(text, exact=not suspect if same is None else same)


def whole_number(value: Any) -> int | None:
    """Pi takes a number written as text too."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return int(float(value))
    return None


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


def _same_as_on_disk(text: str, file: str, first: int, end: int | None) -> bool | None:
    """A hook can rewrite a result and leave no trace, so only the file can tell. None if it cannot."""
    try:
        if not os.path.isfile(file) or os.path.getsize(file) > PI_FILE_BYTES:
            return None
        with open(file, "rb", buffering=0) as opened:
            content = opened.readall()
    except OSError:
        return None
    if first > 1 or end is not None:
        content = b"\n".join(content.split(b"\n")[first - 1 : end and end - 1])
    return content == text.encode(errors="surrogatepass")
