"""The ``uproc`` program: its own options, and the list of its commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from uproc import __version__
from uproc.cli.analyze import analyze
from uproc.cli.console import guarded
from uproc.cli.reproduce import reproduce
from uproc.cli.studies import bundle, replay, report, run, status

# In the order of the help page.
_COMMANDS: list[Callable[..., None]] = [reproduce, run, status, replay, report, bundle, analyze]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"uproc {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Learning-rate experiments for clustering, built on U-processes.

    Exit status: 0 done; 1 a replicate failed, or a claim did not come out as theory says;
    2 bad input; 130 interrupted.
    """


for _command in _COMMANDS:
    app.command()(guarded(_command))


def main() -> None:
    """Run the command line of this process."""
    app(prog_name="uproc")
