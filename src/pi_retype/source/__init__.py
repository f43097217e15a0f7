"""The stage's `src`: finds and shows by definition. It reads through a toolbox's calls."""

from pi_retype.source.file import CallTool
from pi_retype.source.find import find
from pi_retype.source.listing import Listing
from pi_retype.source.mismatch import explain_mismatch
from pi_retype.source.passages import Seen
from pi_retype.source.paths import near_paths
from pi_retype.source.show import show

__all__ = [
    "CallTool",
    "Listing",
    "Seen",
    "explain_mismatch",
    "find",
    "near_paths",
    "show",
]
