"""Stages that must return the same, and leave the same files, on the embedded tools and on Pi's."""

import base64

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LONG = "".join(f"line {number}\r\n" for number in range(5000))

FILES = {
    "read/three": "one\ntwo\nthree\n",
    "read/empty": "",
    "read/windows": "\ufeffone\r\ntwo",
    "read/long": LONG,
    "read/latin1": b"caf\xe9\n",
    "read/dot.png": base64.b64decode(PNG),
    "edit/plain": "alpha\nbeta\ngamma\nbeta\n",
    "edit/several": "one two three\n",
    "edit/windows": "\ufeffone\r\ntwo\r\nthree\r\n",
    "edit/typography": "say “hi”  \nnow\n",
    "edit/pair": "old\n",
    "edit/busy": "".join(f"<{number}>" for number in range(20)),
    "tree/.git/HEAD": "ref: refs/heads/main\n",
    "tree/.gitignore": "build/\n*.log\n",
    "tree/.hidden": "needle\n",
    "tree/build/out.py": "needle\n",
    "tree/debug.log": "needle\n",
    "tree/Notes.md": "a.c\r\nabc\r\nNEEDLE\r\n",
    "tree/src/a.py": "first\nneedle = 1\nlast\n",
    "tree/src/deep dir/b.ts": "needle\n",
    "no repo/.gitignore": "skipped\n",
    "no repo/skipped": "x\n",
    "@scope/p.py": "scoped\n",
    "many/hits": "hit\n" * 150,
    "many/wide": "w" * 600,
    "source/shapes.py": "import math\n\n\ndef area(r):\n    return math.pi * r * r\n",
}

PRELUDE = r"""
const CAUSES =
  /ENOENT|EISDIR|Nothing like it|\d+ times|overlap|No changes|Use tools.read|beyond end/;
const cause = (call) =>
  call.then(() => "no error", (error) => error.message.match(CAUSES)?.[0] ?? error.message);
const fails = (call) => call.then(() => false, () => true);
const read = async (path, range) => (await tools.read({ path, ...range })).text;
const edit = (path, ...pairs) =>
  tools.edit({ path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
const hits = async (args) => (await tools.grep({ path: "tree", ...args })).data.map((hit) => hit.path).sort();
const found = async (pattern, path = "tree") => (await tools.find({ pattern, path })).data.sort();
"""

