"""What the user sees in Pi's terminal UI."""

import re
from dataclasses import replace

import pytest

from tests.driver import call, say, script, stage
from tests.driver.terminal import ESCAPE, EXPAND, Terminal
from tests.pi.archiving import NOTE, many
from tests.pi.setting import descendants, job_messages, records, until, wait_for_file
from tests.tools.waiting import is_gone

ID = r"[a-z]\d{6}"
TIME = r"[\d.]+ m?s"
FOREGROUND = 600_000
JOB = stage(f'console.log("begun"); {wait_for_file("go")} return "the job\'s result"', timeout_ms=500)
CHANGES = stage(
    'await tools.edit({ path: "a.py", edits: [{ oldText: "return 1", newText: "return 2" }] });\n'
    'await src.insert("a.py", texts.two);\n'
    'await tools.write({ path: "notes.txt", content: texts.notes });\n'
    'return "changed"',
    texts={"two": "def two():\n    return 22\n", "notes": "".join(f"note {n}\n" for n in range(1, 13))},
)


@pytest.fixture(autouse=True)
def quiet_start(pi, project):
    pi.configure("settings.json", theme="dark", quietStartup=True)
    (project / "a.py").write_text("def one():\n    return 1\n")


def play(terminal):
    terminal.submit("go")
    terminal.expect("^ done$")
    terminal.expect_gone("Working")


def transcript(terminal):
    return terminal.expect(r"(?s)^ retype$.*^ done$")[0]


def test_a_stage_is_highlighted_while_it_streams(pi, model):
    code = "".join(f'const line{n} = "text {n}";\n' for n in range(1, 31)) + "return UNSENT"
    model.respond = script(replace(stage(code), stall_at="UNSENT"))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect(r'… 21 earlier lines\n 22 const line22 = "text 22";(\n.*){8}\n 31 return$')
        assert len({terminal.cell(text).fg for text in ("const", "line22", '"text 22"')}) == 3


def test_a_python_stage_and_its_texts_are_highlighted_each_in_its_language(pi, model):
    pi.configure("retype.json", language="python")
    code = 'pass\nawait tools.write(path="a.js", content=texts.body)'
    model.respond = script(replace(stage(code, texts={"body": "function f() {}\nUNSENT"}), stall_at="UNSENT"))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect(r"texts\.body · 1 line\n 1 function f")
        assert terminal.cell("pass").fg == terminal.cell("function").fg != terminal.cell("tools").fg


def test_a_running_stage_shows_its_calls_and_output_as_time_passes(pi, model, project):
    command = "seq 101 120; until [ -e go ]; do sleep 0.02; done"
    code = f'await tools.read({{ path: "a.py" }}); console.log("halfway");\nawait sh("{command}"); return 42'
    model.respond = script(stage(code, timeout_ms=FOREGROUND))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect(rf"✓ read a\.py +{TIME}\n ● bash seq 101 120; .*\n +… 15 earlier lines\n +116\n")
        terminal.expect("│ halfway")
        seconds = terminal.expect(r"● bash .* ([\d.]+) s$")[1]
        terminal.expect(rf"● bash .* (?!{seconds} )[\d.]+ s$")  # though the command is silent
        (project / "go").touch()
        terminal.expect(rf"✓ bash (.*\n)+ │ halfway\n │ 42\n │ \[Commands changed: go\]\n\n {ID} · {TIME}")


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_changes_show_as_diffs_in_the_colours_of_pis_own(pi, model, theme):
    pi.configure("settings.json", theme=theme)
    pi.configure("retype.json", directTools=["edit"])
    own_edit = call("edit", path="notes.txt", edits=[{"oldText": "note 12", "newText": "last note"}])
    model.respond = script(CHANGES, own_edit)
    with Terminal(pi, rows=70) as terminal:
        play(terminal)
        terminal.expect(r"^ changed a\.py +\+5 -1\n +1 def one\(\):\n +-2 +return 1\n +\+2 +return 2")
        terminal.expect(r"^ +\+5 def two\(\):")
        terminal.expect(r"^ created notes\.txt +\+12\n(.*\n)+ +\+ 8 note 8\n +… 4 more lines")
        assert terminal.cell("+2 ").fg == terminal.cell("+12 last note").fg
        assert terminal.cell("-2 ").fg == terminal.cell("-12 note 12").fg != terminal.cell("+2 ").fg


