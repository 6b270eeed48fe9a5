"""Results that are slow to work out and safe to keep, because their key names everything that they depend on."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from cachetools import LRUCache, cached


class Memo:
    """Keeps the latest results, up to a total weight. Threads that want the same one share the work."""

    def __init__(self, capacity: int, weigh: Callable[[Any], int] = lambda _: 1) -> None:
        self._kept: LRUCache[Hashable, Any] = LRUCache(capacity, lambda result: min(capacity, weigh(result)))
        keep = cached(self._kept, key=lambda key, _: key, condition=threading.Condition())
        self._get = keep(lambda _, work: work())

    def get[T](self, key: Hashable, work: Callable[[], T]) -> T:
        result: T = self._get(key, work)
        return result

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept
