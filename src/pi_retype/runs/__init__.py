"""A run: what it has done so far, and its record on disk."""
