"""The figure style, users' text in figures, and saving figures."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uproc._checks import as_number
from uproc.report.wording import MATHEMATICS, Label

TEXT_WIDTHS = {"neurips": 5.5, "jmlr": 6.0, "icml": 6.75, "aistats": 6.75}  # Inches.
# Okabe and Ito's colours, which survive colour blindness, with grey for their faint yellow.
COLORS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C"]
MARKERS = ["o", "s", "^", "D", "v", "P", "X", "<", ">", "*"]

_HOOK = f"{__name__}:keep_style"
_FONTS: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}  # Venues reject Type 3.
_STYLE: dict[Any, Any] = _FONTS | {
    "text.usetex": False,
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # Both come with matplotlib.
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.labelsize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.minor.width": 0.4,
    "ytick.minor.width": 0.4,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # Cropping would change the width.
}


@contextmanager
def style(venue: str | float = "neurips") -> Iterator[None]:
    """Draw in uproc's figure style, at the text width of a venue.

    Figures that pyplot makes inside the block keep the style, and embed TrueType fonts, even when
    they are saved after it. Your ``rcParams`` are restored at its end.

    Parameters
    ----------
    venue : {"neurips", "jmlr", "icml", "aistats"} or float
        Sets the width of new figures: 5.5, 6, 6.75 or 6.75 inches, or a number of inches. The last
        two venues have two columns; for a figure in one of them, give 3.25.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import uproc
    >>> with uproc.style("jmlr"):
    ...     figure, (left, right) = plt.subplots(1, 2)
    >>> float(figure.get_figwidth())
    6.0
    >>> plt.close(figure)
    """
    width = text_width(venue)
    size = width, max(0.56 * width, 2.4)
    hooks = [*mpl.rcParams["figure.hooks"], _HOOK]
    with mpl.rc_context(_STYLE | {"figure.figsize": size, "figure.hooks": hooks}):
        yield


def text_width(venue: str | float) -> float:
    """The width in inches that a venue's name, or a number, stands for."""
    width = TEXT_WIDTHS.get(venue, 0) if isinstance(venue, str) else as_number(venue, "venue")
    if not 2 <= width <= 50:
        raise ValueError(
            f"venue must be one of {list(TEXT_WIDTHS)} or a width of 2 to 50 inches, not {venue!r}"
        )
    return width


def keep_style(figure: Figure, settings: dict[Any, Any] | None = None) -> None:
    """Have `figure` saved in the present style: matplotlib reads much of it only when it draws."""
    settings = settings or {key: mpl.rcParams[key] for key in _STYLE}
    vars(figure).setdefault("savefig", partial(_savefig, figure, settings))


def _savefig(figure: Figure, settings: dict[Any, Any], /, *args: Any, **kwargs: Any) -> None:
    with mpl.rc_context(settings):
        type(figure).savefig(figure, *args, **kwargs)


@contextmanager
def drawing_on(ax: Axes | None) -> Iterator[Axes]:
    """The axes for a ``plot(ax=None)`` method: the user's own, or new ones in our style."""
    if ax is None:
        import matplotlib.pyplot as plt

        with nullcontext() if _HOOK in mpl.rcParams["figure.hooks"] else style():
            yield plt.subplots()[1]
    elif isinstance(ax, Axes):
        keep_style(ax.figure.figure, _FONTS)  # Twice, for axes on a subfigure.
        yield ax
    else:
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")


def save_figure(figure: Figure, folder: Path, name: str) -> Path:
    """Write NAME.pdf and NAME.png, the same bytes for the same figure, and give the PNG's path."""
    folder.mkdir(parents=True, exist_ok=True)
    png = folder / f"{name}.png"
    with mpl.rc_context(_FONTS):
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        figure.set_layout_engine("none")  # The layout is found, and is most of the cost.
        figure.savefig(png, dpi=200)
    return png


def figure_text(text: object) -> str:
    """A user's text, escaped so that matplotlib neither hides it nor takes it for mathematics."""
    if isinstance(text, Label):
        parts = MATHEMATICS.split(text)
        parts[::2] = [re.sub(r"\\?\$", r"\\$", part) for part in parts[::2]]
        plain = "".join(parts)
    else:
        plain = str(text).replace("$", r"\$")
    return f" {plain}" if plain.startswith("_") else plain  # Legends skip "_name".


def wrapped(text: str, characters: int) -> str:
    """The result of `figure_text` in short lines. A formula is never broken."""
    formulas = MATHEMATICS.findall(text)

    def placeholder(formula: re.Match[str]) -> str:
        return "\0".ljust(len(re.sub(r"\\[a-zA-Z]+|[${}^_ ]", "", formula[0])), "\1")

    lines = MATHEMATICS.sub(placeholder, text).split("\n")
    filled = "\n".join(textwrap.fill(line, characters) for line in lines).replace("\1", "")
    return re.sub("\0", lambda _: formulas.pop(0) if formulas else "", filled)
