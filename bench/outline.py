"""Grades the outline on published source: what it finds, and what removing each definition does."""

import argparse
import asyncio
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.outline_corpus import SUBJECTS
from bench.outline_reference import Function, functions, reference_name
from bench.outline_removal import bare, damage, is_same
from pi_retype.source.file import SourceFile

MAX_BYTES_TO_REMOVE_IN = 40_000
"""Each removal parses its file again, so the time for a file grows with the square of its size."""
_OTHER_OUTLINE = """
import json, sys
sys.path.insert(0, sys.argv[1])
from pi_retype.source.outline import outline
for path in sys.stdin.read().splitlines():
    text = open(path, encoding="utf-8-sig", errors="replace", newline="").read()
    print(json.dumps([(d.name, d.line) for d in outline(path, text)]))
"""


@dataclass
class Grade:
    """Each entry of a list is one line of text that names a place."""

    functions: int = 0
    missed: list[str] = field(default_factory=list)
    uncertain: list[str] = field(default_factory=list)
    certain_definitions: int = 0
    removed: int = 0
    damaged: list[str] = field(default_factory=list)

    @property
    def found_and_certain(self) -> float:
        return 1 - (len(self.missed) + len(self.uncertain)) / self.functions

    def look_for(self, path: Path, file: SourceFile, reference: Sequence[Function]) -> None:
        self.functions += len(reference)
        self.certain_definitions += sum(definition.certain for definition in file.definitions)
        for function in reference:
            same = [definition for definition in file.definitions if is_same(definition, function)]
            if not same or not same[-1].certain:
                place = (
                    f"{path}:{function.line} {function.name}: {file.lines[function.line - 1].strip()[:80]}"
                )
                (self.uncertain if same else self.missed).append(place)

    async def remove_each(
        self, language: str, path: Path, file: SourceFile, reference: Sequence[Function]
    ) -> None:
        for definition in file.definitions:
            if definition.certain:
                self.removed += 1
                if harm := await damage(language, file, definition, reference):
                    self.damaged.append(f"{path}:{definition.span} {definition.label}: {harm}")


def sample(paths: Sequence[Path], count: int | None) -> list[Path]:
    """Files that are spread evenly over a list."""
    if count is None or count >= len(paths):
        return list(paths)
    return [paths[index * len(paths) // count] for index in range(count)]


def _read(path: Path) -> SourceFile:
    return SourceFile(path.name, path.read_bytes().decode(errors="replace"))


def grade(language: str, paths: Sequence[Path], remove_in: int | None) -> Grade:
    """Looks for the functions of all the files, and removes every certain definition in a sample of them."""
    result, reference = Grade(), functions(language, paths)
    for path in paths:
        result.look_for(path, _read(path), reference[path])
    small = [path for path in paths if reference[path] and path.stat().st_size <= MAX_BYTES_TO_REMOVE_IN]
    for path in sample(small, remove_in):
        asyncio.run(result.remove_each(language, path, _read(path), reference[path]))
    return result


def lost_since(checkout: Path, paths: Sequence[Path]) -> tuple[int, list[str]]:
    """How many definitions another checkout's outline finds, and those of them that no name shows here."""
    command = [sys.executable, "-c", _OTHER_OUTLINE, str(checkout / "src")]
    listed = "\n".join(map(str, paths))
    output = subprocess.run(command, input=listed, stdout=subprocess.PIPE, text=True, check=True).stdout
    total, lost = 0, []
    for path, found in zip(paths, map(json.loads, output.splitlines()), strict=True):
        definitions = _read(path).definitions
        total += len(found)
        for name, line in found:
            if not any(d.start <= line <= d.end and bare(d.name) == bare(name) for d in definitions):
                lost.append(f"{path}:{line} {name}")
    return total, lost


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.outline", description=__doc__)
    add = parser.add_argument
    add("languages", nargs="*", metavar="LANGUAGE", help=f"default: all of {', '.join(SUBJECTS)}")
    add("--held-out", action="store_true", help="grade the held-out source, not the tuning source")
    add("--folder", type=Path, action="append", help="grade the source in this folder instead")
    add("--files", type=int, metavar="N", help="grade a sample of N files (default: all)")
    add("--remove-in", type=int, default=30, metavar="N", help="remove definitions in N files (default: 30)")
    add("--other", type=Path, metavar="CHECKOUT", help="for C and C++, compare with this checkout's outline")
    add("--list", action="store_true", help="list what was missed, uncertain, damaged or lost")
    options = parser.parse_args()
    if unknown := [language for language in options.languages if language not in SUBJECTS]:
        parser.error(f"unknown language: {unknown[0]}")
    return options


def main() -> None:
    options = _options()
    print("| Language | Reference | Files | Functions | Missed | Uncertain | Found and certain ", end="")
    print("| Removed | Of all certain | Damaged |\n" + "|---" * 10 + "|")
    for language in options.languages or SUBJECTS:
        subject = SUBJECTS[language]
        folders = options.folder or (subject.held_out if options.held_out else subject.tuning)
        paths = sample(subject.files(folders), options.files)
        result = grade(language, paths, options.remove_in)
        if not result.functions:
            print(f"| {language} | no source: name some with `--folder` |")
            continue
        print(
            f"| {language} | {reference_name(language)} | {len(paths):,} | {result.functions:,} "
            f"| {len(result.missed)} | {len(result.uncertain)} | {result.found_and_certain:.1%} "
            f"| {result.removed:,} | {result.removed / max(result.certain_definitions, 1):.0%} "
            f"| {len(result.damaged)} |",
            flush=True,
        )
        lists = {"missed": result.missed, "uncertain": result.uncertain, "damaged": result.damaged}
        if options.other and language in ("c", "cpp"):
            total, lists["lost"] = lost_since(options.other, paths)
            print(f"{language}: {1 - len(lists['lost']) / total:.1%} of {total:,} can still be shown by name")
        if options.list:
            sys.stdout.writelines(f"{title} {place}\n" for title, places in lists.items() for place in places)


if __name__ == "__main__":
    main()
