"""The paired benchmark: the same tasks, in the real Pi, once for each arm."""


class BenchError(Exception):
    """A fault that the user can fix. The message says how."""
