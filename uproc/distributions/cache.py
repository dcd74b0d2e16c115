"""Results cached by the value of their arguments, since each trial builds its objects anew."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from numba.extending import is_jitted

from uproc.pairs.metrics import Metric

Answer = TypeVar("Answer")


class Cache:
    """The most recently used results. A key with None in it is unknown, and never hits."""

    def __init__(self, size: int) -> None:
        self._slot: Callable[[Hashable], list[Any]] = lru_cache(size)(lambda key: [])

    def slot(self, key: tuple[Hashable, ...]) -> list[Any]:
        """The list that holds the answer, or that takes it if it is empty."""
        return [] if None in key else self._slot(key)

    def recall(self, key: tuple[Hashable, ...], compute: Callable[[], Answer]) -> Answer:
        """The answer, computed only if it is not remembered."""
        slot = self.slot(key)
        if not slot:
            slot.append(compute())
        answer: Answer = slot[0]
        return answer


def metric_key(metric: Metric) -> Hashable | None:
    """A cache key; None for a plain function, which may read variables that change."""
    return metric.spec if is_jitted(metric.spec) else metric.name
