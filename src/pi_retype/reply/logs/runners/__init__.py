"""The runners whose logs are understood. Test runners come first: a failure may quote a compiler."""

from .cargo import CARGO
from .compilers import GCC, TSC
from .go import GO
from .javascript import JEST, MOCHA, NODE, VITEST
from .pytest import PYTEST
from .unittest import UNITTEST

RUNNERS = (PYTEST, UNITTEST, NODE, MOCHA, JEST, VITEST, CARGO, GO, TSC, GCC)
