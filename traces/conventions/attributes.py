"""A span's attributes, from which each convention takes what it knows. What is left becomes metadata."""

from math import isfinite
from typing import Any

from datasets.columns import Record

DEEPEST_PATH = 12  # The rest of a longer key stays one name.


class Attributes:
    def __init__(self, values: Record) -> None:
        self.left, self._keys = values, "\n" + "\n".join(values)

    def has(self, start: str) -> bool:
        """Whether a key began so."""
        return "\n" + start in self._keys

    def take(self, *keys: str) -> Any:
        """The first that is there. The others stay."""
        for key in keys:
            if key in self.left:
                return self.left.pop(key)
        return None

    def take_text(self, *keys: str) -> str | None:
        return None if (value := self.take(*keys)) in (None, "") else str(value)

    def take_amount(self, *keys: str) -> int | float | None:
        """What is no amount stays."""
        for key in keys:
            if key in self.left and (amount := as_amount(self.left[key])) is not None:
                del self.left[key]
                return amount
        return None

    def take_nested(self, key: str) -> Any:
        """The value that was flattened into the keys under this one, or that is at it."""
        start, tree = f"{key}.", dict[str, Any]()
        for name in [name for name in self.left if name.startswith(start)] if self.has(start) else ():
            *above, last = name.removeprefix(start).split(".", DEEPEST_PATH)
            branch: Any = tree
            for step in above:
                branch = branch.setdefault(step, {}) if type(branch) is dict else None
            if type(branch) is dict and last not in branch:
                branch[last] = self.left.pop(name)
        return _with_lists(tree) if tree else self.take(key)


def as_amount(value: Any) -> int | float | None:
    if type(value) is str and value.isascii() and value.isdecimal() and len(value) < 16:
        return int(value)
    return value if type(value) in (int, float) and 0 <= value < 1e15 and isfinite(value) else None


def objects_in(value: Any) -> list[Record]:
    return [each for each in value if type(each) is dict] if type(value) is list else []


def as_object(value: Any) -> Record:
    return value if type(value) is dict else {}


def _with_lists(tree: Any) -> Any:
    if type(tree) is not dict:
        return tree
    if tree and all(str(place) in tree for place in range(len(tree))):
        return [_with_lists(tree[str(place)]) for place in range(len(tree))]
    return {key: _with_lists(value) for key, value in tree.items()}
