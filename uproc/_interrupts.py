"""Recognising Ctrl-C after it has passed through compiled code."""


def was_interrupted(error: BaseException | None) -> bool:
    """Whether an error is Ctrl-C in disguise.

    Python handles the signal while numba builds the result, and reports that as a `SystemError`
    whose cause, or whose cause's cause, is the `KeyboardInterrupt`.
    """
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