def test_a_wide_change_is_a_summary_until_expanded_and_its_undo_shows_too(pi, model, project):
    for number in range(10, 40):
        (project / f"{number}.txt").write_text(f"old {number}\n")
    overwrite = r'await tools.write({ path: "a.py", content: "def one():\n    return 7\n" })'
    model.respond = script(stage('await src.replaceAll("old", "new")'), stage(overwrite))
    with Terminal(pi, rows=200) as terminal:
        play(terminal)
        terminal.expect(r"^ 30 files changed +\+30 -30\n( changed \d+\.txt +\+1 -1\n){8} … 22 more files")
        terminal.expect(r"^ changed a\.py +\+1 -1\n +1 def one\(\):\n +-2 +return 1\n +\+2 +return 7")
        terminal.press("/retype undo ")
        terminal.expect(rf"^→ undo {ID} +write a\.py\n +undo {ID} +src\.replaceAll")
        terminal.press("\x15")  # Ctrl-U clears the line
        terminal.submit("/retype diff")
        terminal.expect(r"^ diff of the latest request.*\n\s+31 files changed +\+31 -31")
        terminal.submit("/retype undo")
        terminal.expect(r"Undo the latest request that changed files\?\s+Restore: 10\.txt, 11\.txt")
        terminal.press("\r")
        terminal.expect(rf"^ run {ID} (.*\n)+ │ .*restored 10\.txt")
        terminal.press(EXPAND)
        terminal.expect(r"^ changed a\.py +\+1 -1\n +1 def one\(\):\n +-2 +return 7\n +\+2 +return 1")
        terminal.expect(r"^ changed 39\.txt +\+1 -1\n +-1 new 39\n +\+1 old 39")


def test_expanding_shows_all_and_a_resume_shows_the_same(pi, model):
    model.respond = script(CHANGES)
    with Terminal(pi, rows=70) as terminal:
        play(terminal)
        collapsed = transcript(terminal)
        assert "ctrl+o to expand" in collapsed
        assert "note 12" not in collapsed
        terminal.press(EXPAND)
        terminal.expect(r"^ 12 note 12\n(.*\n)+ +\+12 note 12")
        expanded = transcript(terminal)
        assert "to expand" not in expanded
    with Terminal(pi, "--continue", rows=70) as terminal:
        assert transcript(terminal) == collapsed
        terminal.submit("/reload")  # Pi draws the session before the new extension has started
        terminal.expect("Reloaded")
        assert transcript(terminal) == collapsed
        terminal.press(EXPAND)
        terminal.expect(r"\+12 note 12")
        assert transcript(terminal) == expanded


def test_a_failure_shows_what_went_wrong_and_where(pi, model):
    code = (
        'await sh("echo 2 tests failed; exit 3");\n'
        'await tools.ls({ path: "nowhere" }).catch(() => {});\n'
        'throw new Error("gave up")'
    )
    model.respond = script(stage(code), call("retype", code=["not", "text"], texts=7))
    with Terminal(pi) as terminal:
        play(terminal)
        terminal.expect(rf"✗ bash echo 2 tests failed; exit 3 +exit 3 +{TIME}")
        terminal.expect(r"✗ ls nowhere .*\n +.*nowhere does not exist")
        terminal.expect(rf"│ .*gave up(.*\n)+ failed {ID}")
        terminal.expect("│ .*line 3")
        terminal.expect("│ Validation failed")


