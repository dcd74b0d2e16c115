"""What every command shares: exit statuses, and messages on standard error."""

import functools
import io
import signal
import sys
import warnings
from collections.abc import Callable
from typing import ParamSpec

import typer

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

Arguments = ParamSpec("Arguments")


def note(message: str) -> None:
    """One plain line on standard error."""
    print(message, file=sys.stderr, flush=True)


def guarded(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Wrap a command, so that it ends with a message and an exit status, never a traceback.

    ValueError, TypeError and OSError become one message and status 2, Ctrl-C and SIGTERM become
    status 130, and warnings become plain lines. A command that must report a failure raises
    ``typer.Exit(FAILED)``.
    """

    @functools.wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe has no Greek.
        on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
                command(*args, **kwargs)
        except KeyboardInterrupt:
            note("interrupted")
            raise typer.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise  # As after `| head`; typer ends quietly.
        except (ValueError, TypeError, OSError) as error:
            if isinstance(error, OSError) and error.filename is not None:
                note(f"error: {error.filename}: {error.strerror}")
            else:
                note(f"error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        finally:
            signal.signal(signal.SIGTERM, on_sigterm)

    return run
