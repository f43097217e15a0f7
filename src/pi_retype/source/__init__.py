"""The stage's `src`: finds and shows by definition. It reads through a toolbox's calls."""
