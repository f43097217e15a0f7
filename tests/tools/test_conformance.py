"""The same stages on the embedded tools and in the real Pi, each on its own copy of one tree."""

import asyncio
import json
from dataclasses import dataclass

import pytest

from pi_retype import Retype
from tests.driver import Model, Pi, stage
from tests.tools.conformance_cases import CASES, FILES, PRELUDE, SCHEMAS

pytestmark = pytest.mark.slow

BODIES = {**{name: body for name, (body, _) in CASES.items()}, "schemas": SCHEMAS}
STAGES = [f"{PRELUDE}\nreturn JSON.stringify(await (async () => {{ {body} }})())" for body in BODIES.values()]


@dataclass
class Played:
    replies: dict
    files: dict

    def value(self, name):
        """Notes, as on a command that failed, may follow the value."""
        assert self.replies[name][0] in '[{"0123456789', self.replies[name]
        return json.JSONDecoder().raw_decode(self.replies[name])[0]


def play(folder, host):
    project = folder / "my project"
    for name, content in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    replies = dict(zip(BODIES, host(folder / "agent", project), strict=True))
    return Played(
        replies, {f.relative_to(project): f.read_bytes() for f in project.rglob("*") if f.is_file()}
    )


def in_pi(agent_dir, project):
    with Model() as model:
        pi = Pi(agent_dir, project, model)
        pi.add_retype()
        return pi.play(*(stage(code, timeout_ms=60_000) for code in STAGES))


def in_the_library(agent_dir, project):
    async def run_all():
        async with Retype(cwd=project, language="typescript") as retype:
            return [(await retype.run(code)).text for code in STAGES]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PI_CODING_AGENT_DIR", str(agent_dir))
        return asyncio.run(run_all())


@pytest.fixture(scope="module")
def on_pi(tmp_path_factory):
    return play(tmp_path_factory.mktemp("pi"), in_pi)


@pytest.fixture(scope="module")
def on_embedded(tmp_path_factory):
    return play(tmp_path_factory.mktemp("embedded"), in_the_library)


@pytest.mark.parametrize("name", CASES)
def test_both_return_what_is_expected(on_embedded, on_pi, name):
    _, expected = CASES[name]
    assert on_embedded.value(name) == expected
    assert on_pi.value(name) == expected


def test_both_take_the_same_arguments(on_embedded, on_pi):
    assert on_embedded.value("schemas") == on_pi.value("schemas")
    assert on_pi.value("schemas")["edit"]["required"] == ["path", "edits"]


def test_both_leave_the_same_files(on_embedded, on_pi):
    assert on_embedded.files == on_pi.files
    contents = {str(path): content for path, content in on_pi.files.items()}
    assert contents["read/long"] == FILES["read/long"].replace("line 4000", "LINE 4000").encode()
    assert contents["read/latin1"] == FILES["read/latin1"]
