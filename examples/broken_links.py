# Which links in the Markdown files lead to no file? Fails if there are any, so it can run in CI.
# ruff: noqa: F704, F706, F821 (a stage is a function body, and is given `tools`)
import asyncio
import posixpath
import re
from urllib.parse import unquote

LINK = r"\]\(([^)#:\s]+)[)#\s]"  # no colon, so no URLs

links = []
for hit in (await tools.grep(pattern=LINK, glob="*.md", limit=10_000)).data:
    for target in re.findall(LINK, re.sub("`.*?`", "", hit["text"])):
        folder = "" if target.startswith("/") else posixpath.dirname(hit["path"])
        links.append((hit, target, posixpath.normpath(posixpath.join(folder, unquote(target).lstrip("/")))))


async def exists(path):
    try:
        await tools.read(path=path, limit=1)
    except ToolError as error:
        return "ENOENT" not in str(error)
    return True


found = await asyncio.gather(*(exists(path) for _, _, path in links))
for (hit, target, _), ok in zip(links, found, strict=True):
    if not ok:
        print(f"{hit['path']}:{hit['line']}: {target}")
if not all(found):
    raise ValueError(f"{found.count(False)} of {len(links)} links are broken")
return f"All {len(links)} links lead to a file."
