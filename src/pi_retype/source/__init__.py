"""The stage's `src`: find, show and insert by definition. All I/O goes through a toolbox's calls."""

from pi_retype.source.changes.insertion import insert
from pi_retype.source.file import CallTool
from pi_retype.source.find import find
from pi_retype.source.listing import Listing, Seen
from pi_retype.source.mismatch import explain_mismatch
from pi_retype.source.paths import near_paths
from pi_retype.source.show import show

Call = CallTool

__all__ = ["Call", "CallTool", "Listing", "Seen", "explain_mismatch", "find", "insert", "near_paths", "show"]
