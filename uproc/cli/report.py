"""``uproc report``."""

from typing import Annotated

import typer

from uproc.cli.studies import SavedRun, print_fits


def report(
    folder: SavedRun,
    venue: Annotated[
        str, typer.Option(metavar="neurips|jmlr", help="Whose text width the figures take.")
    ] = "neurips",
) -> None:
    """Write the tables, figures and page of a saved run into DIR/report/."""
    from uproc.montecarlo.analysing.publish import publish
    from uproc.montecarlo.storing.store import Folder

    page, status, fits = publish(Folder(folder), venue)
    print_fits(fits)
    extra = ", and the report uses them too" * bool(status.extra)
    print(f"Replicates: {status}{extra}. The report is {page}")
