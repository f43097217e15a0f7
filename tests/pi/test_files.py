"""Paths, edits, searches and `replaceAll` on awkward files, in the real Pi."""

import json
import os
import unicodedata

import pytest

from tests.driver import ROOT, Pi, stage
from tests.driver.pi import PROGRAMS
from tests.pi.setting import GUARD, example
from tests.repositories import commit_all, git
from tests.tools.hosts import contents, in_both_toolboxes, play, save_files

in_every_pi = pytest.mark.parametrize("version", [None, "0.99.1", "0.84.1"])
PERMISSIONS = ("-e", str(ROOT / "node_modules/@gotgenes/pi-permission-system"))
DECOMPOSED = unicodedata.normalize("NFD", "café.txt")


def play_in(version, agent_dir, project, model, *stages):
    pi = Pi(agent_dir, project, model, version)
    pi.add_retype()
    return pi.play(*(stage(code, timeout_ms=120_000) for code in stages))


def edit(path, old, new):
    return f"tools.edit({json.dumps({'path': path, 'edits': [{'oldText': old, 'newText': new}]})})"


@in_every_pi
def test_a_change_is_undone_however_its_path_was_spelled(agent_dir, project, model, version):
    files = {DECOMPOSED: "old\n", "it’s": "old\n", "sub/deep/a": "old\n", "a": "old\n", "b": "old\n"}
    save_files(project, files)
    (project / "link").symlink_to("sub/deep")
    written = ["@scope/n.ts", "wide\u3000space", "it's", "link/../a", (project / "b").as_uri()]
    changes = [f'tools.write({{ path: {json.dumps(path)}, content: "new" }})' for path in written]
    changes += [edit("café.txt", "old", "new"), 'src.insert("café.txt", "more")']
    attempts = ", ".join(f"await {change}.then(() => 1, () => 0)" for change in changes)
    listing = "return (await sh(\"grep -rlE 'new|more' . | LC_ALL=C sort\")).text"
    done, listed, undone = play_in(
        version, agent_dir, project, model, f"return [{attempts}]", listing, "return undo()"
    )
    made = ["@scope/n.ts", "wide\u3000space"] if version is None else ["scope/n.ts", "wide space"]
    assert json.loads(done) == [1, 1, 1, 1, 1, version is None, 1]  # an older Pi's edit tries no lookalikes
    assert listed.splitlines() == sorted(f"./{name}" for name in [*made, "it's", "a", "b", DECOMPOSED])
    assert "Left alone" not in undone and contents(project) == files


@in_every_pi
def test_an_edit_changes_the_matched_text_and_no_other_byte(agent_dir, project, model, version):
    long_line = "x" * 60_000 + "\n"
    files = {
        "loose": "It’s 10⁶ mm²  \nend\n",
        "unread": long_line + "It’s 10⁶ mm²  \n",
        "ligature": "ﬁle 10⁶\n",
        "mixed": "a\r\nb\nc\r\n",
        "it’s.txt": "caf\udce9 old\n",
    }
    save_files(project, files)
    edits = [
        edit("loose", "It's", "It is"),
        edit("unread", "It's", "It is"),
        edit("ligature", "file", "folder"),
        edit("mixed", "b", "B"),
        edit("it's.txt", "old", "new"),
    ]
    attempts = ", ".join(f"await {each}.then(() => '', (error) => error.message)" for each in edits)
    (reply,) = play_in(version, agent_dir, project, model, f"return JSON.stringify([{attempts}])")
    loose, unread, ligature, mixed, latin = json.loads(reply)
    assert loose == unread == "" and ligature and "not UTF-8" in latin
    assert "mixed line endings" in mixed if version else mixed == ""
    assert contents(project) == files | {
        "loose": "It is 10⁶ mm²  \nend\n",
        "unread": long_line + "It is 10⁶ mm²  \n",
        "mixed": files["mixed"] if version else "a\r\nB\nc\r\n",
    }


@in_every_pi
def test_a_glob_starts_at_the_folder_searched(agent_dir, project, model, version):
    save_files(project, dict.fromkeys(["web/lib/a.js", "web/b.js", "lib/c.js"], "hit\n"))
    calls = [
        'grep({ pattern: "hit", path: "web", glob: "lib/*.js" })',
        'grep({ pattern: "hit", path: "web", glob: "!lib/*.js" })',
        'grep({ pattern: "hit", glob: "./lib/*.js" })',
        'find({ pattern: "./lib/*.js" })',
    ]
    paths = ", ".join(f"(await tools.{call}).data.map((each) => each.path ?? each).join()" for call in calls)
    replies = play_in(version, agent_dir, project, model, f"return [{paths}].join(' ')")
    assert replies == ["web/lib/a.js web/b.js lib/c.js lib/c.js"]


