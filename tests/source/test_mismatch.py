import pytest

from pi_retype.source.mismatch import explain_mismatch


@pytest.mark.parametrize(
    ("old_text", "explanation"),
    [
        ("def add(self, item):\n        self", ""),
        ("return", "It matches 2 times, at lines 9 (in total), 21 (in Cart.pay)."),
        (
            "def add(self, item):\n\tself.items.append(item)",
            "Only whitespace differs from lines 15-16 (in Cart.add):\n"
            "    def add(self, item):\n        self.items.append(item)",
        ),
        (
            "raise ValueError('cart is empty')",
            'The nearest text is line 20 (in Cart.pay):\n            raise ValueError("the cart is empty")',
        ),
        (
            "    def pay(self):\n        if not self.items:\n        return total(self.items)",
            "The nearest text is in lines 17-21 (in Cart.pay):\n\n"
            "    def pay(self):\n        if not self.items:\n"
            '            raise ValueError("the cart is empty")\n        return total(self.items)',
        ),
        ("launch rockets", "Nothing like it is in the file."),
        ("", "The text to match is empty."),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_explanations(shop, old_text, explanation, newline):
    assert explain_mismatch(shop.read_text().replace("\n", newline), old_text, "a.py") == explanation


def test_a_long_text_is_quoted_only_where_it_first_differs():
    text = "".join(f"value_{n} = {n}\n" for n in range(200))
    explanation = explain_mismatch(text, text.replace("= 90\n", "= 0\n"), "a.py")
    assert "\nvalue_90 = 90\n" in explanation
    assert explanation.count("\n") < 20
