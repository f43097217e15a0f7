"""Shortens the texts that a run's own calls gave: logs fold, and `src` shows nothing twice.

It finds them wherever the stage put them: returned whole, as `.text`, in a template, or printed.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from pi_retype.reply.fit import MIN_SHARE
from pi_retype.reply.logs import fold_log
from pi_retype.runs.call import Call
from pi_retype.source.passages import Seen

_SEARCHED_CALLS = 32
_LEAST_CHARS = 120
_MARGIN = 8  # a listing that grows past one line gets a longer separator
_FOLDED_CHARS = 4_000_000  # for one reply: folding holds up the event loop


class Condenser:
    def __init__(self, calls: Sequence[Call], recall_call: Callable[[Call], str], limit: int) -> None:
        self._limit = limit
        self._calls = calls
        self._recall_call = recall_call
        self._foldable = _FOLDED_CHARS
        self._listed: list[tuple[int, int]] = []
        """For each listing of `src`, its whole size and its size as it was last shown."""
        self._budget: int | None = None
        self._refers_back = True
        self._seen: Seen | None = None
        self._logs: dict[int, str | None] = {}
        self.quoted: set[int] = set()
        """The calls whose whole text was met in another text."""
        candidates = (call for call in calls if call.name == "bash" or (call.result and call.result.render))
        texts = ((call.result.text.strip(), call) for call in candidates if call.result)
        self._known = {text: call for text, call in texts if len(text) >= _LEAST_CHARS}
        self._searched = list(self._known)[-_SEARCHED_CALLS:]

    def tighten(self, size: int) -> bool:
        """Prepares another try at a reply that came out too large. False if no try could do better.

        First the listings share a budget, and name what they leave out. If the reply must be cut all the
        same, they stop referring to lines above, since those may go.
        """
        listed, self._listed, self._seen = self._listed, [], None
        if not listed or not self._refers_back:
            return False
        if self._budget is not None:
            self._refers_back = False
            return True
        limit = self._limit
        available = max(limit - size + sum(shown for _, shown in listed), limit // 2) - _MARGIN * len(listed)
        shares = range(MIN_SHARE, limit)
        fitting = bisect_right(
            shares, available, key=lambda share: sum(min(whole, share) for whole, _ in listed)
        )
        self._budget = MIN_SHARE + max(0, fitting - 1)
        return True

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
            self._seen = self._seen if self._seen and self._refers_back else Seen()
            text = call.result.render(self._seen, self._budget)
            self._listed.append(
                (len(call.result.text.encode(errors="replace")), len(text.encode(errors="replace")))
            )
            return text
        if call.name == "bash" and not call.raw and call.index not in self._logs and self._foldable > 0:
            self._logs[call.index] = self._fold(call)
        return self._logs.get(call.index)

    def _fold(self, call: Call) -> str | None:
        command = call.arguments.get("command")
        folded = (
            fold_log(command, call.result.text, self._limit)
            if isinstance(command, str) and call.result
            else None
        )
        self._foldable -= len(call.result.text) if folded and call.result else 0
        if folded and folded.omitted_lines:
            way_back = self._recall_call(call) or "sh(command, {raw: true})"
            return f"{folded.text.rstrip()}\n[{folded.omitted_lines} lines left out: {way_back}]"
        return folded.text if folded else None
