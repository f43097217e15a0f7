"""Declares the two tools. Every word here is paid for on every turn."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pi_retype.configuration import Configuration
from pi_retype.languages import Language
from pi_retype.reply.fit import valid_text
from pi_retype.settings import read_small_file
from pi_retype.tools import STANDARD_TOOLS, Tool
from pi_retype.tools.describing import describe_other_tools

STAGE_TOOL, JOB_TOOL = "retype", "retype_job"
_ONLY_TOOLS = " Only tools reach files, network and env."
# In a file, because the extension must register the tools before the core has started.
_PARAMETERS = json.loads(Path(__file__).with_name("parameters.json").read_bytes())


def declare(
    config: Configuration, tools: Sequence[Tool], servers: Mapping[str, str], can_ask: bool
) -> list[Tool]:
    """`servers` describes the MCP servers, by the prefix of their tools, which may not be there yet."""
    settings = config.settings_or_defaults()
    language = config.language(settings)
    has_file_tools = any(tool.name in STANDARD_TOOLS for tool in tools)
    text = users_prompt(config) or _shipped_prompt(language, has_file_tools)
    text = text.replace("{maxOutput}", f"{round(settings.max_output_bytes / 1024, 1):g} KB")
    lines = [text.replace("{sandbox}", "" if settings.sandbox == "off" else _ONLY_TOOLS)]
    if can_ask and settings.ask_tokens:
        usage = "prompt, schema=" if language.has_keywords else "prompt, {schema?}"
        lines.append(f"ask({usage}) {language.comment} a model's {{text, data}}, to sift bulk text")
    staged = [tool for tool in tools if tool.name not in settings.direct_tools]
    lines += describe_other_tools(staged, servers, language)
    return [
        Tool(STAGE_TOOL, valid_text("\n".join(lines)), _PARAMETERS[STAGE_TOOL]),
        Tool(JOB_TOOL, "Stages in the background", _PARAMETERS[JOB_TOOL]),
    ]


def users_prompt(config: Configuration) -> str | None:
    """The project's `retype.md`, or else the user's."""
    cwd, trust, notify = config.cwd, config.trust, config.notify
    paths = [cwd / ".pi/retype.md", config.agent_dir / "retype.md"]
    if trust == "refused":
        del paths[0]
    elif trust == "undecided" and not Path(os.path.realpath(paths[0])).is_relative_to(cwd.resolve()):
        # A cloned link must not send one of the user's own files to the model.
        notify(f"{paths.pop(0)} leads out of the project, which is not trusted, so it is not used.")
    for path in paths:
        try:
            if prompt := read_small_file(path).strip():
                return prompt
            notify(f"{path} is empty, so it is not used. Write a prompt in it, or remove it.")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except UnicodeDecodeError:
            notify(f"{path} is not UTF-8 text, so it is not used. Save it as UTF-8.")
        except OSError as error:
            notify(f"{path} cannot be read, so it is not used: {error.strerror}.")
    return None


def _shipped_prompt(language: Language, has_file_tools: bool) -> str:
    package = Path(__file__).parent
    folder = package / "prompts" if (package / "prompts").is_dir() else package.parents[1] / "prompts"
    text = (folder / (language.prompt_file if has_file_tools else "tools-only.md")).read_text("utf-8")
    return text.strip().replace("{language}", language.title).replace("{comment}", language.comment)