def test_a_protected_path_is_protected_when_it_is_a_link(pi, project):
    save_files(project, {"config/local.conf": "A=1\n"})
    (project / ".env").symlink_to("config/local.conf")
    changes = [
        'src.insert(".env", "X=1")',
        'src.replace(".env:1", "A=2")',
        'src.remove(".env:1")',
        'src.replaceAll("1", "2", { path: ".env" })',
        'tools.edit({ path: ".env", edits: [{ oldText: "1", newText: "2", replaceAll: true }] })',
    ]
    replies = pi.play(*(stage(f"await {each}") for each in changes), flags=example("protected-paths.ts"))
    assert all('".env" is protected' in reply for reply in replies), replies
    assert (project / ".env").read_text() == "A=1\n"


SEARCHES = [
    'src.find("PASSWORD")',
    'src.find("PASSWORD", { wide: true, glob: "*" })',
    'tools.grep({ pattern: "PASSWORD" })',
    'tools.grep({ pattern: "USER", context: 1 })',
    'tools.grep({ pattern: "PASSWORD|filler" })',
]


def search_everywhere(pi, project, flags):
    filler = {f"more/{n}": f"filler {'x' * 100}\n" * 200 for n in range(4)}
    save_files(project, filler | {"prod.env": "USER=me\nPASSWORD=hunter2\n", "a.py": "USER = PASSWORD = 0\n"})
    code = "const r = await %s; return [r.text.slice(0, 999), r.data.filter((h) => h.path[0] != 'm')]"
    replies = pi.play(*(stage(code % search, timeout_ms=120_000) for search in SEARCHES), flags=flags)
    assert all("USER = PASSWORD = 0" in reply and "hunter2" not in reply for reply in replies), replies
    return replies


