from functools import partial

import pytest

from pi_retype.tools import CallOptions
from pi_retype.tools.local import EmbeddedToolbox

SHOP = '''\
import math

TAX = 0.2


# Prices are in cents.
@cache
def total(items):
    return math.ceil(sum(items) * (1 + TAX))


class Cart:
    """What a customer picked."""

    def add(self, item):
        self.items.append(item)

    def pay(self):
        if not self.items:
            raise ValueError("the cart is empty")
        return total(self.items)
'''


@pytest.fixture
def call(tmp_path):
    return partial(EmbeddedToolbox(tmp_path).call, options=CallOptions())


@pytest.fixture
def save(tmp_path):
    def save(path, text):
        file = tmp_path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return file

    return save


@pytest.fixture
def shop(save):
    save("tests/test_shop.py", "def test_sum():\n    assert total([5]) == 6\n")
    return save("web/shop.py", SHOP)
