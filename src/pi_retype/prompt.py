"""Declares the two tools. Every word here is paid for on every turn."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pi_retype.languages import LANGUAGES, Language
from pi_retype.reply.fit import valid_text
from pi_retype.settings import Trust, read_small_file
from pi_retype.tools import STANDARD_TOOLS, Tool
from pi_retype.tools.catalog import server_of
from pi_retype.tools.notation import Notation

STAGE_TOOL, JOB_TOOL = "retype", "retype_job"
# The resource tools arrive when a server connects. A prompt that changed then would lose the cache.
_UNLISTED = (*STANDARD_TOOLS, "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
_RULES_CHARS = 6000
_TOOLS_CHARS = 1200
_SERVERS_CHARS = 1000
_SHAPE_CHARS = 300
_NAMED_CHARS = 400
_SENTENCE_CHARS = 100
# In a file, because the extension must register the tools before the core has started.
_PARAMETERS = json.loads(Path(__file__).with_name("parameters.json").read_bytes())


def load_prompt(
    agent_dir: Path,
    cwd: Path,
    trust: Trust,
    language: str,
    notify: Callable[[str], None],
    file_tools: bool = True,
) -> str:
    """The project's prompt, else the user's, else the shipped one, which needs `file_tools` for `src`."""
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
    spoken = LANGUAGES[language]
    if file_tools:
        return (folder / spoken.prompt_file).read_text("utf-8").strip()
    text = (folder / "tools-only.md").read_text("utf-8").strip()
    return text.replace("{language}", spoken.title).replace("{comment}", spoken.comment)


def declare(prompt: str, tools: Sequence[Tool], servers: Mapping[str, str], language: Language) -> list[Tool]:
    """`servers` describes the MCP servers, by the prefix of their tools, which may not be there yet."""
    description = valid_text("\n".join([prompt, *describe_other_tools(tools, servers, language)]))
    return [
        Tool(STAGE_TOOL, description, _PARAMETERS[STAGE_TOOL]),
        Tool(JOB_TOOL, "Stages in the background", _PARAMETERS[JOB_TOOL]),
    ]


def describe_other_tools(tools: Sequence[Tool], servers: Mapping[str, str], language: Language) -> list[str]:
    """A line for each server and for a few tools, with their usage rules, and the rest by name."""
    own = [tool for tool in tools if tool.name not in _UNLISTED and not server_of(tool)]
    groups = {**dict.fromkeys(filter(None, map(server_of, tools)), ""), **servers}
    notation = Notation(language, _SHAPE_CHARS)
    lines: list[str] = []
    names: list[str] = []

    def line(head: str, about: str) -> str:
        return f"{head} {language.comment} {summary}" if (summary := _first_sentence(about)) else head

    def entry(tool: Tool) -> tuple[str, str]:
        rules = (f"- {rule}" for rule in tool.guidelines)
        return tool.name, "\n".join([line(notation.typed_call(tool), tool.description), *rules])

    patterns = {f"{name}__*" if name.startswith("mcp__") else name: groups[name] for name in sorted(groups)}
    for entries, room in (
        (map(entry, (tool for tool in own if tool.guidelines)), _RULES_CHARS),
        (map(entry, (tool for tool in own if not tool.guidelines)), _TOOLS_CHARS),
        (((name, line(f"tools.{name}", about)) for name, about in patterns.items()), _SERVERS_CHARS),
    ):
        for name, text in entries:
            if len(text) <= room:
                room -= len(text)
                lines.append(text)
            else:
                names.append(name)
    if names:
        listed = ", ".join(sorted(names, key=lambda name: name not in patterns))
        listed = listed if len(listed) <= _NAMED_CHARS else listed[:_NAMED_CHARS].rpartition(", ")[0] + ", …"
        lines.append(f"More tools: {listed}")
    if lines:
        example = next((f'"{name}"' for name in patterns if name.endswith("*")), "name")
        lookups = f"{language.spell('describeTools')}([{example}, …]), {language.spell('searchTools')}(query)"
        lines.append(f"{lookups} {language.comment} return these for signatures; a call gives {{text, data}}")
    return lines


def _first_sentence(description: str) -> str:
    """Of the first line that is no heading."""
    prose = (line for line in map(str.strip, description.splitlines()) if line)
    first = next((line for line in prose if not (line.startswith("#") or line.endswith(":"))), description)
    sentence = " ".join(first.split()).partition(". ")[0].removesuffix(".")
    return sentence if len(sentence) <= _SENTENCE_CHARS else sentence[:_SENTENCE_CHARS] + "…"
