"""A call's result. It also supports the most common wrong guesses about its shape, such as `result.split`."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from .wire import Fields

_DEFAULTS = {"text": "", "data": None, "exitCode": None, "truncated": False, "images": ()}


class Result(Fields):
    aliases: ClassVar[dict[str, str]] = {}
    call: int
    _ask: Callable[[str, dict[str, Any]], object]

    def __init__(self, fields: Fields, ask: Callable[[str, dict[str, Any]], object]) -> None:
        vars(self).update(call=fields.pop("$call"), _ask=ask)
        super().__init__(fields)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(self.aliases.get(key, key), default)

    def __missing__(self, key: str) -> Any:
        if (name := self.aliases.get(key, key)) in _DEFAULTS:
            return self.get(name, _DEFAULTS[name])
        self._ask("missing", {"field": key, "fields": [*self.keys()]})
        return "" if key == "stderr" else None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(str(self), name) if hasattr(str, name) else self[name]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        if isinstance(self.get("data"), list):
            raise TypeError("Write .text[…] or .data[…]: this result has both.")
        return str(self)[key]

    def __contains__(self, item: Any) -> bool:
        return super().__contains__(item) or (item not in _DEFAULTS and item in str(self))

    def __iter__(self) -> Iterator[Any]:
        data = self.get("data")
        return iter(data if isinstance(data, list) else str(self).splitlines())

    def __len__(self) -> int:
        data = self.get("data")
        return len(data if isinstance(data, list) else str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is plain data: `copy` cannot copy the wire."""
        return Fields, (dict(self.items()),)

    def __bool__(self) -> bool:
        return True

    def __add__(self, other: object) -> str:
        return f"{self}{other}"

    def __radd__(self, other: object) -> str:
        return f"{other}{self}"

    def __str__(self) -> str:
        return str(self["text"])
