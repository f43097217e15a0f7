"""Replays Pi sessions with the model's actions fixed, to see what the archive would have saved on them."""


class BadSession(Exception):
    """A file cannot be replayed. The message names the cause and the fix."""
