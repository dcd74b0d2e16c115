"""A figure of panels, with each panel's slopes inside it and one legend below them all."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea, HPacker, TextArea, VPacker

from uproc.report.axes import heights_between
from uproc.report.figures import wrapped
from uproc.report.legends import TIGHT, guide_note, lay_out, line_keys, notes_on, within_width
from uproc.report.series import Panel, draw_panel

_PLOT_INCHES = 1.6  # The height of a panel's data; a lone row gets more.
_TEXT_INCHES = 0.65  # A row's title, ticks and x label.
_SLOPE_POINTS = 6.5
_CHARACTERS_AN_INCH = 14


def draw_grid(figure: Figure, rows: list[list[tuple[str, Panel]]], legend: bool) -> None:
    """Draw titled panels, row by row, and set the figure's height. A panel may be empty."""
    panels = [panel for row in rows for _, panel in row]
    columns = max(map(len, rows))
    inches = _PLOT_INCHES + _TEXT_INCHES + (0.4 if len(rows) == 1 and columns < 3 else 0)
    if legend:  # Each listed slope takes a line.
        inches += 0.06 * max(sum(one.fit is not None for one in panel.series) for panel in panels)
    figure.set_figheight(len(rows) * inches)
    grid = figure.add_gridspec(len(rows), columns)
    characters = int(_CHARACTERS_AN_INCH * (figure.get_figwidth() - 0.6) / columns)
    drawn: list[tuple[Axes, Panel]] = []
    for i, row in enumerate(rows):
        for j, (title, panel) in enumerate(row):
            ax = figure.add_subplot(
                grid[i, j],
                sharex=next(
                    (a for a, p in drawn if (p.x, p.log_x) == (panel.x, panel.log_x)), None
                ),
                sharey=next(
                    (a for a, p in drawn if (p.y, p.log_y) == (panel.y, panel.log_y)), None
                ),
            )
            draw_panel(ax, panel)
            ax.set_title(wrapped(title, characters))
            if j and ax.get_shared_y_axes().joined(ax, drawn[-1][0]):
                ax.set_ylabel("")
                ax.tick_params(axis="y", which="both", labelleft=False)
            drawn.append((ax, panel))
    if legend:
        _add_shared_legend(figure, panels)
    _keep_half_for_axes(figure, len(rows))
    if legend:
        for ax, panel in drawn:
            _add_slopes(ax, panel)


def _add_shared_legend(figure: Figure, panels: list[Panel]) -> None:
    series = [one for panel in panels for one in panel.series]
    band = all(panel.band for panel in panels)
    plain: dict[str, Any] = {"marker": ""} if band else {"linestyle": "-"}
    looks = {one.name or "estimate": one.look | plain for one in series}
    handles = [Line2D([], [], label=name, **look) for name, look in looks.items()]
    handles += line_keys(series)
    form = TIGHT | {"handles": handles, "labels": [handle.get_label() for handle in handles]}
    form |= {"title": "; ".join(notes_on(series, band)), "title_fontsize": 8, "alignment": "center"}
    make = partial(figure.legend, loc="outside lower center")
    height = make(**within_width(make, form, 0.96 * figure.bbox.width)).get_window_extent().height
    figure.set_figheight(figure.get_figheight() + height / figure.dpi)


def _keep_half_for_axes(figure: Figure, rows: int) -> None:
    """Long titles and names make the figure taller, and not its axes lower."""
    lay_out(figure)
    plots = rows * figure.axes[0].bbox.height / figure.dpi
    text = figure.get_figheight() - plots
    if plots < 1.1 * text:
        figure.set_figheight(2.1 * text)
        lay_out(figure)


def _add_slopes(ax: Axes, panel: Panel) -> None:
    """List the slopes in the lower corner that the curves leave, and make room for them there."""
    fitted = [(one, one.fit) for one in panel.series if one.fit]
    if not fitted:
        return
    font = {"fontsize": _SLOPE_POINTS}
    lines: list[Any] = [TextArea("slope", textprops=font)]
    for one, fit in fitted:
        key = DrawingArea(5, 4)
        key.add_artist(Line2D([2], [2], markersize=3, **one.look))
        text = fit.text + guide_note(one, panel.series)
        lines.append(HPacker(children=[key, TextArea(text, textprops=font)], pad=0, sep=2))
    falling = np.mean([fit.exponent for _, fit in fitted]) <= 0
    corner = "lower left" if falling else "lower right"
    block = VPacker(children=lines, pad=0, sep=1.5)
    anchored = AnchoredOffsetbox(corner, child=block, pad=0, borderpad=0.3, frameon=False)
    ax.add_artist(anchored).set_in_layout(False)
    box = anchored.get_window_extent().padded(4 * ax.figure.dpi / 72)
    left, right = ax.transData.inverted().transform(box.get_points())[:, 0]
    share = min((box.y1 - ax.bbox.y0) / ax.bbox.height, 0.7)
    bottom, top = np.log(ax.get_ylim())
    outlines = [line for one in panel.series for line in one.outline()]
    heights = heights_between(outlines, *np.log([left, right]))[:, 1]
    needed = (heights.min(initial=np.inf) - share * top) / (1 - share)
    ax.set_ylim(np.exp(min(bottom, needed)), np.exp(top))
