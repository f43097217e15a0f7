import json
import os
from pathlib import Path

import jsonschema
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pi_retype.configuration import Configuration
from pi_retype.languages import snake_case
from pi_retype.prompt import users_prompt
from pi_retype.settings import (
    KEYS,
    RULE_MODES,
    SANDBOXES,
    Settings,
    SettingsError,
    load_settings,
)
from tests.gateways import save_settings

SCHEMA = json.loads((Path(__file__).parents[1] / "retype.schema.json").read_text())
EVERYTHING = {
    "foregroundMs": 1,
    "bridgeTimeoutMs": 2,
    "maxOutputBytes": 600,
    "rules": ["删除", "rm -rf"],
    "ruleMode": "reject",
    "interceptor": ["cat"],
    "directTools": ["todo"],
    "language": "python",
    "sandbox": "bubblewrap",
    "enabled": False,
    "archiveTokens": 9000,
    "keepDays": 3,
    "askTokens": 7,
}
on_the_same_files = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
)


def own_prompt(agent_dir, project, trust, notify):
    return users_prompt(Configuration(cwd=project, agent_dir=agent_dir, trust=trust, on_notice=notify))


def as_json(loaded):
    return json.loads(json.dumps({key: getattr(loaded, snake_case(key)) for key in KEYS}))


@pytest.fixture
def load(agent_dir, project):
    def load(user, of_project=None, trust="undecided"):
        if isinstance(user, bytes):
            (agent_dir / "retype.json").write_bytes(user)
        else:
            save_settings(agent_dir / "retype.json", **user)
        save_settings(project / ".pi/retype.json", **of_project or {})
        return load_settings(agent_dir, project, trust)

    return load


def test_the_schema_describes_every_key_with_its_default(agent_dir, project):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    described = {key: each for key, each in SCHEMA["properties"].items() if key != "$schema"}
    assert all(each["description"] for each in described.values())
    defaults = {key: each.get("default") for key, each in described.items()}
    assert defaults == as_json(load_settings(agent_dir, project, "trusted"))


numbers = st.sampled_from([-1, 0, 1, 1.0, 1.5, 511, 512, 2**31 - 1, 2**31, 1e300])
words = st.sampled_from(["", "a", "a\n", "a\0", "5", "python", "typescript", *RULE_MODES, *SANDBOXES])
scalars = st.none() | st.booleans() | numbers | words


@settings(on_the_same_files, max_examples=250)
@given(
    st.sampled_from([*KEYS, "$schema", "rule"]), scalars | st.lists(words | scalars, max_size=2) | st.just({})
)
def test_the_schema_and_the_code_accept_the_same_files(load, key, value):
    if jsonschema.Draft202012Validator(SCHEMA).is_valid({key: value}):
        assert as_json(load({key: value})).get(key, value) == value
    else:
        with pytest.raises(SettingsError, match=f'retype.json: .*"{key}"'):
            load({key: value})


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_works_as_editors_save_it(load, start, line_end):
    text = json.dumps({"$schema": "x", **EVERYTHING}, indent="\t", ensure_ascii=False)
    assert as_json(load((start + text.replace("\n", line_end)).encode())) == EVERYTHING
    assert as_json(load((start + line_end).encode())) == as_json(Settings())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"rule": []}', 'unknown key "rule". Write "rules".'),
        (b'{"colour": 1}', "Remove it; the keys are foregroundMs,"),
        (b'{"rules": "rm"}', '"rules" must be a list of one-line strings, none empty, not "rm".'),
        (b'{"foregroundMs": NaN}', "must be a whole number"),
        (b'{"rules": ["a"], "rules": []}', '"rules" is set twice'),
        (b'{\n"rules": [],\n}', "no trailing commas"),
        (b'{\n// why\n"rules": []}', "line 2"),
        (b"[]", "must hold one JSON object"),
        ("{}".encode("utf-16"), "Save it as UTF-8"),
        pytest.param(b" " * 2**21, "over the limit of 1 MiB", id="huge"),
    ],
)
def test_a_wrong_file_is_named_with_the_fix(load, agent_dir, content, message):
    with pytest.raises(SettingsError) as raised:
        load(content)
    assert str(raised.value).startswith(str(agent_dir / "retype.json"))
    assert message in str(raised.value)


