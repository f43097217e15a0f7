"""Shortens the texts that a run's own calls gave: logs fold, and `src` shows nothing twice.

It finds them wherever the stage put them: returned whole, as `.text`, in a template, or printed.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pi_retype.runs.call import Call

if TYPE_CHECKING:
    from pi_retype.source import Seen

_SEARCHED_CALLS = 32
_LEAST_CHARS = 120
_FOLDED_CHARS = 4_000_000  # for one reply: folding holds up the event loop


class Condenser:
    def __init__(self, calls: Sequence[Call], recall_call: Callable[[Call], str]) -> None:
        self._calls = calls
        self._recall_call = recall_call
        self._foldable = _FOLDED_CHARS
        self._logs: dict[int, str | None] = {}
        self.quoted: set[int] = set()
        """The calls whose whole text was met in another text."""
        candidates = (call for call in calls if call.name == "bash" or (call.result and call.result.render))
        texts = ((call.result.text.strip(), call) for call in candidates if call.result)
        self._known = {text: call for text, call in texts if len(text) >= _LEAST_CHARS}
        self._searched = list(self._known)[-_SEARCHED_CALLS:]

    @cached_property
    def _seen(self) -> "Seen":
        from pi_retype.source import Seen  # not at the top: a host's start-up would wait for it

        return Seen()

    def __call__(self, text: str, index: int | None) -> str:
        call = self._calls[index] if index is not None and 0 <= index < len(self._calls) else None
        if call and call.result and call.result.text == text:
            cut = call.result.truncated and call.name == "bash"
            return (self._shorten(call) or text) + ("\n[the host cut this output]" if cut else "")
        pieces, position = [], 0
        for start, _, known in sorted(self._occurrences(text)):
            self.quoted.add(self._known[known].index)
            if start >= position and (short := self._shorten(self._known[known])):
                pieces += [text[position:start], short.strip()]
                position = start + len(known)
        return "".join([*pieces, text[position:].rstrip("\n")]) if pieces else text

    def _occurrences(self, text: str) -> list[tuple[int, int, str]]:
        if len(text) < _LEAST_CHARS or not self._known:
            return []
        found = []
        for known in [whole] if (whole := text.strip()) in self._known else self._searched:
            start = text.find(known)
            while start >= 0:
                found.append((start, -len(known), known))
                start = text.find(known, start + len(known))
        return found

    def _shorten(self, call: Call) -> str | None:
        if call.result and call.result.render:
            return call.result.render(self._seen)
        if call.name == "bash" and not call.raw and call.index not in self._logs and self._foldable > 0:
            self._logs[call.index] = self._fold(call)
        return self._logs.get(call.index)

    def _fold(self, call: Call) -> str | None:
        from pi_retype.reply.logs import fold_log

        command = call.arguments.get("command")
        folded = fold_log(command, call.result.text) if isinstance(command, str) and call.result else None
        self._foldable -= len(call.result.text) if folded and call.result else 0
        if folded and folded.omitted_lines:
            way_back = self._recall_call(call) or "sh(command, {raw: true})"
            return f"{folded.text.rstrip()}\n[{folded.omitted_lines} lines left out: {way_back}]"
        return folded.text if folded else None
