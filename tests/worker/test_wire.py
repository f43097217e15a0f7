import asyncio
import contextlib
import itertools
import json

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pi_retype.worker.wire import FrameReader, WireError, encode_frame
from tests.gateways import UNRESTRICTED, gateway_in

pytestmark = pytest.mark.slow

texts = st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(["\ud800", "a\nb", "\u2028"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
frames = st.dictionaries(texts, values, max_size=3)
cuts = st.lists(st.integers(0, 300))


def read(stream, cuts, max_bytes=10**6):
    reader, places = FrameReader(max_bytes), [0, *sorted(cuts), None]
    for start, end in itertools.pairwise(places):
        yield from reader.feed(stream[start:end])


@given(st.lists(frames, max_size=4), cuts)
def test_frames_arrive_whole_however_the_stream_is_split(sent, cuts):
    assert list(read(b"".join(map(encode_frame, sent)), cuts)) == sent


@given(st.integers(0, 200), cuts)
def test_a_frame_is_refused_exactly_when_it_is_over_the_limit(length, cuts):
    frame = {"a": "x" * length}
    fits = len(encode_frame(frame)) - 1 <= 100
    with contextlib.nullcontext() if fits else pytest.raises(WireError, match="over the limit of 100 B"):
        assert list(read(encode_frame(frame), cuts, 100)) == [frame]


@given(frames, st.binary().filter(lambda line: b"{" not in line), cuts)
@example({}, b"[" * 100_000, [])
@example({}, b'{"a": "\xff"}', [])
@example({}, b'{"a": ' + b"1" * 5000 + b"}", [])
def test_garbage_is_an_error_that_spares_the_frames_before_it(frame, garbage, cuts):
    received = read(encode_frame(frame) + garbage + b"\n", cuts)
    assert next(received) == frame
    with pytest.raises(WireError, match="not a frame"):
        next(received)


def writing(language, expression):
    """A stage that writes to its worker's end of the wire."""
    if language == "python":
        return f'open(4, "wb", closefd=False).write(({expression}).encode())\nreturn 1'
    return f'require("node:fs").writeFileSync(4, {expression})\nreturn 1'


@pytest.mark.parametrize(
    ("language", "expression", "complaint"),
    [
        ("typescript", r'"hello\n"', "not a frame: b'hello'"),
        ("python", r'"{}\n"', "an unknown frame"),
        ("typescript", '"x".repeat(70 * 2**20)', "over the limit of 65 MiB"),
        ("python", r"""'{"type": "request", "id": 1, "method": "", "params": {}}\n' * 65""", "over 64 calls"),
        ("python", r"""'{"type": "end", "failures": [], "changes": {"a": 1e999}}\n'""", "an unusable frame"),
        ("python", r"""'{"type": "end", "failures": [], "changes": {"a": NaN}}\n'""", "an unusable frame"),
    ],
)
async def test_a_stage_that_writes_to_the_wire_fails_alone(project, language, expression, complaint):
    async with gateway_in(project, language, settings=UNRESTRICTED) as gateway:
        reply = await gateway.run(writing(language, expression), timeout_ms=200_000)
        assert reply.is_error
        assert complaint in reply.text
        assert (await gateway.run("return 2")).text == "2"


odd = (
    values | st.fixed_dictionaries({"$call": values, "text": values}) | st.just({"type": "image", "data": 1})
)
failures = st.lists(st.fixed_dictionaries({"message": odd, "line": st.integers() | odd}) | odd, max_size=2)
methods = st.sampled_from(["tool", "recall", "describe", "search", "src.show", "src.find", "other"])
params = st.dictionaries(st.sampled_from(["name", "args", "id", "names", "query", "places"]), odd)
forged = st.one_of(
    st.fixed_dictionaries({"type": st.just("print"), "values": st.lists(odd, max_size=3)}),
    st.fixed_dictionaries({"type": st.just("write"), "text": odd}),
    st.fixed_dictionaries(
        {"type": st.just("request"), "id": st.integers(), "method": methods, "params": params}
    ),
    st.fixed_dictionaries(
        {"type": st.just("end"), "failures": failures},
        optional={"value": odd, "changes": odd, "removals": odd},
    ),
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(sent=st.lists(forged, min_size=1, max_size=4))
def test_whatever_frames_a_stage_forges_its_run_ends_with_a_reply_and_a_record(project, sent):
    async def play():
        async with gateway_in(project) as gateway:
            lines = "".join(json.dumps(frame) + "\n" for frame in sent)
            reply = await gateway.run(writing("python", "texts.lines"), texts={"lines": lines})
            assert gateway.records.summary(reply.run_id).status in ("succeeded", "failed")
            assert gateway.records.read(reply.run_id, "reply.txt") == reply.text
            assert encode_frame(gateway.state)

    asyncio.run(play())