@on_the_same_files
@given(st.integers(0, 250), st.integers(0, 3), st.binary(max_size=3))
@example(0, 999, b'{"rules":' + b"[" * 100_000)
@example(0, 999, rb'{"rules": "\ud800"}')
def test_a_damaged_file_loads_or_is_named(load, at, dropped, added):
    whole = json.dumps(EVERYTHING).encode()
    try:
        loaded = as_json(load(whole[:at] + added + whole[at + dropped :]))
    except SettingsError as error:
        assert b"retype.json" in str(error).encode()
    else:
        jsonschema.validate({key: value for key, value in loaded.items() if value is not None}, SCHEMA)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_a_project_file_that_is_not_a_file_is_never_opened(agent_dir, project, make):
    (project / ".pi").mkdir()
    make(project / "endless")
    for name in ("retype.json", "retype.md"):
        (project / ".pi" / name).symlink_to(project / "endless")
    with pytest.raises(SettingsError, match="not a regular file"):
        load_settings(agent_dir, project, "undecided")
    notices = []
    assert own_prompt(agent_dir, project, "undecided", notices.append) is None
    assert "not a regular file" in notices[0]


def test_a_link_to_a_file_that_is_gone_does_not_switch_the_rules_off(agent_dir, project):
    (agent_dir / "retype.json").symlink_to("dotfiles/retype.json")
    with pytest.raises(SettingsError, match="a link to a file that does not exist"):
        load_settings(agent_dir, project, "undecided")


def test_a_trusted_project_replaces_the_user_s_keys(load, project, agent_dir):
    loaded = load(EVERYTHING, {"rules": [], "sandbox": "off", "interceptor": ["./check"]}, "trusted")
    assert as_json(loaded) == EVERYTHING | {"rules": [], "sandbox": "off", "interceptor": ["./check"]}
    assert (loaded.interceptor_dir, loaded.notices) == (project, ())
    assert (loaded.origins["rules"].parent, loaded.origins["enabled"].parent) == (project / ".pi", agent_dir)


files = st.fixed_dictionaries(
    {},
    optional={
        **{key: st.just(value) for key, value in EVERYTHING.items()},
        "foregroundMs": st.integers(0, 9),
        "rules": st.lists(st.sampled_from("abc")),
        "ruleMode": st.sampled_from(RULE_MODES),
        "sandbox": st.sampled_from(SANDBOXES),
        "interceptor": st.sampled_from([None, ["a"], ["b"]]),
    },
)


@on_the_same_files
@given(files, files, st.sampled_from(["undecided", "refused"]))
def test_a_project_that_is_not_trusted_loosens_nothing(load, agent_dir, user, of_project, trust):
    alone, loaded = as_json(load(user)), load(user, of_project, trust)
    asked, got = alone | of_project, as_json(loaded)
    assert set(got["rules"]) == {*alone["rules"], *asked["rules"]}
    for key, order in (("ruleMode", RULE_MODES), ("sandbox", SANDBOXES)):
        assert got[key] == max(alone[key], asked[key], key=order.index)
    for key in ("foregroundMs", "bridgeTimeoutMs", "maxOutputBytes"):
        assert got[key] == asked[key]
    for key in ("interceptor", "directTools", "language", "enabled", "keepDays"):
        assert got[key] == alone[key]
        assert (key in of_project) == any(key in notice.split(" in ")[0] for notice in loaded.notices)
    assert loaded.interceptor_dir == agent_dir


@pytest.mark.parametrize(
    ("trust", "expected"), [("trusted", "项目"), ("undecided", "项目"), ("refused", "mine")]
)
def test_the_project_s_prompt_comes_first_unless_trust_was_refused(agent_dir, project, trust, expected):
    (project / ".pi").mkdir()
    (project / ".pi/retype.md").write_text("项目")
    (agent_dir / "retype.md").write_text("mine")
    assert own_prompt(agent_dir, project, trust, pytest.fail) == expected


def test_a_prompt_works_with_a_bom_and_crlf(agent_dir, project):
    (agent_dir / "retype.md").write_bytes("\ufeffone\r\nдва\r\n".encode())
    assert own_prompt(agent_dir, project, "trusted", pytest.fail) == "one\nдва"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \r\n", "is empty"),
        ("é".encode("cp1252"), "not UTF-8"),
        ("hi".encode("utf-16"), "not UTF-8"),
        ("hi".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_an_unusable_prompt_gives_way_to_the_shipped_one_with_a_notice(agent_dir, project, content, cause):
    notices = []
    (agent_dir / "retype.md").write_bytes(content)
    assert own_prompt(agent_dir, project, "trusted", notices.append) is None
    assert cause in notices[0]


@pytest.mark.parametrize("trust", ["trusted", "undecided"])
def test_only_a_trusted_projects_prompt_may_be_a_link_out_of_it(agent_dir, project, tmp_path, trust):
    (tmp_path / "private").write_text("private")
    (project / ".pi").mkdir(exist_ok=True)
    (project / ".pi/retype.md").symlink_to(tmp_path / "private")
    notices = []
    prompt = own_prompt(agent_dir, project, trust, notices.append)
    assert (prompt == "private", len(notices)) == ((True, 0) if trust == "trusted" else (False, 1))
