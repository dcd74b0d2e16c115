"""The ``uproc`` command, which parses its arguments, calls the library and prints."""

from uproc.cli.program import app, main

__all__ = ["app", "main"]
