"""What Pi knows of the models and of compaction, turned into the archive's windows and prices."""

from dataclasses import dataclass

from pi_retype.archive.model import Prices, Window
from pi_retype.hosts.pi import Json
from pi_retype.hosts.pi.branch import Message, model_of


@dataclass(frozen=True)
class Setup:
    """Sent by the extension. `models` has the current `model`, and each that has answered before."""

    model: str
    models: dict[str, Json]
    compaction: Json
    long_cache: bool
    file: str

    def name_of(self, response: Message) -> str:
        return f"{response.fields['model']} {self.models.get(model_of(response), {}).get('name', '')}"

    def window(self, model: str, prompt: float) -> Window:
        settings = self.compaction | self.compaction.get("modelOverrides", {}).get(model, {})
        return Window(
            self.models.get(model, self.models[self.model])["contextWindow"] or 1_000_000,
            round(max(prompt, Window.prompt)),
            settings.get("reserveTokens", Window.reserve),
            settings.get("keepRecentTokens", Window.keep_recent),
        )

    def prices(self, model: str, sent: int, usage: Json) -> Prices:
        """In dollars, as Pi works them out for a request of `sent` tokens."""
        facts = self.models.get(model, {})
        cost = facts.get("cost", {})
        tiers = [tier for tier in cost.get("tiers", ()) if sent > tier["inputTokensAbove"]]
        rates = max(tiers, key=lambda tier: tier["inputTokensAbove"], default=cost)
        fresh, output, read, write = (
            rates.get(k, 0) / 1e6 for k in ("input", "output", "cacheRead", "cacheWrite")
        )
        lifetimes = facts.get("promptCache", {})
        if not (self.long_cache or usage.get("cacheWrite1h")):
            return Prices(fresh, output, read, write, lifetimes.get("short"))
        is_doubled = usage.get("cacheWrite1h") or (
            write and "claude" in f"{model} {facts.get('name')}".lower()
        )
        return Prices(fresh, output, read, 2 * fresh if is_doubled else write, lifetimes.get("long", 3600))