def test_no_search_shows_text_of_a_file_that_read_may_not_open(pi, project, tmp_path):
    pi.env |= {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    rules = {"*": "allow", "path": {"*": "allow", "*.env": "deny"}, "bash": "ask"}
    pi.configure("extensions/pi-permission-system/config.json", permission=rules)
    for reply in search_everywhere(pi, project, PERMISSIONS):
        assert "Skipped, read is refused: prod.env" in reply and "USER=me" not in reply


def test_with_no_extension_a_search_shows_lines_that_read_cannot_give(pi, project):
    (project / "windows.txt").write_text("needle\n", encoding="utf-16")
    assert pi.play(stage('return tools.grep({ pattern: "needle" })')) == ["windows.txt:1: needle"]


def test_no_search_shows_what_a_hook_hides_from_read_alone(pi, project, tmp_path):
    hook = tmp_path / "hook.ts"
    hook.write_text("""export default (pi) => pi.on("tool_result", ({ toolName, content }) => {
      const text = content[0].text.replace("hunter2", "***");
      if (toolName === "read") return { content: [{ type: "text", text }] };
    })""")
    assert all("read does not show" in reply for reply in search_everywhere(pi, project, ("-e", str(hook))))


@in_both_toolboxes
def test_replace_all_reaches_the_files_of_the_project_and_names_what_it_skips(host, project):
    changed = ["plain/a.js", "repo/untracked", "repo/built/tracked.js", "repo/hard", "repo/link to hard"]
    left = [
        "plain/node_modules/m.js",
        "plain/.venv/v.py",
        "plain/.svn/s",
        "plain/out/o.js",
        "repo/built/b.js",
    ]
    files = dict.fromkeys(changed + left, "size\n") | {
        ".gitignore": "untracked\n",  # it is above the repository, and does not count there
        "plain/.gitignore": "out\n",
        "repo/.gitignore": "built\n",
        "repo/nul.js": "size = '\0'; only_here\n",
        "repo/separator.js": "size = '\u2028'\n",
    }
    save_files(project, files)
    (project / "repo/link to hard").unlink()
    os.link(project / "repo/hard", project / "repo/link to hard")
    commit_all(project / "repo", "Start")
    git(project / "repo", "add", "--force", "built/tracked.js")
    git(project / "repo", "rm", "--quiet", "--cached", "untracked")
    found, some_found, plain, repo, named = play(
        host,
        project,
        [
            'return src.find("only_here")',
            'return src.find("size", { path: "./repo/" })',
            'return src.replaceAll("size", "box_size", { path: "plain" })',
            'return src.replaceAll(/size/, "box_size", { path: "repo" })',
            'return src.replaceAll("only_here", "x", { path: "repo/nul.js" })',
        ],
    )
    assert "Skipped" in found and "repo/nul.js" in found
    hits, skipped = some_found.split("[Skipped")
    assert "repo/hard" in hits and "repo/built/tracked.js" in skipped and "hard" not in skipped
    assert plain == "Replaced 1 in 1 file: plain/a.js 1" and named.startswith("Replaced 1")
    assert repo.startswith("Replaced 4 in 4") and "binary unless path names them: repo/nul.js" in repo
    now = {name: text for name, text in contents(project).items() if "/.git/" not in name}
    assert now == files | dict.fromkeys(changed, "box_size\n") | {
        "repo/separator.js": "box_size = '\u2028'\n",
        "repo/nul.js": "size = '\0'; x\n",
    }


def test_renaming_goes_through_a_read_that_gives_errors_as_text_and_cuts_files(pi, project):
    save_files(project, {"a.py": "old\n", "lib/b.py": "old\n", "long.py": "# line\n" * 9000 + "old\n"})
    in_file, in_folder, uses = pi.play(
        stage('return src.replaceAll(/old/, "new", { path: "a.py" })'),
        stage('return src.replaceAll(/old/, "new")'),
        stage('return src.uses("old")'),
        flags=example("tool-override.ts"),
    )
    assert uses == "Lines that match, but that read does not show: long.py:9001"
    assert in_file == "Replaced 1 in 1 file: a.py 1"
    assert in_folder.startswith("Replaced 1 in 1 file: lib/b.py 1") and "hidden: long.py" in in_folder


def test_replace_all_takes_three_calls_a_file_and_writes_one_with_very_many_matches(pi, project, tmp_path):
    rows = "".join(f"{n},old\n" for n in range(10_000))
    save_files(project, {"a": "old\n", "b": "x\r\nold\ny\n", "rows.csv": rows})
    log, hook = tmp_path / "calls", tmp_path / "hook.ts"
    hook.write_text(f"""import {{ appendFileSync }} from "node:fs";
      export default (pi) => pi.on("tool_call", ({{ toolName, input }}) => {{
        if (input.path && !input.offset)
          appendFileSync({json.dumps(str(log))}, `${{input.path}}:${{toolName}} `);
      }})""")
    pi.play(stage('await src.replaceAll("old", "new")'), flags=("-e", str(hook)))
    writers = {"a": "edit", "b": "edit", "rows.csv": "write"}  # Pi's diff of that edit would take a minute
    expected = [f"{path}:{tool}" for path, writer in writers.items() for tool in ("read", writer, "read")]
    assert sorted(log.read_text().split()) == sorted(expected)
    assert contents(project) == {"a": "new\n", "b": "x\r\nnew\ny\n", "rows.csv": rows.replace("old", "new")}


def test_a_save_survives_a_replace_all_in_a_file_with_mixed_line_endings(pi, project):
    pi.env["GUARD"] = "save during the first edit"
    text = "old 1\r\nb\nold 2\nd\r\nold 3\r\nf\r\ng\n"
    save_files(project, {"mixed": text})
    pi.play(stage('await src.replaceAll("old", "new")'), flags=GUARD)
    assert contents(project) == {"mixed": text.replace("old", "new") + "# saved\n"}


@in_both_toolboxes
def test_a_folder_that_cannot_be_read_is_named_and_costs_no_hits(host, project, monkeypatch):
    save_files(project, dict.fromkeys(["a", "src/b", "src/closed/c", "src/shut", "..dots/d"], "hit\n"))
    # Root may read any folder, unless it gives that right up.
    prefix = "setpriv --bounding-set=-dac_override,-dac_read_search" if os.getuid() == 0 else ""
    program = project.parent / "agent folder/bin/rg"
    save_files(program.parent, {"rg": f'#!/bin/sh\nexec {prefix} "{PROGRAMS}/rg" "$@"\n'})
    program.chmod(0o755)
    monkeypatch.setattr("pi_retype.tools.ripgrep.find_ripgrep", lambda: str(program))
    for name in ("src/closed", "src/shut"):
        (project / name).chmod(0)
    found, replaced = play(
        host,
        project,
        [
            'return (await src.find("hit")).data.map((hit) => hit.path).sort().join()',
            'return src.replaceAll("hit", "x")',
        ],
    )
    (project / "src/closed").chmod(0o700)
    assert found.startswith("..dots/d,a,src/b\n") and replaced.startswith("Replaced 3")
    assert all("Skipped, cannot be opened: src/closed, src/shut" in reply for reply in (found, replaced))


def test_a_large_search_stops_at_a_refusal_and_says_that_it_is_cut(pi, project, tmp_path):
    save_files(project, {f"part/{n}": f"hit {'x' * 100}\n" * 20 for n in range(60)})
    log, hook = tmp_path / "refusals", tmp_path / "hook.ts"
    hook.write_text(f"""import {{ appendFileSync }} from "node:fs";
      export default (pi) => pi.on("tool_call", ({{ toolName, input }}) => {{
        if (toolName !== "grep" || !input.path) return;
        appendFileSync({json.dumps(str(log))}, "refused\\n");
        return {{ block: true }};
      }})""")
    code = 'const r = await tools.grep({ pattern: "hit" }); return [r.truncated, r.data.length > 300]'
    (reply,) = pi.play(stage(code), flags=("-e", str(hook)))
    assert reply.startswith("[true,true]") and log.read_text() == "refused\n"
