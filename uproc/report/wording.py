"""What figures and tables print for a user's names, and what they say of a curve that bends."""

import re
from collections.abc import Mapping
from typing import Any

BEND_ADVICE = "see correction= and local=True"  # For warnings; a printed figure shows no code.
BEND_NOTE = "† bends: an average slope"

# Splitting a label by this pattern leaves its mathematics at the odd places.
MATHEMATICS = re.compile(r"((?<!\\)\$(?:\\.|[^$\\])+\$)")


def bends(lack_of_fit: float) -> bool:
    """Whether a fit with this p-value bends. One that could not be tested does not."""
    return bool(lack_of_fit < 0.01)


class Label(str):
    """Text from ``labels=``, the only text in which ``$...$`` is mathematics."""

    __slots__ = ()


class Labels:
    """The option ``labels=``: what to print for the names of outputs, factors and levels."""

    def __init__(self, labels: Mapping[Any, str] | None = None) -> None:
        labels = {} if labels is None else labels
        if not isinstance(labels, Mapping) or not all(isinstance(t, str) for t in labels.values()):
            raise TypeError("labels must be a dict from names and levels to the text to print")
        # To a dict, True is 1; here they are different levels.
        self.texts = {(name, isinstance(name, bool)): Label(labels[name]) for name in labels}

    def get(self, name: object, default: object = None) -> Any:
        """The label of a name. Without one, it is `default`, or else the name itself."""
        key = (name, isinstance(name, bool)) if isinstance(name, str | int | float) else None
        return self.texts.get(key, name if default is None else default)  # type: ignore[arg-type]

    def setting(self, factor: str, level: object, shown: object) -> list[Any]:
        """The two sides of ``factor = level``. A label of the level alone replaces both."""
        name, value = self.get(factor), self.get(level, shown)
        alone = isinstance(value, Label) and not isinstance(name, Label)
        return [value] if alone else [name, value]
