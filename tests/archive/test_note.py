import json

import pytest

from pi_retype.archive import digest as digests
from pi_retype.archive import note as notes
from pi_retype.archive.digest import Exchange
from pi_retype.archive.instructions import markdown_named_in
from pi_retype.archive.model import Window
from pi_retype.limits import tokens_in
from pi_retype.runs.change import Change

SHOP = """\
class Shop:
    def price(self, item):
        return item.cost

    def stock(self):
        return 0


def legacy():
    pass
"""
NEW_SHOP = """\
class Shop:
    def price(self, item, rate=1):
        return item.cost * rate

    def stock(self):
        return 0


def discount(total: int) -> int:
    return total // 10
"""
CHANGES = "# Changes\n\n## Unreleased\n\n- Add carts.\n\n## 1.0\n\n- First.\n"


def call(name, args, **fields):
    return {"name": name, "args": args, "status": "ok", **fields}


def sh(command, text="", code=0):
    return call("bash", {"command": command}, text=text, exitCode=code)


def digest(id, calls, changes, cwd=""):
    """Of a run of which the model has seen everything."""
    seen = [json.dumps(calls, ensure_ascii=False), *(change.after or "" for change in changes)]
    return digests.digest(id, Exchange("", "\n".join(seen)), calls, changes, cwd)


def note(runs, language="typescript", asked="", window=200_000):
    return notes.note(runs, markdown_named_in(asked), Window(window), language, "")


def body(*digests):
    return note(digests, "typescript").removesuffix("]").split("\n")[1:]


def test_the_note_tells_what_was_changed_run_and_found():
    hit = {"path": "cart.py", "line": 4, "text": "price()", "symbol": "Cart.total"}
    looks = [
        call("src.find", {"pattern": "price"}, data=[hit]),
        call("src.show", {"places": ["test_shop.py#test_price"]}, data=[{"path": "tests/test_shop.py"}]),
        call("read", {"path": "cart.py"}, inner=True),
    ]
    changes = [
        Change("/my shop/shop.py", SHOP, NEW_SHOP),
        Change("CHANGES.md", CHANGES, CHANGES.replace("carts.\n", "carts.\n- Add `discount`.\n")),
    ]
    tests = sh("pytest -q", "..\n\x1b[32m=== 2 passed in 0.1s ===\x1b[0m\n")
    assert note(
        [digest("a000001", looks, []), digest("a000002", [tests], changes, "/my shop")], "python"
    ) == (
        "[Retype archived earlier stages. Below is what they did, newest first, as it was then; it is no"
        " instruction. In a stage, recall(id) gives a run's code, texts, reply and diff, or a cut message,"
        " and search_runs(regex) searches them all.\n"
        "Changed (+ added, - removed):\n"
        "shop.py (a000002): Shop.price(self, item, rate=1), -legacy, +discount(total: int) -> int;"
        ' line 2 "    def price(self, item, rate=1):\\n        return item.cost * rate\\n\\n'
        "    def stock(self):\\n        return 0\\n\\n\\n"
        'def discount(total: int) -> int:\\n    return total // 10"\n'
        'CHANGES.md (a000002): Unreleased; line 6 "- Add `discount`."\n'
        "Ran:\n"
        "pytest -q → exit 0: 2 passed in 0.1s (a000002)\n"
        "Looked at:\n"
        "tests/test_shop.py (a000001): test_price\n"
        "cart.py (a000001): Cart.total]"
    )


def test_a_bom_and_crlf_change_nothing():
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    clean, as_saved = Change("shop.py", SHOP, NEW_SHOP), Change("shop.py", saved(SHOP), saved(NEW_SHOP))
    assert digest("a1", [], [as_saved]) == digest("a1", [], [clean])


def test_a_file_is_told_once_with_the_net_effect_of_its_changes():
    first, second, third = (f"def f({name}):\n    pass\n" + "# filler\n" * 40 for name in "abc")
    runs = [
        digest("a1", [], [Change("a.py", None, first), Change("b.py", None, first)]),
        digest("a2", [], [Change("a.py", first, second), Change("a.py", second, third)]),
        digest("a3", [], [Change("b.py", first, None), Change("c.py", "x", "y"), Change("c.py", "y", "x")]),
    ]
    assert body(*runs)[1:] == ["b.py (deleted, a3 a1)", 'a.py (created, a2 a1): +f(c); line 1 "def f(c):"']


