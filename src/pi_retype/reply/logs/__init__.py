"""Folds a long test or build log: leaves out lines that its runner is known to write, and marks each gap."""

from .folding import Folded, fold_log

__all__ = ["Folded", "fold_log"]