# Each stage's body, and what it returns.
CASES = {
    "whole files are exact": (
        'return [await read("read/three"), await read("read/empty"), await read("read/windows")]',
        ["one\ntwo\nthree\n", "", "\ufeffone\r\ntwo"],
    ),
    "a long file survives being read and written back": (
        'const text = await read("read/long");'
        'await tools.write({ path: "read/long", content: text.replace("line 4000", "LINE 4000") });'
        "return text.length",
        len(LONG),
    ),
    "a range holds no notice": (
        "const ranges = [{offset: 2}, {limit: 2}, {offset: 2, limit: 1}, {offset: 3, limit: 9}, {offset: 0}];"
        'return Promise.all(ranges.map((range) => read("read/three", range)))',
        ["two\nthree\n", "one\ntwo", "two", "three\n", "one\ntwo\nthree\n"],
    ),
    "bad reads": (
        'const calls = [read("gone"), read("read"), read("read/three", {offset: 9}), tools.read({})];'
        "return Promise.all(calls.map(cause))",
        ["ENOENT", "EISDIR", "beyond end", "Use tools.read"],
    ),
    "a number given as text is taken": ('return read("read/three", {limit: "1"})', "one"),
    "a lossy read cannot be written back": (
        'const content = await read("read/latin1");'
        'return [content, await fails(tools.write({ path: "read/latin1", content }))]',
        ["caf\ufffd\n", True],
    ),
    "an image": (
        'const { data } = await tools.read({ path: "read/dot.png" }); return [data.mimeType, data.data]',
        ["image/png", PNG],
    ),
    "write makes folders and keeps line endings": (
        'await tools.write({ path: "new dir/é/f", content: "a\\r\\n😀" }); return read("new dir/é/f")',
        "a\r\n😀",
    ),
    "edits match the file as it was": (
        'await edit("edit/several", ["three", "one"], ["one", "three"]); return read("edit/several")',
        "three two one\n",
    ),
    "an edit keeps CRLF and the BOM": (
        'await edit("edit/windows", ["one\\ntwo", "1\\n2\\n2.5"]); return read("edit/windows")',
        "\ufeff1\r\n2\r\n2.5\r\nthree\r\n",
    ),
    "an edit forgives typography and trailing blanks": (
        """await edit("edit/typography", ['say "hi"\\nnow', "done"]); return read("edit/typography")""",
        "done\n",
    ),
    "an edit may be a top-level pair": (
        'await tools.edit({ path: "edit/pair", oldText: "old", newText: "$& new" });return read("edit/pair")',
        "$& new\n",
    ),
    "edits that fail change nothing": (
        'const path = "edit/plain";'
        'const calls = [edit(path, ["alpha", "x"], ["delta", "y"]), edit(path, ["beta", "x"]),'
        ' edit(path, ["alpha", "x"], ["pha\\nbeta", "y"]), edit(path, ["alpha", "alpha"]),'
        ' edit("gone", ["a", "b"])];'
        "return [...await Promise.all(calls.map(cause)),"
        ' await fails(edit(path, ["", "x"])), await read(path)]',
        ["Nothing like it", "2 times", "overlap", "No changes", "ENOENT", True, FILES["edit/plain"]],
    ),
    "twenty edits at once all land": (
        'await Promise.all(Array.from({ length: 20 }, (_, n) => edit("edit/busy", [`<${n}>`, "."])));'
        'return read("edit/busy")',
        "." * 20,
    ),
    "commands resolve with any exit status": (
        'const commands = ["true", "echo oops >&2; exit 3", "cat", "kill -9 $$", "printf \'\\\\377\'"];'
        "return (await Promise.all(commands.map((c) => sh(c)))).map((r) => [r.text, r.exitCode])",
        [["", 0], ["oops\n", 3], ["", 0], ["", 137], ["\ufffd", 0]],
    ),
    "long output is whole, and endless output is marked": (
        'const [long, endless] = [await sh("seq 20000"), await sh("seq 9999999")];'
        'return [long.text.split("\\n").length, !!long.truncated, endless.truncated, endless.text.slice(-8)]',
        [20001, False, True, "9999999\n"],
    ),
    "a timeout rejects with the output so far": (
        'return tools.bash({ command: "echo begun; sleep 100", timeout: 1 })'
        ".catch(({ message }) => [/begun/.test(message), /timed out after 1 /.test(message)])",
        [True, True],
    ),
    "grep obeys ignore files and sees hidden ones": (
        'return hits({ pattern: "needle" })',
        ["tree/.hidden", "tree/src/a.py", "tree/src/deep dir/b.ts"],
    ),
    "grep's options": (
        'return Promise.all([{ pattern: "needle", glob: "src/*.py" }, { pattern: "needle", glob: "*.md",'
        ' ignoreCase: true }, { pattern: "a.c", literal: true }, { pattern: "absent" }].map(hits))',
        [["tree/src/a.py"], ["tree/Notes.md"], ["tree/Notes.md"], []],
    ),
    "grep shows context in its text only": (
        'const { text, data } = await tools.grep({ pattern: "abc", path: "tree/Notes.md", context: 1 });'
        "return [text, data]",
        [
            "Notes.md-1- a.c\nNotes.md:2: abc\nNotes.md-3- NEEDLE",
            [{"path": "tree/Notes.md", "line": 2, "text": "abc"}],
        ],
    ),
    "grep's limits": (
        "const runs = [undefined, 3, 150]"
        '.map((limit) => tools.grep({ pattern: "hit", path: "many", limit }));'
        'const wide = await tools.grep({ pattern: "w", path: "many" });'
        "return [...(await Promise.all(runs)).map((r) => [r.data.length, !!r.truncated]), wide.data[0].text]",
        [[150, False], [3, True], [150, False], "w" * 600],
    ),
    "bad searches reject": (
        'const calls = [tools.grep({ pattern: "(" }), tools.grep({ pattern: "a", path: "gone" }),'
        ' tools.find({ pattern: "a", path: "gone" }), tools.ls({ path: "gone" }),'
        ' tools.ls({ path: "read/three" })];'
        "return Promise.all(calls.map(fails))",
        [True] * 5,
    ),
    "find's globs": (
        'return Promise.all(["*.py", "src/**/*.{py,ts}", "./src/*", "notes.*", "NOTES.*", ".hid*", "*.log"]'
        ".map((pattern) => found(pattern)))",
        [
            ["tree/src/a.py"],
            ["tree/src/a.py", "tree/src/deep dir/b.ts"],
            ["tree/src/a.py", "tree/src/deep dir/"],
            ["tree/Notes.md"],
            [],
            ["tree/.hidden"],
            [],
        ],
    ),
    "find obeys ignore files outside a repository": ('return found("*", "no repo")', ["no repo/.gitignore"]),
    "ls": (
        'const { text, data } = await tools.ls({ path: "tree/src" }); return [text, data]',
        ["a.py\ndeep dir/", ["tree/src/a.py", "tree/src/deep dir/"]],
    ),
    "listings mark their limit": (
        'const calls = [tools.ls({ path: "read", limit: 2 }),'
        ' tools.find({ pattern: "*", path: "read", limit: 2 }),'
        ' tools.ls({ path: "many", limit: 2 })];'
        "return (await Promise.all(calls)).map((r) => [r.data.length, !!r.truncated])",
        [[2, True], [2, True], [2, False]],
    ),
    "empty results": (
        'await sh("mkdir void"); const path = "void";'
        'const calls = [tools.grep({ pattern: "a", path }), tools.find({ pattern: "a", path }),'
        " tools.ls({ path })];"
        "return (await Promise.all(calls)).map((r) => [r.text, r.data])",
        [["No matches found", []], ["No files found matching pattern", []], ["(empty directory)", []]],
    ),
    "a name that starts with @ is found and read": (
        'const [path] = await found("p.py", "."); return [await read(path), await read("@scope/p.py")]',
        ["scoped\n", "scoped\n"],
    ),
    "an edit leaves a file that is not UTF-8 alone": (
        'return edit("read/latin1", ["caf", "th"]).catch(({ message }) => /is not UTF-8/.test(message))'
        ".then((said) => [said])",
        [True],
    ),
    "src works on top of either": (
        'await src.insert("source/shapes.py", "def side(r):\\n    return r", { after: "#area" });'
        'return [(await src.find("def side", { path: "source" })).text.includes("return r"),'
        ' await read("source/shapes.py")]',
        [True, FILES["source/shapes.py"] + "\n\ndef side(r):\n    return r\n"],
    ),
}

SCHEMAS = """
const shape = ({ type, required, properties, items }) => ({
  type, required, items: items && shape(items),
  properties: properties && Object.entries(properties).map(([name, schema]) => [name, shape(schema)]),
});
const described = await describeTools(["read", "bash", "edit", "write", "grep", "find", "ls"]);
return Object.fromEntries(described.map((tool) => [tool.name, shape(tool.parameters)]));
"""