def test_a_job_shows_in_the_footer_until_it_ends_and_wakes_the_model(pi, model, project):
    model.respond = script(JOB, call("retype_job"), say("waiting"))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        id = terminal.expect(rf"goes on as job ({ID})")[1]
        terminal.expect(rf"retype_job list\n\n │ {id} running")
        terminal.expect("^ waiting$")
        terminal.expect_gone("Working")
        seconds = terminal.expect(rf"^● 1 job: {id} (\d+) s")[1]
        terminal.expect(rf"^● 1 job: {id} (?!{seconds} )\d+ s · bash until .* │ begun$")
        (project / "go").touch()
        reply = r" │ begun\n │ the job's result\n"
        terminal.expect(rf"^ job {id} .*\n\n ✓ bash until .*\n\n created go\n\n{reply}(.*\n)+ done$")
        terminal.expect_gone("1 job")
    assert len(job_messages(model.requests[-1])) == 1


def test_escape_cancels_the_stage_and_keeps_a_reply_that_is_due(pi, model, project, agent_dir):
    pi.configure("retype.json", sandbox="off")
    code = 'require("node:child_process").spawn("sleep", ["100"]);\nawait sh("echo under way; sleep 100")'
    model.respond = script(JOB, stage(code, timeout_ms=FOREGROUND))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect("^ +under way$")
        (project / "go").touch()
        terminal.expect_gone("1 job")
        until(lambda: any(record["job"] for record in records(agent_dir)))
        sleepers = [
            child for child in descendants(terminal) if not is_gone(child.pid) and child.name() == "sleep"
        ]
        assert len(sleepers) == 2
        terminal.press(ESCAPE)
        terminal.expect(rf"■ bash echo under way; sleep 100 +cancelled(.*\n)+ cancelled {ID}")
        terminal.expect("│ the job's result")
        until(lambda: all(is_gone(sleeper.pid) for sleeper in sleepers))
        assert len(model.requests) == 2
        play(terminal)
    assert model.requests[-1].replies[-1].startswith("The stage was cancelled.")
    assert len(job_messages(model.requests[-1])) == 1


def test_the_command_lists_completes_shows_and_cancels(pi, model):
    model.respond = script(stage('await tools.read({ path: "a.py" }); return "seen"'), JOB, say("waiting"))
    with Terminal(pi, rows=70) as terminal:
        terminal.submit("go")
        terminal.expect("^ waiting$")
        terminal.expect("1 job: .* bash until")
        terminal.submit("/retype")
        first, job = terminal.expect(
            rf"✓ ({ID}) read a\.py +1 call .*\n ● ({ID}) job running bash until"
        ).groups()
        terminal.expect(r"2 stages made 2 calls\.")

        terminal.press(f"/retype {first[:4]}")
        terminal.expect(rf"→ {first} +read a\.py")
        terminal.press("\t")
        terminal.expect(rf"^/retype {first}")
        terminal.press("\r")
        terminal.expect(rf"^ run {first}\n 1 await tools.read(.*\n)+ │ seen")

        terminal.press("/retype c")
        terminal.expect(f"→ cancel {job}")
        terminal.press("\t")
        terminal.expect(f"^/retype cancel {job}")
        terminal.press("\r")
        terminal.expect(r"│ The stage was cancelled\. The user stopped it\.(.*\n)+ done$")


def test_leaving_the_conversation_clears_the_footer_and_pi_goes_on(pi, model):
    model.respond = script(JOB, say("waiting"), stage("return 6 * 7"))
    with Terminal(pi) as terminal:
        terminal.submit("go")
        terminal.expect("1 job: .* │ begun")
        terminal.submit("/new")
        terminal.expect("New session")
        play(terminal)
        terminal.expect("│ 42")
        assert "1 job" not in terminal.text