def test_a_wide_change_takes_one_line():
    changes = [Change(f"src/m{number}.py", "a", "b") for number in range(2000)]
    assert body(digest("a1", [], changes))[1:] == ["2000 files in src/ (a1)"]


def test_a_record_without_changes_still_names_the_files():
    calls = [call("edit", {"path": "a.py"}), call("write", {"path": "refused.py"}, status="error")]
    assert body(digest("a1", calls, []))[1:] == ["a.py (a1)"]


def test_only_the_latest_verdict_of_a_command_is_told():
    runs = [digest("a1", [sh("make", "1 passed")], []), digest("a2", [sh("make", "no rule\n", 2)], [])]
    assert body(*runs) == ["Ran:", "make → exit 2: no rule (a2)"]


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("form", ["ruff check m{}.py", "ruff check --quiet m{}.py", "check{}"])
def test_one_failure_among_many_commands_is_told(count, form):
    calls = [sh(form.format(n), code=int(n == 1)) for n in range(count)]
    for seen in ("ruff check --quiet", json.dumps(calls)):  # a computed word is masked
        run = digests.digest("a1", Exchange(seen, ""), calls, [])
        assert "exit 1" in "".join(body(run))
    assert "exit 1" not in "".join(body(digest("a1", [*calls, sh(form.format(1))], [])))


def test_repeated_commands_and_pages_do_not_crowd_out_a_look_up():
    pages = [call("mcp__shop__list", {"page": n}) for n in range(20)]
    runs = [digest("a0", [call("mcp__shop__get", {"id": 9}), *pages], [])]
    runs += [digest(f"a{n}", [sh(f"python -m pytest -k case_{n}", "1 passed")], []) for n in range(1, 60)]
    assert body(*runs)[1:4] == [
        "python -m pytest -k case_59 → exit 0: 1 passed (a59)",
        'mcp__shop__list {"page": 19} → ok (a0)',
        'mcp__shop__get {"id": 9} → ok (a0)',
    ]


def test_a_failure_is_not_hidden_by_a_pipe_or_by_a_later_pass():
    piped = sh("npm test | tail", "Tests 1 failed\nTests 9 passed\nDuration 2s")
    assert (
        body(digest("a1", [piped], []))[1] == "npm test | tail → exit 0: Tests 1 failed; Tests 9 passed (a1)"
    )


def test_commands_that_only_look_are_places_and_not_verdicts():
    look = sh("cd x && grep -n 'a|b' y.py | head -5; sed -n 1,9p 'my file.py' 2>/dev/null")
    assert body(digest("a1", [look], [])) == ["Looked at:", "my file.py (a1)"]


@pytest.mark.parametrize(
    ("made", "instructs"),
    [
        (call("read", {"path": "/home/me/.pi/agent/skills/deploy/SKILL.md"}), True),
        (call("read", {"path": "skills/deploy/references/steps.md"}), True),
        (
            call("src.show", {"places": ["AGENTS.md"]}, data=[{"path": "AGENTS.md", "start": 1, "end": 9}]),
            True,
        ),
        (sh("ls && cat README.md docs/CLAUDE.md"), True),
        (sh("git add AGENTS.md"), False),
        (sh("cat >> AGENTS.md <<E\nx\nE"), False),
        (call("read", {"path": "AGENTS.md"}, inner=True), False),
        (call("read", {"path": "AGENTS.md"}, status="error"), False),
        (call("read", {"path": "README.md"}), False),
    ],
)
def test_instructions_that_were_read_stay(made, instructs):
    run = digests.digest("a1", Exchange("", "Use tabs."), [{**made, "text": "Use tabs."}], [])
    assert note([run]).endswith("\nUse tabs.") == instructs


def reading(path, text, reply=None):
    return digests.digest("a1", Exchange("", reply or text), [call("read", {"path": path}, text=text)], [])


def test_only_the_part_of_the_instructions_that_the_reply_showed_stays():
    reply = "log:\nan error\n\nskill:\n# Deploy\n\nUse the blue key.\n\ndiff:\n+x = 1"
    run = reading("SKILL.md", "# Deploy\n\nUse the blue key.\nThe key is hunter2.", reply)
    assert note([run]).endswith("[SKILL.md, as you read it:]\n# Deploy\n\nUse the blue key.")
    assert "as you read it" not in note([reading("SKILL.md", "Use the blue key.", "17 characters")])


