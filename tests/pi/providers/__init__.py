"""Stand-ins for four providers' APIs, on loopback. Each refuses what its API is documented to refuse."""

from tests.pi.providers.anthropic import Anthropic
from tests.pi.providers.gemini import Gemini
from tests.pi.providers.mistral import Mistral
from tests.pi.providers.responses import Responses
from tests.pi.providers.server import Provider, Refusal

__all__ = ["Anthropic", "Gemini", "Mistral", "Provider", "Refusal", "Responses"]
