"""Progress on standard error."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


def progress_bar(show: bool = True) -> Progress:
    """A bar that shows on a terminal or in a notebook, and leaves nothing behind.

    Each task needs the field ``detail``, text that follows the bar.
    """
    console = Console(stderr=True)
    # Older versions of rich print a blank line even for a disabled bar.
    console.quiet = not (show and (console.is_terminal or console.is_jupyter))
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=console.quiet,
    )
