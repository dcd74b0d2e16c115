"""What every command shares: exit statuses, and messages on standard error."""

import functools
import re
import signal
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TextIO

import typer

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

# A power goes as a whole: Windows-1252 has the 1 of 10¹⁰, but not the 0.
_NOT_ASCII = re.compile("(?P<power>[⁻⁺⁰¹²³⁴-⁹]+)|[^\0-\x7f]")
_PLAIN = str.maketrans(
    {"−": "-", "–": "-", "×": "x", "·": "*", "±": "+/-", "∞": "inf", "≤": "<=", "≥": ">="}
    | {"≠": "!=", "≈": "~", "√": "sqrt ", "→": "->", "\u0302": "_hat"}
)

Arguments = ParamSpec("Arguments")


def note(message: str) -> None:
    """One plain line on standard error."""
    print(message, file=sys.stderr, flush=True)


class _Readable:
    """A stream that spells out the symbols that its encoding lacks, as on a Windows pipe."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(_NOT_ASCII.sub(self._spelled, text))
        return len(text)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def _spelled(self, match: re.Match[str]) -> str:
        encoding, symbol = self._stream.encoding, match[0]
        if symbol.encode(encoding, "ignore").decode(encoding) == symbol:
            return symbol
        # Raised and lowered digits become plain ones, and the minus among them too.
        plain = unicodedata.normalize("NFKC", symbol).translate(_PLAIN)
        greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(symbol[0], ""))
        if greek:
            plain = greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
        plain = f"^{plain}" if match["power"] else plain
        return plain.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def _readable_streams() -> Iterator[None]:
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (
        _Readable(stream) if stream.encoding else stream for stream in streams
    )
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams


def guarded(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Wrap a command, so that it ends with a message and an exit status, never a traceback.

    ValueError, TypeError and OSError become one message and status 2, Ctrl-C and SIGTERM become
    status 130, and warnings become plain lines. A command that must report a failure raises
    ``typer.Exit(FAILED)``.
    """

    @functools.wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)
        with _readable_streams(), warnings.catch_warnings():
            once = functools.cache(note)
            warnings.showwarning = lambda message, *_, **__: once(f"warning: {message}")
            try:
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
