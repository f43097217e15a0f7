"""Folds a test or build log down to its counts and its distinct failures."""

from .folding import Folded, fold_log

__all__ = ["Folded", "fold_log"]
