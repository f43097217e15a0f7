"""The stage functions, a row each. Both workers build their globals from this table."""

from pi_retype.languages import Language, snake_case
from pi_retype.stage_api import ask, commands, discovery, edit, recall, search
from pi_retype.stage_api.function import FLAG, LIST, NUMBER, OBJECT, PATTERN, TEXT, TEXTS, StageFunction

FUNCTIONS = {
    function.name: function
    for function in (
        StageFunction(
            "sh",
            commands.sh,
            {"command": TEXT},
            {"timeout": NUMBER, "cwd": TEXT, "raw": FLAG, "background": FLAG, "ready": PATTERN},
            is_call=False,
            passes_on=True,
        ),
        StageFunction(
            "src.find",
            search.find,
            {"pattern": PATTERN},
            {"path": TEXTS, "glob": TEXT, "context": NUMBER, "ignoreCase": FLAG, "wide": FLAG},
            read_only=True,
        ),
        StageFunction("src.show", search.show, {"...places": TEXTS}, read_only=True),
        StageFunction("src.uses", search.uses, {"...names": TEXTS}, read_only=True),
        StageFunction(
            "src.insert", edit.insert, {"path": TEXT, "text": TEXT}, {"after": TEXT, "before": TEXT}
        ),
        StageFunction("src.replace", edit.replace_place, {"place": TEXT, "text": TEXT}),
        StageFunction("src.remove", edit.remove, {"...places": TEXTS}),
        StageFunction(
            "src.replaceAll",
            edit.replace_all,
            {"pattern": PATTERN, "replacement": TEXT},
            {"path": TEXTS, "glob": TEXT, "dryRun": FLAG},
        ),
        StageFunction("src.pruneImports", edit.prune_imports, {}),
        StageFunction("undo", edit.undo, {"id?": TEXT}),
        StageFunction(
            "describeTools", discovery.describe, {"...names": TEXTS}, read_only=True, is_call=False
        ),
        StageFunction("searchTools", discovery.search, {"query": TEXT}, read_only=True, is_call=False),
        StageFunction(
            "ask",
            ask.ask,
            {"prompt": TEXT},
            {"schema": OBJECT, "model": TEXT, "images": LIST},
            is_call=False,
        ),
        StageFunction("recall", recall.recall, {"id": TEXT}, read_only=True, is_call=False),
        StageFunction("searchRuns", recall.search_runs, {"pattern": PATTERN}, read_only=True),
    )
}

# What other libraries call the fields of a result.
RESULT_ALIASES = {
    **dict.fromkeys(("stdout", "output", "content"), "text"),
    **dict.fromkeys(("exit_code", "returncode", "code"), "exitCode"),
}


def spellings() -> dict[str, str]:
    """The functions' names by how a stage may write them. Either language takes either spelling."""
    return {spelling: name for name in FUNCTIONS for spelling in (name, snake_case(name))}


def explain_unknown(name: str, language: Language) -> str:
    """The error message for a function of `src` that does not exist."""
    members = ", ".join(language.spell(known[4:]) for known in FUNCTIONS if known.startswith("src."))
    return f"There is no {name[:80]}. src has {members}. The rest is in tools."
