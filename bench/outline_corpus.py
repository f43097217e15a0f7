"""The published source on which each language's outline is graded, and the reference that it is held to."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).parent.parent
PYTHON = Path(str(distribution("pytest").locate_file("")))
NODE = ROOT / "node_modules"
CORPUS = ROOT / ".tools/corpus"


@dataclass(frozen=True)
class Subject:
    """A language. Where no package ships its source, it has no folders, and is graded with `--folder`."""

    suffixes: str
    grammar: str
    """The module and the function that give its tree-sitter grammar, which only looks for syntax errors."""
    tuning: Sequence[Path] = ()
    held_out: Sequence[Path] = ()

    def files(self, folders: Sequence[Path]) -> list[Path]:
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise FileNotFoundError(
                f"{missing[0]} is missing. Run: python scripts/install_corpus.py .tools/corpus --all"
            )
        found = (path for folder in folders for path in folder.rglob("*"))
        return sorted(path for path in found if path.suffix in self.suffixes.split() and path.is_file())


def _corpus(folders: str) -> list[Path]:
    return [CORPUS / folder for folder in folders.split()]


SUBJECTS = {
    "python": Subject(
        ".py",
        "python.language",
        [PYTHON / "_pytest", PYTHON / "rich", PYTHON / "pydantic"],
        [PYTHON / "matplotlib", PYTHON / "hypothesis"],
    ),
    "typescript": Subject(
        ".ts",
        "typescript.language_typescript",
        [NODE / "openai/src", NODE / "zod/src", NODE / "ajv/lib"],
        [NODE / "@gotgenes/pi-permission-system/src", NODE / "@tintinweb/pi-subagents/src"],
    ),
    "tsx": Subject(
        ".tsx",
        "typescript.language_tsx",
        _corpus("@blueprintjs/core @docusaurus/theme-classic react-native-paper"),
        _corpus("ra-ui-materialui"),
    ),
    "jsx": Subject(".jsx", "javascript.language", _corpus("@plone/volto"), _corpus("@edx/paragon")),
    "javascript": Subject(
        ".js",
        "javascript.language",
        _corpus("@plone/volto @wordpress/block-editor"),
        _corpus("@edx/paragon semantic-ui-react"),
    ),
    "go": Subject(
        ".go",
        "go.language",
        _corpus("go/net go/go go/text"),
        _corpus("go/cmd/vendor/github.com go/cmd/vendor/golang.org/x/tools"),
    ),
    "rust": Subject(
        ".rs",
        "rust.language",
        _corpus("rust-src/alloc rust-src/std rust-src/portable-simd"),
        _corpus("rust-src/core rust-src/proc_macro"),
    ),
    "java": Subject(".java", "java.language", _corpus("react-native"), _corpus("cordova-android")),
    "c": Subject(
        ".c", "c.language", [PYTHON / "mypyc", *_corpus("tree-sitter lmdb")], _corpus("argon2 hiredis")
    ),
    "cpp": Subject(
        ".cpp .h",
        "cpp.language",
        [CORPUS / "react-native", PYTHON / "numpy", ROOT / ".tools/conda/include/node/cppgc"],
        [PYTHON / "pyarrow/include"],
    ),
    "ruby": Subject(
        ".rb",
        "ruby.language",
        _corpus("ruby/rubygems ruby/net ruby/bundler"),
        _corpus("ruby/prism ruby/psych ruby/syntax_suggest ruby/did_you_mean"),
    ),
    "csharp": Subject(
        ".cs", "c_sharp.language", _corpus("com.cysharp.unitask edge-js"), _corpus("com.neuecc.unirx")
    ),
    "php": Subject(".php", "php.language_php", _corpus("codeigniter4")),
    "kotlin": Subject(
        ".kt",
        "kotlin.language",
        _corpus("expo-modules-core"),
        _corpus("react-native-screens react-native-vision-snapshotter"),
    ),
    "swift": Subject(
        ".swift",
        "swift.language",
        _corpus("expo-modules-core"),
        _corpus("@capacitor/ios react-native-vision-snapshotter"),
    ),
    "scala": Subject(".scala", "scala.language", _corpus("pythondata-cpu-vexriscv")),
    "dart": Subject(
        ".dart", "dart.language", _corpus("flet-charts flet-map flet-video"), _corpus("dart-sdk")
    ),
    "shell": Subject(".sh .bash", "bash.language", _corpus("bats bats-assert virtualenvwrapper")),
    "lua": Subject(".lua", "lua.language", _corpus("luarocks"), _corpus("nvim")),
    "elixir": Subject(".ex .exs", "elixir.language"),
}
