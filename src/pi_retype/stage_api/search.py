"""`src.find`, `src.show` and `src.uses`."""

from typing import Any

from pi_retype.source.find import find as find_source
from pi_retype.source.listing import Listing
from pi_retype.source.show import show as show_source
from pi_retype.source.uses import list_uses
from pi_retype.stage_api.context import Context
from pi_retype.tools import Result
from pi_retype.worker.regex import Regex


async def find(run_context: Context, /, pattern: str | Regex, context: float = 0, **options: Any) -> Result:
    if isinstance(pattern, Regex):
        options.setdefault("ignore_case", "i" in pattern.flags)
        pattern = pattern.source
    call = run_context.caller.call_inner
    budget = run_context.settings.max_output_bytes
    return _as_result(
        run_context, await find_source(call, pattern, context=int(context), budget=budget, **options)
    )


async def show(context: Context, places: list[str]) -> Result:
    listing = await show_source(context.caller.call_inner, places)
    if not listing.data:
        context.conversation.toolbox.guard.mark_as_not_content(listing.text)
    return _as_result(context, listing)


async def uses(context: Context, names: list[str]) -> Result:
    return _as_result(context, await list_uses(context.caller.call_inner, names))


def _as_result(context: Context, listing: Listing) -> Result:
    context.has_seen(each["path"] for each in listing.data)
    return Result(listing.text, listing.data, truncated=listing.truncated, render=listing.render)
