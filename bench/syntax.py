"""Grades the syntax check on published source: the errors that it reports, and its false alarms.

Run `python -m bench.syntax`. An error is planted by deleting a bracket, deleting a comma between two words,
or misspelling a keyword. No compiler confirms that the result is invalid, so a planted edit that
happens to be valid counts as missed.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.outline import sample
from bench.outline_corpus import SUBJECTS
from pi_retype.source.outline import outline
from pi_retype.source.outline.parsing import Parsed, parse
from pi_retype.source.outline.syntax_check import new_syntax_error

MAX_BYTES = 30_000
PLACES = {
    "bracket": r"[][(){}]",
    "comma": r"(?<=\w),(?=\s+[\w\x01])|(?<=\x01),(?=\s+\w)",
    # Without its keyword, `if (a) {` is a valid call in several languages, so these are followed by a name.
    # `classs Name;` is valid too: it declares a variable.
    "keyword": r"(?m)^[ \t]*(class|def|defp|func|fun|fn|function|struct|interface|enum|if|for|while)"
    r"(?= \w)(?! \w+;)",
}
SHELL_PLACES = {"bracket": r"[(){}](?!\S)|(?<=\$)\(", "keyword": PLACES["keyword"]}
"""In a shell a comma is text, and `[` is a command."""
ADDITIONS = {
    "add a line": r"(?m)^[ \t]*\w.*\n",
    "add an argument": r", [^,()\n]+(?=[,)])",
}
KEYWORD_NAMES = ("constructor", "subscript")
JUXTAPOSING = ("ruby", "scala", "lua", "elixir")
"""Languages in which `a b` is valid. There a comma is doubled."""


def planted(path: Path, text: str, chance: random.Random) -> Iterator[tuple[str, int, str]]:
    """For each kind of error that the text has a place for: the kind, the line and the broken text."""
    parsed = parse(path.name, text)
    if not parsed:
        return
    code = parsed.masked
    if parsed.grammar.name in ("c", "cpp", "csharp"):  # a directive is free text
        code = re.sub(r"(?m)^[ \t]*#(?:.*\\\r?\n)*.*", lambda match: re.sub(".", " ", match[0]), code)
    language = parsed.grammar.name
    for kind, pattern in (SHELL_PLACES if language == "shell" else PLACES).items():
        places = [match.span(match.lastindex or 0) for match in re.finditer(pattern, code)]
        if language == "rust" and kind != "bracket":  # any tokens are valid in a macro or an attribute
            places = [place for place in places if not _in_token_tree(parsed, place[0])]
        if places:
            start, end = chance.choice(places)
            is_doubled = kind == "keyword" or (kind == "comma" and language in JUXTAPOSING)
            typo = text[start:end] + text[end - 1] if is_doubled else ""
            yield kind, text.count("\n", 0, start) + 1, text[:start] + typo + text[end:]


def _in_token_tree(parsed: Parsed, position: int) -> bool:
    offset = len(parsed.source.decode()[:position].encode())
    node = parsed.root.descendant_for_byte_range(offset, offset + 1)
    return bool(node and node.parent and node.parent.type.startswith("token_"))


def valid_edits(path: Path, text: str, chance: random.Random) -> Iterator[tuple[str, str | None, str]]:
    """Edits that leave a file valid: their names, and the texts before and after."""
    yield "create", None, text
    lines = text.split("\n")
    # The published text is valid, so any edit that ends in it is, whatever it started from.
    for name, pattern in ADDITIONS.items():
        if pieces := list(re.finditer(pattern, text)):
            piece = random.Random(f"{name} {path.name}").choice(pieces)
            yield name, text[: piece.start()] + text[piece.end() :], text
    functions = [d for d in outline(path.name, text) if d.kind == "function" and d.certain]
    if not functions:
        return
    function = chance.choice(functions)
    without = "\n".join(lines[: function.start - 1] + lines[function.end :])
    yield "add a function", without, text
    if not function.owners:  # a method may be all that its class has, and Python needs something there
        yield "remove a function", text, without if not lines[function.line - 1][:1].isspace() else text
    if len(function.name) > 7 and function.name.isidentifier() and function.name not in KEYWORD_NAMES:
        yield "rename", text, re.sub(rf"\b{function.name}\b", f"{function.name}2", text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.syntax", description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="LANGUAGE")
    parser.add_argument("--files", type=int, default=100, help="how many files a language (default: 100)")
    parser.add_argument("--held-out", action="store_true", help="use the held-out source")
    parser.add_argument("--list", action="store_true", help="list the misses and the false alarms")
    options = parser.parse_args()
    print("| Language | Brackets | Commas | Keywords | Reported | Within 2 lines | False alarms |")
    print("|---" * 7 + "|")
    total: Counter[str] = Counter()
    for language in options.languages or SUBJECTS:
        subject = SUBJECTS[language]
        paths = subject.files(subject.held_out if options.held_out else subject.tuning)
        paths = sample([path for path in paths if path.stat().st_size <= MAX_BYTES], options.files)
        counts: Counter[str] = Counter()
        for path in paths:
            for problem in _grade(path, counts):
                if options.list:
                    print(problem)
        _print_row(language, counts)
        total += counts
    _print_row("all", total)


def _grade(path: Path, counts: Counter[str]) -> Iterator[str]:
    text, chance = path.read_text(encoding="utf-8-sig", errors="replace"), random.Random(path.name)
    for kind, line, broken in planted(path, text, chance):
        counts.update([kind, "planted"])
        if error := new_syntax_error(path.name, text, broken):
            counts.update([f"reported {kind}", "reported"])
            counts["near"] += abs(_line_of(error.text) - line) <= 2
        else:
            yield f"missed {kind} {path.name}:{line} {_quote(broken, line)}"
    for name, before, after in valid_edits(path, text, chance):
        counts["valid"] += 1
        if error := new_syntax_error(path.name, before, after):
            counts["false"] += 1
            yield f"false alarm, {name}: {path.name} {error.text}: {_quote(after, _line_of(error.text))}"


def _line_of(error: str) -> int:
    return int(error.split()[1].rstrip(":"))


def _quote(text: str, line: int) -> str:
    return text.split("\n")[line - 1].strip()[:110]


def _print_row(name: str, counts: Counter[str]) -> None:
    if counts["planted"]:
        kinds = " | ".join(f"{counts[f'reported {kind}']}/{counts[kind]}" for kind in PLACES)
        shares = f"{counts['reported'] / counts['planted']:.1%} | {counts['near'] / counts['planted']:.1%}"
        print(f"| {name} | {kinds} | {shares} | {counts['false']}/{counts['valid']} |", flush=True)


if __name__ == "__main__":
    main()
