"""A request as a player's shell shows it: harmless to a terminal, and in pages that no shell cuts."""

from bench.paired import BenchError

PAGE_CHARACTERS = 24_000  # the shells that models use cut longer output
HOW = """\
You are the model. Reply with text, with tool calls, or with both. Each call starts a line:
@call TOOL {"name": "value"}
The arguments are JSON, whose strings may hold real line breaks.
A reply without a call is your final answer to the user, who may then ask for more."""
# Tool output must not drive the player's terminal, so control characters show as their symbols.
_VISIBLE = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"} | dict.fromkeys(
    range(0x7F, 0xA0), 0xFFFD
)


def pages_of(text: str) -> list[str]:
    pages = [""]
    for line in text.translate(_VISIBLE).encode(errors="replace").decode().splitlines(keepends=True):
        for start in range(0, len(line), PAGE_CHARACTERS):
            piece = line[start : start + PAGE_CHARACTERS]
            if len(pages[-1]) + len(piece) > PAGE_CHARACTERS:
                pages.append("")
            pages[-1] += piece
    return pages


def show_page(pages: list[str], number: int) -> str:
    if number > len(pages):
        raise BenchError(f"The request ends on page {len(pages)}.")
    if number == len(pages):
        return pages[-1]
    return (
        f"{pages[number - 1]}════ Page {number} of {len(pages)}. "
        f"Read on with --page {number + 1} and no reply; that uses no turn ════"
    )