def test_2000_calls_stay_tidy_in_a_narrow_terminal(pi, model, agent_dir):
    code = (
        'const look = (i) => tools.read({ path: i == 700 ? "没有".repeat(20) : "a.py" });\n'
        "await Promise.allSettled(Array.from({ length: 2000 }, (_, i) => look(i)));\n"
        'return "宽".repeat(100) + "\\n" + "x".repeat(5000)'
    )
    model.respond = script(stage(code, timeout_ms=FOREGROUND))
    with Terminal(pi, "--tui-mode", "regular", columns=60) as terminal:  # where a row too wide ends Pi
        play(terminal)
        terminal.expect(r"2,000 calls: read ×2,000 +1 failed\n ✗ read 没有.*… +\S+ m?s")
        terminal.expect("… 1,992 more calls")
        assert len(transcript(terminal).split("\n")) < 40
        terminal.press(EXPAND)
        terminal.expect_gone("1,992 more calls")
        assert "… 1,100 more calls" in terminal.written
        terminal.press(EXPAND)
        terminal.resize(24)
        terminal.submit("/retype")
        terminal.expect(r"1 stage made 2,000\s+calls")
    [session] = agent_dir.glob("sessions/*/*.jsonl")
    assert session.stat().st_size < 200_000


def test_terminal_escapes_stay_inert(pi, model, project):
    escapes = "\x1b]0;HIJACK\x07\x1b[2JHIJACK\x9b2JHIJACK\u202eHIJACK"
    code = (
        f'const bad = "{escapes}";\n'
        "await tools.write({ path: bad, content: texts[bad] });\n"
        "await tools.read({ path: bad + 1 }).catch(() => {});\n"
        "console.log(bad);\n"
        "await sh(`echo '${bad}'; until [ -e go ]; do sleep 0.02; done`);\n"
        "return bad"
    )
    job = stage(code, texts={escapes: escapes}, timeout_ms=2000)
    model.respond = script(job, call("retype_job", action="get", id=escapes), say("waiting"))
    with Terminal(pi, rows=150) as terminal:
        terminal.press(EXPAND)
        terminal.submit("go")
        id = terminal.expect(rf"^● 1 job: ({ID}).*HIJACK")[1]
        terminal.expect("^ waiting$")
        terminal.submit("/retype")
        terminal.expect("1 stage made")
        (project / "go").touch()
        terminal.expect("^ done$")
        terminal.submit(f"/retype {id}")
        terminal.expect(rf"^ job {id}\n 1 const bad")
        terminal.press(f"/retype {id[:3]}")
        terminal.expect(f"→ {id}.*HIJACK")
        assert "to expand" not in terminal.text
    assert not re.findall("(?:\x1b]0;|\x1b\\[2J|\x9b2J|\u202e)HIJACK", terminal.written)


@pytest.mark.parametrize("version", ["0.84.1", "0.99.1"])
def test_older_releases_of_pi_draw_stages_too(pi, model, version):
    model.respond = script(CHANGES)
    with Terminal(replace(pi, version=version)) as terminal:
        play(terminal)
        terminal.expect(r"✓ edit a\.py(.*\n)+ +\+2 +return 2(.*\n)+ │ changed")
        terminal.expect(r"ctrl\+o to expand")
        terminal.submit("/retype")
        terminal.expect("1 stage made 3 calls")


def test_an_archiving_is_one_quiet_line_that_expands_to_the_note(pi, model):
    pi.configure("retype.json", archiveTokens=3000)
    model.respond = script(CHANGES, *many(0, 5))
    with Terminal(pi, rows=400) as terminal:
        play(terminal)
        terminal.expect(r"^ Archived 3 old stages, about [\d,]+ tokens\. The model can recall them\.$")
        terminal.submit("/retype")
        terminal.expect("1 archiving took 3 stages")
        assert NOTE not in terminal.text
    with Terminal(pi, "-c", rows=1200) as terminal:
        terminal.press(EXPAND)
        terminal.expect(rf"Archived 3 old stages.*\n │ {re.escape(NOTE)}(.*\n)+? │ a\.py .*one, \+two\(\)")
