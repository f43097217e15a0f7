"""The archive: which old turns leave the model's context and when, and the note that stands in for them.

Nothing here does I/O, so Pi's extension and the replay benchmark run the very same rules.
"""

from pi_retype.archive.digest import Digest, digest
from pi_retype.archive.entries import Entry, instructs, tokens_in
from pi_retype.archive.note import note
from pi_retype.archive.plan import RECENT_TOKENS, Moment, Plan, Prices, plan

__all__ = [
    "RECENT_TOKENS",
    "Digest",
    "Entry",
    "Moment",
    "Plan",
    "Prices",
    "digest",
    "instructs",
    "note",
    "plan",
    "tokens_in",
]
