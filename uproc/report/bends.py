"""When a fitted curve is said to bend, and what tables and figures then say."""

BEND_LEVEL = 0.01
BEND_ADVICE = "see correction= and local=True"
BEND_NOTE = f"† bends: {BEND_ADVICE}"


def bends(lack_of_fit: float) -> bool:
    """Whether a fit with this p-value bends. One that could not be tested does not."""
    return bool(lack_of_fit < BEND_LEVEL)
