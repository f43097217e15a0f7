"""What the model would be sent, as a replay goes on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bench.replay.messages import Message


class Context:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        """Since the latest compaction, with the archived ones."""
        self.shown: set[str] = set()
        self.tokens = 0
        self.tokens_sent = 0
        """How much of it the latest request had, unchanged since."""

    @property
    def live(self) -> list[Message]:
        return [message for message in self.messages if not message.entry.archived]

    def add(self, message: Message) -> None:
        self.messages.append(message)
        if not message.entry.archived:
            self.shown |= message.shows
            self.tokens += message.entry.tokens

    def rewrite(self, messages: Iterable[Message]) -> None:
        """Nothing of the conversation counts as cached afterwards, not even a start that is unchanged."""
        new = list(messages)
        self.messages, self.shown, self.tokens, self.tokens_sent = [], set(), 0, 0
        for message in new:
            self.add(message)

    def drop_earlier_reasoning(self) -> None:
        """From the messages that stay, and that came before the user's latest."""
        asked = max((i for i, message in enumerate(self.messages) if message.entry.kind == "user"), default=0)
        earlier = (
            old if old.entry.archived else old.without_reasoning or old for old in self.messages[:asked]
        )
        self.rewrite([*earlier, *self.messages[asked:]])

    def archive(self, ids: set[str], cuts: Mapping[str, int], scale: float) -> None:
        def edited(message: Message) -> Message:
            if message.entry.id in ids:
                return replace(message, entry=replace(message.entry, archived=True))
            return message.shortened(cuts[message.entry.id], scale) if message.entry.id in cuts else message

        self.rewrite(map(edited, self.messages))
