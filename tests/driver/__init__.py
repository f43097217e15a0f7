"""Drives the real Pi with a stand-in model. The tests and the benchmarks share it."""

from tests.driver.model import Model, Request, Turn, call, say, script, stage
from tests.driver.pi import ROOT, Pi, Rpc
from tests.driver.tokens import count_tokens, request_text

__all__ = [
    "ROOT",
    "Model",
    "Pi",
    "Request",
    "Rpc",
    "Turn",
    "call",
    "count_tokens",
    "request_text",
    "say",
    "script",
    "stage",
]
