"""The three ways to play a session: as it was, with the archive, and with Pi compacting early."""

from dataclasses import dataclass, replace
from itertools import accumulate

from bench.replay.billing import Meter, Tariff
from bench.replay.context import Context
from bench.replay.messages import Message, plain, terms_in
from bench.replay.original import Original, follow
from bench.replay.session import Compaction, ContextEdit, Request
from pi_retype.archive.digest import Digest
from pi_retype.archive.entries import Entry
from pi_retype.archive.instructions import markdown_named_in
from pi_retype.archive.model import Window
from pi_retype.archive.note import note
from pi_retype.archive.plan import Moment, plan

_EARLY_COMPACTION_TOKENS = 60_000
_WINDOW_TOKENS = 200_000
_SESSION_FILE = "/home/me/.pi/agent/sessions/--home-me-shop--/2026-01-01T00-00-00-000Z_0123456789abcdef.jsonl"
_KEPT_BY_COMPACTION_TOKENS = 20_000
_SUMMARY_TOKENS = 2_000
_FETCHING_CALL_TOKENS = 100


@dataclass(frozen=True)
class Outcome:
    tokens: float
    cost: float
    turns: int
    sizes: list[float]
    """Of the request for each response that the session has."""
    rewrites: int


class Arm:
    """Plays the session's own responses, and pays a turn more for one that relied on something now gone."""

    def __init__(self, original: Original, tariff: Tariff) -> None:
        self._original = original
        self._context = Context()
        self._meter = Meter(tariff)
        self._latest_showing: dict[str, Message] = {}
        self._rewrites = 0

    def play(self) -> Outcome:
        sizes = []
        for event in self._original.events:
            if isinstance(event, Message):
                self._add(event)
            elif isinstance(event, Request):
                self._meter.wait_for(event, event.seconds in self._original.cache_misses)
                self._before(event)
                if event.response:
                    self._fetch_again(self._original.relied_on[event.response.entry.id])
                self._send(event.output or (event.response.entry.tokens if event.response else 0))
                sizes.append(self._meter.sizes[-1])
                if event.response:
                    self._add(event.response)
            else:
                self._on_recorded(event)
        meter = self._meter
        return Outcome(meter.tokens, meter.cost, len(meter.sizes) + meter.summaries, sizes, self._rewrites)

    def _before(self, request: Request) -> None:
        pass

    def _on_recorded(self, event: Compaction | ContextEdit) -> None:
        pass

    def _add(self, message: Message) -> None:
        self._context.add(message)
        self._latest_showing.update(dict.fromkeys(message.shows, message))

    def _send(self, output: int) -> None:
        prompt = self._original.prompt_tokens
        self._meter.send(prompt + self._context.tokens, prompt + self._context.tokens_sent, output)
        self._context.tokens_sent = self._context.tokens

    def _fetch_again(self, relied_on: frozenset[str]) -> None:
        """One turn brings back, uncut, the latest message that showed each missing name or line."""
        if not (missing := relied_on - self._context.shown):
            return
        self._send(_FETCHING_CALL_TOKENS)
        turn = f"again{len(self._meter.sizes)}"
        self._context.add(Message(Entry(turn, "calls", _FETCHING_CALL_TOKENS)))
        for term in sorted(missing):
            if term not in self._context.shown and (source := self._latest_showing.get(term)):
                id, tokens, reads = f"{turn}-{source.entry.id}", source.entry.tokens, source.entry.reads
                self._context.add(
                    replace(source, entry=Entry(id, "result", tokens, reads=reads), digest=None)
                )

    def _pay_for_summary(self, of: list[Message], summary: Message) -> None:
        self._meter.summarise(sum(old.summarised_tokens for old in of), summary.entry.tokens)
        self._rewrites += 1

    def _compact_over(self, limit: float) -> None:
        """As Pi does. The summary is taken to keep every name in the messages, the answers and the paths."""
        if self._original.prompt_tokens + self._context.tokens <= limit:
            return
        live = self._context.live
        starts = [index for index, message in enumerate(live) if message.entry.kind != "result"]
        before = [0, *accumulate(message.entry.tokens for message in live)]
        fitting = (index for index in starts if before[-1] - before[index] <= _KEPT_BY_COMPACTION_TOKENS)
        cut = next(fitting, max(starts, default=0))
        old = live[:cut]
        if sum(message.entry.tokens for message in old) <= _SUMMARY_TOKENS:
            return
        talk = [message.shows for message in old if message.entry.kind not in ("calls", "result", "report")]
        runs = [message.digest for message in old if message.digest]
        paths = [path for run in runs for path in (*run.reads, *(edit.path for edit in run.edits))]
        entry = Entry(f"summary{self._rewrites}", "other", _SUMMARY_TOKENS)
        summary = Message(entry, terms_in(" ".join(paths)).union(*talk), summarised_tokens=_SUMMARY_TOKENS)
        self._pay_for_summary(old, summary)
        self._context.rewrite([summary, *live[cut:]])


class AsItWas(Arm):
    def _on_recorded(self, event: Compaction | ContextEdit) -> None:
        summarised = follow(event, self._context)
        if isinstance(event, Compaction):
            self._pay_for_summary(summarised, event.summary)


class Compacting(Arm):
    def _before(self, request: Request) -> None:
        self._compact_over(_EARLY_COMPACTION_TOKENS)


class Archiving(Arm):
    def __init__(self, original: Original, tariff: Tariff, archive_tokens: int, compact_too: bool) -> None:
        super().__init__(original, tariff)
        self._archive_tokens = archive_tokens
        reserve = _WINDOW_TOKENS - _EARLY_COMPACTION_TOKENS if compact_too else Window.reserve
        self._window = Window(_WINDOW_TOKENS, round(original.prompt_tokens), reserve)
        self._digests: list[Digest] = []
        self._named: set[str] = set()

    def _add(self, message: Message) -> None:
        if message.entry.kind == "user":
            self._named |= markdown_named_in(message.text)
        super()._add(message)

    def _before(self, request: Request) -> None:
        messages, scale = self._context.messages, self._original.scale
        user_has_spoken = bool(messages) and messages[-1].entry.kind == "user"
        moment = Moment(user_has_spoken, self._meter.idle_seconds)
        entries = [message.entry for message in messages]
        if planned := plan(entries, moment, self._meter.prices, self._window, self._archive_tokens):
            ids = set(planned.ids)
            self._digests += [
                message.digest for message in messages if message.digest and message.entry.id in ids
            ]
            self._context.archive(ids, planned.cuts, scale)
            if request.is_claude:
                self._context.drop_earlier_reasoning()
            text = note(self._digests, self._named, self._window, "typescript", _SESSION_FILE)
            self._context.add(plain(f"note{self._rewrites}", "note", text).scaled(scale))
            self._rewrites += 1
        self._compact_over(self._window.compacts_at)
