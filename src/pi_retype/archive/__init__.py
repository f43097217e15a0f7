"""The archive: what leaves the model's context and when, the note that stands in for it, and what it saves.

Nothing here does I/O, so Pi's host and the replay benchmark run the very same rules.
"""
