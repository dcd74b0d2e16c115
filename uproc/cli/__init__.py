"""The ``uproc`` command. Each subcommand is a module that keeps its heavy imports inside."""

from importlib import import_module
from typing import Annotated

import typer

from uproc import __version__
from uproc.cli.console import guarded

# In the order of the help page. Module NAME holds the function NAME.
COMMANDS: list[str] = ["reproduce", "run", "status", "replay", "report", "bundle", "analyze"]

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


for _name in COMMANDS:
    app.command(_name)(guarded(getattr(import_module(f"uproc.cli.{_name}"), _name)))


def main() -> None:
    """Run the command line of this process."""
    app(prog_name="uproc")
