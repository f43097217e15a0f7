"""What upstream servers answer with: long text, binary content, links and resources."""

import base64
import re
from contextlib import nullcontext
from pathlib import Path

import pytest
from mcp import types

from pi_retype.tools import CallOptions, Image, ToolError
from pi_retype.tools.mcp.content import Blobs, as_result
from pi_retype.tools.mcp.servers_file import Address
from tests.tools.servers import SHOP, SILENT, bare, filesystem, shop_over

pytestmark = pytest.mark.slow


def use(toolbox, name, **arguments):
    return toolbox.call(name, arguments, CallOptions())


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_a_text_of_megabytes_arrives_whole(front, transport):
    with nullcontext(SHOP) if transport == "stdio" else shop_over(transport) as entry:
        shop = front(shop=entry)
        result = await use(shop, "mcp__shop__ledger", rows=300_000)
        assert result.text.split("\n") == [f"row {n}" for n in range(300_000)]
        await shop.close()


async def test_the_published_file_server_gives_a_whole_file_and_finds_its_folder_by_roots(front, project):
    content = "".join(f"line {n} of a long file\r\n" for n in range(20_000))
    (project / "long.txt").write_bytes(content.encode())
    files = front(files=filesystem())
    while project.name not in (await use(files, "mcp__files__list_allowed_directories")).text:
        pass  # it asks for the roots after the handshake
    assert (await use(files, "mcp__files__read_text_file", path="long.txt")).text == content


def test_roots_do_not_widen_the_folders_that_a_file_server_was_given(project):
    (project / "docs").mkdir()
    assert Address(command="files", args=("-y", "docs", "/")).roots(project) == [project / "docs", Path("/")]
    assert Address(command="uv", args=("--directory", "docs", "run")).roots(project) == [project]


def embedded(data, mime_type):
    blob = types.BlobResourceContents(
        uri="shop://a", blob=base64.b64encode(data).decode(), mime_type=mime_type
    )
    return [types.EmbeddedResource(resource=blob)]


def test_an_embedded_blob_is_text_an_image_or_a_file():
    blobs = Blobs()
    assert as_result("shop", embedded("é".encode(), "text/csv; charset=utf-8"), None, blobs).text == "é"
    assert as_result("shop", embedded(b"GIF", "image/gif"), None, blobs).images == (
        Image("R0lG", "image/gif"),
    )
    for data, mime_type in [(b"%PDF\xff", "application/pdf"), (b"caf\xe9", "text/plain"), (b"\0", None)]:
        result = as_result("shop", embedded(data, mime_type), None, blobs)
        path = Path(re.fullmatch(r"\[Binary resource shop://a \(.*\) saved to (.*)\]", result.text)[1])
        assert (path.read_bytes(), result.exact) == (data, False)
    blobs.close()
    assert not path.parent.exists()


async def test_resources_are_listed_and_read_by_pi_s_tools(front, project):
    shop = front(shop=SHOP, plain=bare(project, []), dead={"command": "false"})
    link = await use(shop, "mcp__shop__hours")
    assert (
        link.text
        == '[Resource shop://hours "hours" (text/plain). Read it with read_mcp_resource (server "shop")]'
    )
    read = await use(shop, "read_mcp_resource", server="shop", uri="shop://hours")
    contents = [{"uri": "shop://hours", "mimeType": "text/plain", "text": "9 to 5"}]
    assert (read.text, read.data) == (
        "9 to 5",
        {"server": "shop", "uri": "shop://hours", "contents": contents},
    )

    listed = (await use(shop, "list_mcp_resources")).data
    assert [(item["server"], item["uri"]) for item in listed["resources"]] == [("shop", "shop://hours")]
    assert [error["server"] for error in listed["errors"]] == ["dead"]
    templates = (await use(shop, "list_mcp_resource_templates", server="shop")).data
    assert [item["uriTemplate"] for item in templates["resourceTemplates"]] == ["shop://fruit/{name}"]
    for server, uri, fault in [("plain", "a:b", "No MCP server named plain has"), ("shop", "a:b", "a:b")]:
        with pytest.raises(ToolError, match=fault):
            await use(shop, "read_mcp_resource", server=server, uri=uri)


async def test_a_hidden_server_s_resources_are_out_of_reach(front):
    shop = front(shop={**SILENT, "exposure": "hidden"})
    assert await shop.tools() == []
    with pytest.raises(ToolError, match="No MCP server named shop"):
        await use(shop, "read_mcp_resource", server="shop", uri="shop://hours")
