"""What the model reads of `src`, where the reply's limit and the host's own caps come into it."""

import re

from tests.tools.hosts import in_both_toolboxes, play, save_files

FILES = {
    "big.py": "".join(f"def f{n}():\n" + f"    step_of_{n}(an_argument)\n" * 6 + "\n" for n in range(400)),
    "errors.js": "if (isENOENT(error)) retry()\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    ".gitignore": "build/\n",
    "build/made.py": "generated_name = 1\n",
    "wide.js": "x = [" + "1, " * 400 + "far_name]\n",
    "d.csv": "a,b\n1,2\n3,4\n" + ("5," * 49 + "6\n") * 70_000,
    "long.py": f"a = 1\nb = 2\nc = '{'x' * 60_000}'\n",
    "@scope/p.py": "def scoped():\n    pass\n",
    "pkg/transforms/images.py": "one = 1\n",
    "pkg/images.py": "two = 2\n",
}
NINE = [f"big.py:{start}-{start + 299}" for start in range(1, 2700, 300)]
STAGES = {
    "after a cut": 'return [await src.show("big.py:1-3200"), await src.show("big.py#f390")]',
    "nine places": f"return src.show(...{NINE})",
    "an error's name": 'return src.find("isENOENT(")',
    "ignored": 'return [await src.find("generated_name"), await src.find("generated_name", { glob: "*" })]',
    "far": 'return src.find("far_name")',
    "large": 'return src.show("d.csv:1-3", "long.py:1-2")',
    "scoped": 'return src.show((await src.find("def scoped")).data[0].path + "#scoped", "@scope/p.py:2-2")',
    "suffix": 'return src.show("transforms/images.py", "images.py")',
}


@in_both_toolboxes
def test_no_reply_hides_or_misnames_source(host, tmp_path):
    save_files(tmp_path / "project", FILES)
    replies = dict(zip(STAGES, play(host, tmp_path / "project", STAGES.values()), strict=True))

    assert replies["after a cut"].count("step_of_390(") == 6 and "shown above" not in replies["after a cut"]
    ranges = re.findall(r"(?:== |not shown: )big.py:(\d+)-(\d+)", replies["nine places"])
    assert [n for start, end in ranges for n in range(int(start), int(end) + 1)] == [*range(1, 2701)]
    assert "not shown" in replies["nine places"]
    assert "1: if (isENOENT(error)) retry()" in replies["an error's name"]
    assert 'glob "*" searches them too' in replies["ignored"] and "generated_name = 1" in replies["ignored"]
    assert "1, far_name]" in replies["far"]
    assert "== d.csv:1-3\na,b\n1,2\n3,4\n== long.py:1-2\na = 1\nb = 2" in replies["large"]
    assert (
        "p.py:1-2 scoped\ndef scoped():\n    pass\n" in replies["scoped"] and "No " not in replies["scoped"]
    )
    assert "one = 1\nimages.py is ambiguous: pkg/images.py, pkg/transforms/images.py" in replies["suffix"]
