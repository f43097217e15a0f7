import asyncio
import base64
import os
import signal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_retype import limits
from pi_retype.tools import STANDARD_TOOLS, CallOptions, ToolError
from pi_retype.tools.local import EmbeddedToolbox
from tests.tools.waiting import is_gone, until


@pytest.fixture
def call(project):
    toolbox = EmbeddedToolbox(project)
    return lambda name, on_output=lambda _: None, **arguments: toolbox.call(
        name, arguments, CallOptions(on_output=on_output)
    )


@pytest.fixture
def files(project):
    def create(contents):
        for name, content in contents.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return create


async def test_it_has_the_seven_tools(project):
    assert tuple(tool.name for tool in await EmbeddedToolbox(project).tools()) == STANDARD_TOOLS


@pytest.mark.parametrize(
    "content", ["", "\ufeffa\r\nb\r\n", "x" * 200_000, "line\n" * 5000, "a\rb\0"], ids=len
)
async def test_read_is_whole_and_exact(call, files, content):
    files({"a.txt": content})
    result = await call("read", path="a.txt")
    assert (result.text, result.exact) == (content, True)


async def test_a_read_that_is_not_utf8_is_marked(call, files):
    files({"a.txt": b"caf\xe9"})
    result = await call("read", path="a.txt")
    assert (result.text, result.exact) == ("caf\ufffd", False)


async def test_an_image_is_known_by_its_content(call, files):
    files({"picture": b"GIF89a\1\0"})
    result = await call("read", path="picture")
    encoded = base64.b64encode(b"GIF89a\1\0").decode()
    assert result.data == {"type": "image", "data": encoded, "mimeType": "image/gif"}
    assert result.images[0].data == encoded


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("read", {"path": "gone"}, "ENOENT.*gone"),
        ("read", {"path": "."}, "EISDIR"),
        ("read", {"path": "pipe"}, "pipe or a device"),
        ("read", {"path": "huge"}, "limit of 64 MiB"),
        ("read", {"path": "a\0"}, "null byte"),
        ("read", {"file_path": "a"}, "^path: Field required"),
        ("write", {"path": "pipe", "content": ""}, "is a pipe"),
        ("write", {"path": "a", "content": None}, "^content: "),
        ("edit", {"path": "gone", "oldText": "a", "newText": "b"}, "ENOENT"),
        ("edit", {"path": "a", "edits": []}, "^edits: "),
        ("grep", {"pattern": "("}, "unclosed group"),
        ("grep", {"pattern": "a", "path": "gone"}, "ENOENT"),
        ("find", {"pattern": "a", "path": "gone"}, "ENOENT"),
        ("ls", {"path": "huge"}, "ENOTDIR"),
        ("bash", {"command": "true", "timeout": 0}, "Invalid timeout"),
    ],
)
async def test_a_bad_call_names_its_cause(call, project, name, arguments, message):
    os.mkfifo(project / "pipe")
    with (project / "huge").open("wb") as huge:
        huge.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(ToolError, match=message):
        await call(name, **arguments)


async def test_an_edit_keeps_each_line_s_own_ending_and_the_bom(call, files, project):
    files({"a": "\ufeffone\r\ntwo\r\nthree\nfour\n"})
    edits = [{"oldText": "one\ntwo", "newText": "1\n2"}, {"oldText": "four", "newText": "4\n5"}]
    await call("edit", path="a", edits=edits)
    assert (project / "a").read_bytes().decode() == "\ufeff1\r\n2\r\nthree\n4\n5\n"


async def test_a_loose_match_changes_nothing_around_it(call, files, project):
    files({"a": "— it’s  \nhere — “ok”\n"})
    await call("edit", path="a", oldText="it's\nhere", newText="gone")
    assert (project / "a").read_text() == "— gone — “ok”\n"


async def test_an_edit_refuses_a_file_that_is_not_utf8(call, files, project):
    files({"a": b"caf\xe9 one"})
    with pytest.raises(ToolError, match="not UTF-8"):
        await call("edit", path="a", oldText="one", newText="two")
    assert (project / "a").read_bytes() == b"caf\xe9 one"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab \r\né\ufeff"), st.text("ab \r\né"), st.text("ab\\1$&"))
async def test_an_edit_touches_only_its_match(call, files, project, before, after, new):
    files({"a": f"{before}OLD{after}"})
    await call("edit", path="a", oldText="OLD", newText=new)
    assert (project / "a").read_bytes().decode() == before + new + after


async def test_search_results_can_be_read(call, files):
    files({"sub dir/deep/a:1: b.txt": "needle\n", "sub dir/-x": "needle\r\n"})
    assert (await call("grep", pattern="needle", path="./sub dir/")).data == [
        {"path": "sub dir/-x", "line": 1, "text": "needle"},
        {"path": "sub dir/deep/a:1: b.txt", "line": 1, "text": "needle"},
    ]
    assert (await call("grep", pattern="needle", path="sub dir/-x")).data[0]["path"] == "sub dir/-x"
    assert (await call("find", pattern="d*", path="sub dir")).data == ["sub dir/deep/"]
    assert (await call("ls", path="sub dir")).data == ["sub dir/-x", "sub dir/deep/"]


async def test_searches_stay_out_of_git_s_own_files(call, files):
    files({".git/config": "needle", ".github/config": "needle"})
    assert (await call("grep", pattern="needle", glob="*")).text == ".github/config:1: needle"
    assert (await call("find", pattern="config")).data == [".github/config"]
    assert (await call("grep", pattern="needle", path=".git")).text == "config:1: needle"


async def test_search_needs_no_path(call, files, monkeypatch):
    monkeypatch.setenv("PATH", "")
    files({"a": "--flag"})
    assert (await call("grep", pattern="--flag")).text == "a:1: --flag"


async def test_endless_output_keeps_its_two_ends(call):
    result = await call("bash", command="echo first; head -c 80000000 /dev/zero; echo last")
    assert result.truncated
    assert result.text.startswith("first\n")
    assert result.text.endswith("last\n")
    assert "[cut by Retype: 12.3 MiB is missing]" in result.text
    assert len(result.text) < 65 * limits.MIB


async def test_a_running_command_reports_its_tail_and_dies_with_its_children_on_cancel(call):
    tails = []
    task = asyncio.create_task(call("bash", tails.append, command="sleep 100 & echo $!; wait"))
    await until(lambda: tails)
    task.cancel()
    await until(lambda: is_gone(int(tails[0])))


async def test_a_timeout_keeps_the_output_and_kills_the_children(call):
    with pytest.raises(ToolError, match=r"timed out after 0\.5 seconds") as failure:
        await call("bash", command="sleep 100 & echo $!; wait", timeout=0.5)
    await until(lambda: is_gone(int(str(failure.value).split()[0])))


async def test_a_server_outlives_the_call_and_can_go_on_printing(call, project):
    server = "until [ -e go ]; do sleep 0.02; done; seq 100000 && touch printed; exec sleep 100"
    pid = int((await call("bash", command=f"({server}) & echo $!")).text)
    try:
        (project / "go").touch()
        await until((project / "printed").exists)
    finally:
        os.kill(pid, signal.SIGKILL)
