"""Decides what code may run: the size limit, the user's rules, then the user's interceptor."""

import re
from collections.abc import Mapping

from pi_retype.limits import STAGE_BYTES, format_size
from pi_retype.policy.interceptor import intercept
from pi_retype.policy.rules import Admitted, Rejected, apply_rules
from pi_retype.policy.texts import check_texts
from pi_retype.runs.clock import Clock
from pi_retype.runs.run import Run
from pi_retype.settings import Settings

__all__ = ["Admitted", "Rejected", "admit", "check_size"]

_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[\w+-]*[ \t]*(\r?\n.*\n)[ \t]*\2\s*", re.DOTALL)


def check_size(code: str, texts: Mapping[str, str]) -> None:
    """Rejects a stage that is too large. Call it before `admit`: such a stage must not even be recorded."""
    size = sum(len(text.encode(errors="replace")) for text in (code, *texts, *texts.values()))
    if size > STAGE_BYTES:
        raise Rejected(
            f"code and texts are {format_size(size)}, over the limit of {format_size(STAGE_BYTES)}. "
            "Split the work."
        )


async def admit(run: Run, settings: Settings, clock: Clock) -> Admitted:
    """What the worker may execute. Raises `Rejected`."""
    admitted = await apply_rules(
        unwrap(run.code), run.texts, settings.rules, settings.rule_mode, run.language
    )
    if settings.interceptor:
        admitted = await intercept(admitted, settings, clock)
    check_texts(admitted, run.language)
    run.code = admitted.code.split("\n", admitted.preamble_lines)[-1]
    run.notes |= dict.fromkeys(admitted.notes)
    return admitted


def unwrap(code: str) -> str:
    """Drops a BOM and a Markdown fence, leaving every line its number."""
    code = code.removeprefix("\ufeff")
    fenced = _FENCED.fullmatch(code)
    return fenced[1] + fenced[3] if fenced else code
