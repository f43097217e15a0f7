"""The fixed limits. docs/limits.md says what happens past each."""

MIB = 1024 * 1024

REPLY_BYTES = 50 * 1024  # as for one result of Pi's own tools
STAGE_BYTES = 4 * MIB
SETTINGS_BYTES = MIB
VALUE_BYTES = 64 * MIB
FILE_BYTES = 64 * MIB
PI_FILE_BYTES = 4 * MIB  # Pi rescans the file for every page
HITS = 100_000
PI_SEARCH_CALLS = 2000
USED_FILES = 1000
REPLACED_FILES = 10_000
REPLACED_BYTES = 256 * MIB
SNAPSHOT_FILES = 50_000
PLAIN_FOLDER_FILES = 5000  # outside a git repository, where every file must be copied
PLAIN_FOLDER_BYTES = 64 * MIB
SNAPSHOT_SECONDS = 10
SNAPSHOT_FILE_BYTES = 16 * MIB
SNAPSHOT_COPIES_BYTES = 256 * MIB
SNAPSHOT_RUN_BYTES = 128 * MIB
KEPT_LOG_BYTES = 64 * MIB
KEPT_RESULT_BYTES = 64 * MIB
CALLS_PER_RUN = 100_000
CALLS_AT_ONCE = 64
JOBS_AT_ONCE = 16
BACKGROUND_AT_ONCE = 8
BACKGROUND_LOG_BYTES = 32 * 1024
BACKGROUND_LOG_LINES = 1000
READY_SECONDS = 60
HEAP_BYTES = 2048 * MIB
INTERCEPTOR_SECONDS = 10
WAIT_SECONDS = 600
BYTES_PER_TOKEN = 3.5


def tokens_in(text: str, bytes_per_token: float = BYTES_PER_TOKEN) -> int:
    """An estimate. It counts bytes, because a Chinese character takes about a whole token."""
    return round(len(text.encode(errors="replace")) / bytes_per_token)


def reply_bytes_for(window_tokens: int) -> int:
    """The default limit of a reply: at most about a seventh of the model's window."""
    return min(REPLY_BYTES, max(2048, window_tokens // 2))


def clip(text: str, chars: int) -> str:
    """The start of a text, with an ellipsis if there was more."""
    return text if len(text) <= chars else f"{text[:chars]}…"


def format_size(size: int) -> str:
    """`size` bytes, as people and models read it."""
    for unit, scale in (("GiB", 1024 * MIB), ("MiB", MIB), ("KiB", 1024)):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"


def format_seconds(seconds: float) -> str:
    for unit, scale, least in (("h", 3600, 3600), ("min", 60, 120)):
        if seconds >= least:
            return f"{seconds / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds:.1f}".removesuffix(".0") + " s"
