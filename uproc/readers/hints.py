"""What a user can say about a file that does not say it itself."""

from collections.abc import Sequence
from dataclasses import dataclass

SEP_ADVICE = "name the separator with --sep (--sep space takes any run of spaces and tabs)"


@dataclass(frozen=True)
class Hints:
    """The options of the command line that bear on reading."""

    decimal: str | None = None  # "point" or "comma".
    sep: str | None = None  # One character. A space stands for any run of spaces and tabs.
    skip: int = 0  # Lines, or rows of a worksheet, above the header.
    na: Sequence[str] = ()  # More ways to write a missing value.

    def refuse(self, kind: str, *options: str) -> None:
        """Refuse those of the `options` that were given, as a file of this `kind` has no use."""
        for option in options:
            if getattr(self, option):
                raise ValueError(f"--{option} does not apply to {kind}: do without it")


NO_HINTS = Hints()
