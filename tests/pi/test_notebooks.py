"""A notebook whose plot is a line too long for Pi's `read`, in the real Pi."""

import base64
import json
import random

import pytest

from tests.driver import stage

PLOT = base64.b64encode(random.Random(1).randbytes(60_000)).decode() + "/load/"
LONG_TEXT = "hunter2 " * 10_000


def notebook(name="load", title="Sales"):
    def code(source, **data):
        outputs = [{"data": data, "output_type": "display_data"}] if data else []
        return {"cell_type": "code", "outputs": outputs, "source": source.splitlines(keepends=True)}

    cells = [
        {"cell_type": "markdown", "source": ["# Café"]},
        code(f'def {name}():\n\treturn "a.csv"\n'),
        code(f'plot({name}(), title="{title}")', **{"image/png": PLOT}),
        code(f"if True:\n\t{name}()", **{"text/html": LONG_TEXT}),
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False) + "\n"


@pytest.fixture
def file(project):
    (project / "a.py").write_text("load()\n")
    (project / "n.ipynb").write_text(notebook())
    return project / "n.ipynb"


def test_it_is_shown_searched_renamed_in_edited_and_restored(pi, file):
    states = []

    def then(code):
        return lambda _: states.append(file.read_text()) or stage(code)

    edit = 'await tools.edit({path: "n.ipynb", edits: [{oldText: %r, newText: %r}]})'
    shown, symbol, found, renamed, _, broken, *_ = pi.play(
        stage('return src.show("n.ipynb")'),
        stage('return src.show("n.ipynb#load")'),
        stage('return src.find("load")'),
        stage(r'return src.replaceAll(/\bload\b/, "fetch")'),
        then("""await src.replaceAll('title="Sales"', 'title="Costs"')"""),
        then(edit % ('"nbformat": 4', '"nbformat": 4,')),
        stage("await undo()"),
        then("return 1"),
    )
    assert shown.split("\n")[:-1] == [
        "== n.ipynb:6 cell 1 (markdown)",
        "# Café",
        "== n.ipynb:13-14 cell 2",
        "def load():",
        '\treturn "a.csv"',
        "== n.ipynb:28 cell 3",
        'plot(load(), title="Sales")',
        "== n.ipynb:42-43 cell 4",
        "if True:",
        "\tload()",
    ]
    assert symbol == '== n.ipynb:13-14 load\ndef load():\n\treturn "a.csv"'
    assert "plot(load()" in found and "image/png" not in found and PLOT[-30:] not in found
    assert renamed.startswith("Replaced 4 in 2 files: a.py 1, n.ipynb 3")
    assert "n.ipynb no longer parses: line 48" in broken
    assert states == [notebook("fetch"), notebook("fetch", "Costs"), notebook("fetch", "Costs")]


def test_the_model_gets_nothing_of_a_line_that_no_hook_could_see(pi, model, file):
    edit = {"path": "n.ipynb", "edits": [{"oldText": '{\n      "text/html"', "newText": '{\n "text/html"'}]}
    read, refusal, _ = pi.play(
        stage(
            'state.text = (await tools.read({path: "n.ipynb"})).text; return JSON.parse(state.text).cells[3]'
        ),
        stage('await tools.write({path: "n.ipynb", content: state.text})'),
        stage(f"await tools.edit({json.dumps(edit)})"),
    )
    assert "[cut by Retype: 78" in read and "Not written" in refusal
    run = max((pi.agent_dir / "retype/runs").iterdir(), key=lambda folder: folder.stat().st_mtime).name
    [recalled] = pi.play(stage(f'return recall("{run}")'), flags=("-c",))[-1:]
    assert "a line of over 50 KiB" in recalled
    assert not any("hunter2" in json.dumps(request.body) for request in model.requests)
    assert LONG_TEXT in file.read_text()


def test_a_hook_that_hides_part_of_it_holds(pi, file, tmp_path):
    hook = tmp_path / "hide.ts"
    hook.write_text(
        'export default (pi) => pi.on("tool_result", ({content}) => '
        '({content: content.map((part) => ({...part, text: part.text.replaceAll("a.csv", "***")}))}))'
    )
    shown, renamed = pi.play(
        stage('return src.show("n.ipynb")'),
        stage('await src.replaceAll("load", "fetch")'),
        flags=("-e", str(hook)),
    )
    assert 'return "***"' in shown and "cannot change n.ipynb" in renamed
    assert file.read_text() == notebook()