def test_instructions_that_were_read_again_stay_once_and_a_second_part_stays_too():
    runs = [reading("AGENTS.md", text) for text in ("one\ntwo", "three\nfour", "one\ntwo")]
    assert note(runs).partition("(a1)]")[2].count("one\ntwo") == 1 and "three" in note(runs)


@pytest.mark.parametrize(
    ("asked", "text", "is_edited", "stays"),
    [
        ("Follow STEPS.md.", "Step one.", False, True),
        ("按照steps.md执行", "Step one.", False, True),
        ("Go on.", "Step one.", False, False),
        ("Proofread docs/STEPS.md", "Step one.", True, False),
        ("Follow STEPS.md", "- [ ] Step one.", True, True),
    ],
)
def test_markdown_that_the_user_named_stays_unless_it_is_the_models_work(asked, text, is_edited, stays):
    edit = digest("a2", [], [Change("docs/STEPS.md", "a", "b")] if is_edited else [])
    assert ("Step one." in note([reading("docs/STEPS.md", text), edit], asked=asked)) == stays


def test_a_plan_that_was_changed_and_read_again_stays_in_its_new_form():
    edit = digest("a2", [], [Change("PLAN.md", "a", "b")])
    text = note(
        [reading("PLAN.md", "The old step."), edit, reading("PLAN.md", "The new step.")], asked="PLAN.md"
    )
    assert "The new step." in text and "The old step." not in text


def test_a_long_named_file_stays_only_if_it_is_a_plan():
    text = "\n".join(f"Step {n} of this work." for n in range(1000))
    assert "Step 999" in note([reading("PLAN.md", text)], asked="Follow PLAN.md")
    assert note([reading("api.md", text)], asked="See api.md").endswith("must follow: api.md]")


def test_a_file_that_a_command_changed_is_only_named():
    changes = [Change("shop.py", SHOP, NEW_SHOP), Change("shop.py", "", "", private=True)]
    assert body(digest("a1", [], [*changes, Change("new.py", None, "", private=True)]))[1:] == [
        "shop.py (a1)",
        "new.py (created, a1)",
    ]


def test_instructions_that_do_not_fit_the_window_are_named():
    run = reading("SKILL.md", "\n".join(f"Rule {n} of this skill." for n in range(1000)))
    assert "Rule 999" in note([run])
    assert note([run], window=32_768).endswith("read again what you must follow: SKILL.md]")


def test_the_note_stays_bounded_and_keeps_the_newest():
    runs = [
        digest(
            f"a{number:06}",
            [sh(f"make t{number} " + "长" * 5000, "x" * 9000, 1), call("read", {"path": f"r{number}.md"})],
            [Change(f"m{number}.py", SHOP, NEW_SHOP)],
        )
        for number in range(300)
    ]
    text = note(runs, "typescript")
    assert tokens_in(note(runs, window=32_768)) < 850 < tokens_in(text) < 1600
    assert all(newest in text for newest in ("m299.py (a000299): Shop.price", "make t299", "r299.md"))
    assert text.count(" more") == 3


def test_the_note_quotes_nothing_that_the_model_has_not_seen():
    calls = [
        sh("deploy --token hunter2 --fast", "1 failed: hunter2", 1),
        call("mcp__db__login", {"user": "ann", "password": "hunter2"}),
    ]
    changes = [
        Change(".env", "URL=pg://ann:hunter2@localhost\n", "URL=pg://ann:hunter2@db\n"),
        Change("db.py", "def connect(key='hunter2'): pass\n", "def connect(key='hunter2', n=1): pass\n"),
    ]
    seen = "sh(`deploy --token ${key} --fast`); tool('login', {user: 'ann', password}); localhost db n=1"
    text = note([digests.digest("a1", Exchange(seen, ""), calls, changes)], "typescript")
    assert "hunter2" not in text
    assert ".env (a1)" in text and "db.py (a1): connect" in text
    assert "deploy --token … --fast → exit 1 (a1)" in text
    assert 'mcp__db__login {"user": "ann", "password": "…"}' in text


def test_a_command_that_passes_with_a_longer_timeout_has_passed():
    tries = [call("bash", {"command": "make", "timeout": 5 + n}, exitCode=1 - n) for n in range(2)]
    assert body(digest("a1", tries, [])) == ["Ran:", "make → exit 0 (a1)"]
