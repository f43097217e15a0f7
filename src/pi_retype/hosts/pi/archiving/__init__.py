"""Answers the extension's questions about the archive: what leaves the context now, and what it has saved."""

import time
from dataclasses import replace

from pi_retype.archive.digest import Digest
from pi_retype.archive.entries import Entry
from pi_retype.archive.meter import savings
from pi_retype.archive.note import note
from pi_retype.archive.plan import Moment, plan
from pi_retype.configuration import Configuration
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.archiving.context_edits import carrier_of, edits_of, opening_calls
from pi_retype.hosts.pi.archiving.digests import Digests
from pi_retype.hosts.pi.archiving.measuring import bills_of, entries_of
from pi_retype.hosts.pi.archiving.setup import Setup
from pi_retype.hosts.pi.branch import Branch, blocks_of
from pi_retype.hosts.pi.session import Session
from pi_retype.limits import tokens_in
from pi_retype.runs.records import Records

_PRUNED_FROM_TOKENS = 200


class Archive:
    def __init__(self, records: Records, config: Configuration, session: Session) -> None:
        self._config = config
        self._session = session
        self._digests = Digests(records, config.cwd)

    async def draft(self, pi: Json, changed: dict[str, Json | None], forced: bool) -> Json | str | None:
        """The mark and the edits of an archiving, or "pruned" if another extension prunes the context.

        `changed` has the messages that other extensions have changed in the request, by id.
        """
        if not (archive_tokens := self._config.settings_or_defaults().archive_tokens):
            return None
        branch, setup = await self._session.branch(), Setup(**pi)
        if branch.is_stopped and not forced:
            return None
        live = [message for message in branch.context if message.content is not None]
        sent = {id: blocks_of((fields or {}).get("content")) for id, fields in changed.items()}
        if _is_pruned(branch, sent):
            return "pruned"

        digests = await self._digests.of(branch, hidden={*sent})
        named = {name for message in branch.messages.values() for name in message.named_files}
        entries = list(entries_of(branch, digests, opening_calls(live, setup.name_of)))
        ids = {message.id for message in branch.context}
        start = next((place for place, entry in enumerate(entries) if entry.id in ids), len(entries))
        scale = max(1, branch.scale)
        summary = [Entry("summary", "other", branch.summary.tokens)] if branch.summary else []
        entries = [replace(each, tokens=round(each.tokens * scale)) for each in (*summary, *entries[start:])]
        tokens = sum(entry.tokens for entry in entries if not entry.archived)

        # The provider's count of the latest request also covers the prompt, and what our estimate has missed.
        counted, usage = (0, {})
        if branch.requests and (unsent := branch.unsent_tokens) is not None:
            counted = branch.requests[-1].sent + round(unsent * scale)
            usage = branch.requests[-1].response.fields["usage"]
        window = setup.window(setup.model, counted - tokens if counted else branch.prompt_tokens)
        spoken = (m.kind for m in reversed(live) if m.kind in ("user", "answer", "calls"))
        idle = branch.idle_seconds(setup.model, time.time())
        moment = Moment(next(spoken, None) != "calls", idle, forced or branch.is_forced)
        going = plan(entries, moment, setup.prices(setup.model, counted, usage), window, archive_tokens)
        if not going or not (carrier := carrier_of(live, going)):
            return None

        gone = [branch.messages[id] for id in going.ids if id in branch.messages]
        runs = list(dict.fromkeys(run for message in gone if (run := message.details.get("id"))))
        all_runs = dict.fromkeys([*(run for mark in branch.archivings for run in mark["runs"]), *runs])
        language = next((run.view["language"] for run in reversed(branch.runs.values()) if run.view), "")
        mark = {
            "event": "archived",
            "ids": [message.id for message in gone],
            "runs": runs,
            "cuts": going.cuts,
            "hidden": [*sent],
            "tokens": going.tokens,
            "note": note(
                [digests.get(id, Digest(id)) for id in all_runs], named, window, language, setup.file
            ),
            "carrier": carrier.id,
        }
        earlier = branch.archivings[-1] if branch.archivings else None
        edits = [
            {
                "id": edit.message.id,
                "stored": edit.content(edit.message.content or []),
                "sent": edit.content(sent.get(edit.message.id, edit.message.content or [])),
            }
            for edit in edits_of(live, going, mark, earlier, setup.name_of)
        ]
        fits = window.prompt + tokens - going.tokens + tokens_in(str(mark["note"])) <= window.compacts_at
        return {"mark": mark, "edits": edits, "fits": fits}

    async def totals(self, pi: Json) -> Json:
        branch, setup = await self._session.branch(), Setup(**pi)
        marks = branch.archivings
        tokens, dollars = savings(
            bills_of(branch, setup, await self._digests.of(branch, set())) if marks else ()
        )
        return {
            "times": len(marks),
            "stages": len(branch.marked("runs")),
            "shortened": len(branch.marked("cuts")),
            "tokens": sum(mark["tokens"] for mark in marks),
            "saved": {"tokens": tokens, "dollars": dollars},
            "isStopped": branch.is_stopped,
        }


def _is_pruned(branch: Branch, sent: dict[str, list[Json]]) -> bool:
    """Whether the request lacks most of some tool result that the archive has not taken."""
    archived = branch.marked("ids")
    return any(
        (each.tokens_of(sent[each.id]) if each.id in sent else each.tokens) < each.original_tokens / 2
        for each in branch.context
        if each.kind == "result" and each.id not in archived and each.original_tokens >= _PRUNED_FROM_TOKENS
    )
