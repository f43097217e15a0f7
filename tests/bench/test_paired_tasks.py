"""Task files, arms and their order."""

import pytest

from bench.paired import BenchError
from bench.paired.arms import DEFAULT_ARMS, parse_arms
from bench.paired.schedule import alternating
from bench.paired.tasks import Split, read_tasks, select
from tests.bench.paired_example import Example
from tests.driver import ROOT, Pi

SHIPPED = read_tasks(ROOT / "bench/tasks/local.toml")


def test_a_third_of_the_shipped_tasks_is_held_out_each_from_another_repository():
    held_out = select(SHIPPED, [], Split.HELD_OUT)
    assert len({task.repository for task in held_out}) == len(held_out) == len(SHIPPED) / 3


def test_the_arms_take_turns_in_going_first():
    order = [arm.name for _, arm in alternating(SHIPPED[:3], parse_arms(["a=plain", "b=retype"]))]
    assert order == ["a", "b", "b", "a", "a", "b"]


def test_a_task_file_may_have_a_bom_and_crlf(project):
    file = Example(project).tasks
    clean = read_tasks(file)
    file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    assert read_tasks(file) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("issue =", "isue =", "task.0.issue: Field required"),
        ('base = "', 'base = "main', "task.0.base: String should match"),
        ('"add"', '"../add"', "task.0.id: String should match"),
        ('"other"', '"add"', "more than one task named add"),
        ("[[task]]", "[[task]", "line 1"),
    ],
)
def test_a_faulty_task_file_is_refused_with_the_place(project, old, new, message):
    example = Example(project)
    example.write_tasks("add", "other")
    example.tasks.write_text(example.tasks.read_text().replace(old, new))
    with pytest.raises(BenchError, match=message):
        read_tasks(example.tasks)


def test_an_unknown_task_is_refused_with_the_known_ones():
    with pytest.raises(BenchError, match=f"No task is named typo. There are: {SHIPPED[0].id}"):
        select(SHIPPED, ["typo"], None)


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["plane"], "not an arm"),
        (["retype:missing.md"], "Cannot read"),
        (["plain", "plain"], "same name"),
        (["plain+archiveTokens=1"], "only a retype arm"),
        (["retype+archiveTokens=off"], "not JSON"),
        (["retype+archiveTokens=0"], "minimum"),
        (["retype+archiveToken=1"], "archiveToken"),
    ],
)
def test_faulty_arms_are_refused(specs, message):
    with pytest.raises(BenchError, match=message):
        parse_arms(specs)


def test_an_arm_gives_retype_its_settings(agent_dir, project, model):
    [arm] = parse_arms(["retype+archiveTokens=null"])
    arm.set_up(Pi(agent_dir, project, model))
    assert arm.name == "retype-archiveTokens-null"
    assert (agent_dir / "retype.json").read_text() == '{"archiveTokens": null}'


def test_the_control_is_a_default_arm():
    [control] = [arm for arm in parse_arms(DEFAULT_ARMS) if arm.prompt]
    assert (control.name, control.kind) == ("advised", "plain") and "be frugal" in control.prompt


def test_an_arm_without_retype_adds_its_file_to_pis_prompt(agent_dir, project, model):
    (project / "terse.md").write_text("Be terse.")
    [arm] = parse_arms([f"plain:{project / 'terse.md'}"])
    pi = Pi(agent_dir, project, model)
    arm.set_up(pi)
    pi.play()
    assert arm.name == "plain-terse"
    assert "Be terse." in model.requests[0].system
