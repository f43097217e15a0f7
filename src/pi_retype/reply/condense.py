"""Shortens the texts that a run's own calls gave: logs fold, and `src` shows nothing twice.

It finds them wherever the stage put them: returned whole, as `.text`, in a template, or printed.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from pi_retype.reply.fit import MIN_SHARE
from pi_retype.reply.logs import fold_log
from pi_retype.runs.call import Call, weigh
from pi_retype.source.passages import Seen

_SEARCHED_CALLS = 32
_LEAST_CHARS = 120
_MARGIN = 8  # a listing that grows past one line gets a longer separator
_FOLDED_CHARS = 4_000_000  # the most for one reply, since folding blocks the event loop


class Condenser:
    def __init__(self, calls: Sequence[Call], recall_call: Callable[[Call], str], limit: int) -> None:
        self._limit = limit
        self._calls = calls
        self._recall_call = recall_call
        self._foldable = _FOLDED_CHARS
        self._listed: list[tuple[int, int]] = []
        """For each listing of `src`, its full size and its size in the reply."""
        self._budget: int | None = None
        self._seen = Seen()
        self._logs: dict[int, str | None] = {}
        self.quoted: set[int] = set()
        """The calls whose complete text the stage has put inside another string."""
        candidates = (call for call in calls if call.name == "bash" or (call.result and call.result.render))
        texts = ((call.result.text.strip(), call) for call in candidates if call.result)
        self._known = {text: call for text, call in texts if len(text) >= _LEAST_CHARS}
        self._searched = list(self._known)[-_SEARCHED_CALLS:]

    def tighten(self, size: int) -> bool:
        """Prepares a second try at a reply that came to `size` bytes. False if it has no listing of `src`.

        The listings then share a budget, and name what they leave out. They also stop referring to lines
        above, since those may be cut.
        """
        listed, limit = self._listed, self._limit
        available = max(limit - size + sum(shown for _, shown in listed), limit // 2) - _MARGIN * len(listed)
        shares = range(MIN_SHARE, limit)
        fitting = bisect_right(shares, available, key=lambda share: sum(min(n, share) for n, _ in listed))
        self._budget = MIN_SHARE + max(0, fitting - 1)
        return bool(listed)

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
            text = call.result.render(Seen() if self._budget else self._seen, self._budget)
            self._listed.append((weigh(call.result.text), weigh(text)))
            return text
        if call.result and not call.raw and call.name == "bash" and call.index not in self._logs:
            self._logs[call.index] = self._fold(call, call.result.text)
        return self._logs.get(call.index)

    def _fold(self, call: Call, log: str) -> str | None:
        command = str(call.arguments.get("command"))
        if self._foldable <= 0 or not (folded := fold_log(command, log, self._limit)):
            return None
        self._foldable -= len(log)
        if not folded.omitted_lines:
            return folded.text
        recall_code = self._recall_call(call) or "sh(command, {raw: true})"
        return f"{folded.text.rstrip()}\n[{folded.omitted_lines} lines left out: {recall_code}]"
