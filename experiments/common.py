"""What the experiments share. With UPROC_QUICK=1 they run small, and draw in the working folder."""

import os
from pathlib import Path

QUICK = os.environ.get("UPROC_QUICK") == "1"


def powers_of_two(first, last):
    return [2**k for k in range(first, first + 4 if QUICK else last + 1)]


def replicates(count):
    return min(count // 100 + 2, 12) if QUICK else count


def save(figure, name):
    figure.savefig(
        (Path() if QUICK else Path(__file__).parent / "figures") / f"{name}.png", dpi=200
    )
