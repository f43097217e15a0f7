"""The runners whose logs are understood. Test runners come first: a failure may quote a compiler."""

from .compilers import GCC, TSC
from .pytest import PYTEST
from .unittest import UNITTEST

RUNNERS = (PYTEST, UNITTEST, TSC, GCC)
