"""Turns the outcome of a run into what the model reads. Nothing here does I/O."""
