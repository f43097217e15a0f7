"""Grades the outline against tree-sitter on published source.

Run `python -m bench.outline`; add a language's name to list its faults in the source tuned on.
"""

import sys
import sysconfig
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.outline_reference import Parsed, Reference, parse
from pi_retype.source.outline import Definition, outline

ROOT = Path(__file__).parent.parent
PYTHON = Path(sysconfig.get_path("purelib"))
NODE = ROOT / "node_modules"
CORPUS = ROOT / ".tools/corpus"


@dataclass(frozen=True)
class Subject:
    """A language's grammar, and the folders to grade it on."""

    grammar: str
    suffixes: Sequence[str]
    tuned_on: Sequence[Path]
    held_out: Sequence[Path]

    def files(self, *, held_out: bool) -> list[Path]:
        folders = self.held_out if held_out else self.tuned_on
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise FileNotFoundError(f"{missing[0]} is missing. Run scripts/setup.")
        return sorted(p for folder in folders for p in folder.rglob("*") if p.suffix in self.suffixes)


def _corpus(folders: str) -> list[Path]:
    return [CORPUS / folder for folder in folders.split()]


SUBJECTS = {
    "python": Subject(
        "python",
        [".py"],
        [PYTHON / "_pytest", PYTHON / "rich", PYTHON / "pydantic"],
        [PYTHON / "matplotlib", PYTHON / "hypothesis"],
    ),
    "typescript": Subject(
        "typescript",
        [".ts"],
        [NODE / "openai/src", NODE / "zod/src", NODE / "ajv/lib"],
        [NODE / "@gotgenes/pi-permission-system/src", NODE / "@tintinweb/pi-subagents/src"],
    ),
    "tsx": Subject(
        "tsx",
        [".tsx"],
        _corpus("@blueprintjs/core @docusaurus/theme-classic react-native-paper"),
        _corpus("ra-ui-materialui"),
    ),
    "jsx": Subject("javascript", [".jsx"], _corpus("@plone/volto"), _corpus("@edx/paragon")),
    "javascript": Subject(
        "javascript",
        [".js"],
        _corpus("@plone/volto @wordpress/block-editor"),
        _corpus("@edx/paragon semantic-ui-react"),
    ),
    "go": Subject(
        "go",
        [".go"],
        _corpus("go/net go/go go/text"),
        _corpus("go/cmd/vendor/github.com go/cmd/vendor/golang.org/x/tools"),
    ),
    "rust": Subject(
        "rust",
        [".rs"],
        _corpus("rust-src/alloc rust-src/std rust-src/portable-simd"),
        _corpus("rust-src/core rust-src/proc_macro"),
    ),
    "java": Subject("java", [".java"], _corpus("react-native"), _corpus("cordova-android")),
    "c": Subject("c", [".c"], [PYTHON / "mypyc", *_corpus("tree-sitter lmdb")], _corpus("argon2 hiredis")),
    "cpp": Subject(
        "cpp",
        [".cpp", ".h"],
        [CORPUS / "react-native", PYTHON / "numpy", ROOT / ".tools/conda/include/node/cppgc"],
        [PYTHON / "pyarrow/include"],
    ),
    "ruby": Subject(
        "ruby",
        [".rb"],
        _corpus("ruby/rubygems ruby/net ruby/bundler"),
        _corpus("ruby/prism ruby/psych ruby/syntax_suggest ruby/did_you_mean"),
    ),
}


@dataclass
class Grade:
    """Counts over the outline's definitions and those that it missed. Each fault is a line of text."""

    listed: int = 0
    doubted: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    """Listed with a wrong first or last line, or listed though there is no such definition."""
    wrong_but_certain: list[str] = field(default_factory=list)
    """These include right lines that also hold other code."""

    @property
    def right(self) -> float:
        return (self.listed - len(self.wrong)) / (self.listed + len(self.missed))

    @property
    def certain(self) -> float:
        return 1 - len(self.doubted) / self.listed

    def add(self, path: Path, definitions: Sequence[Definition], parsed: Parsed) -> None:
        """Grades one file, but for the statements that tree-sitter cannot parse."""
        misparsed = {line for lines in parsed.misparsed for line in lines}
        by_name: dict[str, list[Reference]] = defaultdict(list)
        for reference in parsed.references:
            by_name[reference.name].append(reference)
        unlisted = {r for r in parsed.references if r.required and misparsed.isdisjoint((r.start, r.end))}
        for ours in (d for d in definitions if d.line not in misparsed):
            near = [r for r in by_name[ours.name] if r.start <= ours.line <= r.end]
            same = [r for r in near if (r.start, r.end) == (ours.start, ours.end)]
            unlisted.difference_update(same or near)
            if not misparsed.isdisjoint(range(ours.start, ours.line)):  # such as a macro in its return type
                continue
            truth = f"should be {near[-1].start}-{near[-1].end}" if near else "is no definition"
            place = f"{path}:{ours.start}-{ours.end} {ours.name}"
            self.listed += 1
            if not same:
                self.wrong.append(f"{place} {truth}")
            if not ours.certain:
                self.doubted.append(place)
            elif not any(r.alone for r in same):
                self.wrong_but_certain.append(f"{place} {'shares a line' if same else truth}")
        self.missed += sorted(f"{path}:{r.start}-{r.end} {r.name}" for r in unlisted)


def grade(language: str, *, held_out: bool = False, every: int = 1) -> Grade:
    subject, result = SUBJECTS[language], Grade()
    for path in subject.files(held_out=held_out)[::every]:
        source = path.read_bytes()
        definitions = outline(path.name, source.decode("utf-8-sig", errors="replace"))
        result.add(path, definitions, parse(subject.grammar, source))
    return result


def main(arguments: Sequence[str]) -> None:
    if arguments:
        result = grade(arguments[0])
        for title in ("wrong_but_certain", "wrong", "missed", "doubted"):
            print(f"== {title}", *getattr(result, title), sep="\n")
        return
    print(
        "| Language | Source | Listed | Missed | Right | Certain | Certain but wrong |\n" + "|---" * 7 + "|"
    )
    for language in SUBJECTS:
        for source in ("tuned on", "held out"):
            g = grade(language, held_out=source == "held out")
            figures = f"{g.listed:,} | {len(g.missed)} | {g.right:.2%} | {g.certain:.2%}"
            print(f"| {language} | {source} | {figures} | {len(g.wrong_but_certain)} |")


if __name__ == "__main__":
    main(sys.argv[1:])
