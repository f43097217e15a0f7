"""Declares the two tools. Every word here is paid for on every turn."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pi_retype.api.catalog import signature
from pi_retype.languages import Language
from pi_retype.reply.fit import valid_text
from pi_retype.settings import Trust, read_small_file
from pi_retype.toolboxes import STANDARD_TOOLS, Tool

STAGE_TOOL, JOB_TOOL = "retype", "retype_job"
_DESCRIBED_CHARS = 1200
_NAMED_CHARS = 400
_SENTENCE_CHARS = 100
# In a file, because the extension must register the tools before the core has started.
_PARAMETERS = json.loads(Path(__file__).with_name("parameters.json").read_bytes())


def load_prompt(
    agent_dir: Path, cwd: Path, trust: Trust, language: Language, notify: Callable[[str], None]
) -> str:
    """The project's prompt, else the user's, else the shipped one."""
    paths = [cwd / ".pi/retype.md", agent_dir / "retype.md"]
    if trust == "refused":
        del paths[0]
    elif trust == "undecided" and not Path(os.path.realpath(paths[0])).is_relative_to(cwd.resolve()):
        # A cloned link must not send one of the user's own files to the model.
        notify(f"{paths.pop(0)} leads out of the project, which is not trusted, so it is not used.")
    for path in paths:
        try:
            if prompt := read_small_file(path).strip():
                return valid_text(prompt)
            notify(f"{path} is empty, so it is not used. Write a prompt in it, or remove it.")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except UnicodeDecodeError:
            notify(f"{path} is not UTF-8 text, so it is not used. Save it as UTF-8.")
        except OSError as error:
            notify(f"{path} cannot be read, so it is not used: {error.strerror}.")
    package = Path(__file__).parent
    folder = package / "prompts" if (package / "prompts").is_dir() else package.parents[1] / "prompts"
    return (folder / language.prompt_file).read_text("utf-8").strip()


def declare(prompt: str, tools: Sequence[Tool], servers: Iterable[str], language: Language) -> list[Tool]:
    """`servers` names the MCP servers whose tools may not be there yet."""
    description = "\n".join([prompt, *describe_other_tools(tools, servers, language)])
    return [
        Tool(STAGE_TOOL, description, _PARAMETERS[STAGE_TOOL]),
        Tool(JOB_TOOL, "Stages in the background", _PARAMETERS[JOB_TOOL]),
    ]


def describe_other_tools(tools: Sequence[Tool], servers: Iterable[str], language: Language) -> list[str]:
    """A few tools in full, more by name, and MCP servers as one name each."""
    others = [tool for tool in tools if tool.name not in STANDARD_TOOLS]
    prefixes = {*servers, *("__".join(t.name.split("__")[:2]) for t in others if _is_mcp(t))}
    lines: list[str] = []
    names, room = [f"{prefix}__*" for prefix in sorted(prefixes)], _DESCRIBED_CHARS
    for tool in others:
        if not _is_mcp(tool):
            line = f"{signature(tool, language)} {language.comment} {_first_sentence(tool.description)}"
            line = line.removesuffix(f" {language.comment} ")
            room -= len(line)
            (lines if room >= 0 else names).append(line if room >= 0 else tool.name)
    if names:
        listed = ", ".join(names)
        listed = listed if len(listed) <= _NAMED_CHARS else listed[:_NAMED_CHARS].rpartition(", ")[0] + ", …"
        lines.append(f"More tools: {listed}")
    if others or names:
        lookups = language.spell("searchTools(query), describeTools([name])")
        lines.append(
            f"{lookups} {language.comment} full schemas; call as tools[name](args), giving {{text, data}}"
        )
    return lines


def _is_mcp(tool: Tool) -> bool:
    return tool.name.startswith("mcp__")


def _first_sentence(description: str) -> str:
    sentence = " ".join(description.strip().partition("\n")[0].split()).partition(". ")[0].removesuffix(".")
    return sentence if len(sentence) <= _SENTENCE_CHARS else sentence[:_SENTENCE_CHARS] + "…"
