"""Ticks, lines of theory and slope guides, which look the same in every figure."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullFormatter

from uproc._checks import Floats
from uproc.report.rounding import exponent_text

THEORY_STYLE: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 0.8}
GUIDE_STYLE: dict[str, Any] = {"linestyle": (0, (5, 1.2, 1, 1.2)), "linewidth": 0.8, "color": "0.3"}


def slope_guides(ax: Axes, colors: Mapping[float, Any], data: list[Floats]) -> list[Artist]:
    """Short lines with these exponents, on log-log axes, clear above the lines of the `data`.

    Their height means nothing. A single guide is grey and has its slope written beside it. Several
    start from one point, each in its colour unless that is None.
    """
    points = np.log(np.concatenate([np.empty((0, 2)), *data]))
    if not colors or not len(points) or not (width := np.ptp(points[:, 0])):
        return []
    # Falling data leave room above their right end, and rising data above their left.
    falling, single = sum(colors) <= 0, len(colors) == 1
    ends = points[:, 0].min() + width * np.array([0.55, 0.95] if falling else [0.05, 0.45])
    x, y = np.vstack([heights_between(data, *ends), [ends[0], points[:, 1].min()]]).T
    gap = 0.1 * max(np.ptp(points[:, 1]), width * max(map(abs, colors)), 0.1)
    start = gap + max((y - exponent * (x - ends[0])).max() for exponent in colors)
    artists: list[Artist] = []
    for exponent, color in colors.items():
        look = GUIDE_STYLE if single or color is None else GUIDE_STYLE | {"color": color}
        heights, name = start + exponent * (ends - ends[0]), exponent_text(exponent)
        artists += ax.plot(np.exp(ends), np.exp(heights), label=f"slope guide {name}", **look)
    if single:
        ax.update_datalim([np.exp([ends[0], heights.max() + gap / 2])])  # Room for the text.
        ax.autoscale_view()
        at = np.exp(ends.mean()), np.exp(heights.mean())
        look = {"color": "0.3", "fontsize": "small", "ha": "left" if falling else "right"}
        artists.append(ax.annotate(name, at, (1, 3), textcoords="offset points", **look))
    return artists


def heights_between(lines: list[Floats], left: float, right: float) -> Floats:
    """The logs of the corners of the lines, cut to where log x lies from `left` to `right`."""
    corners = [np.empty((0, 2))]
    for x, y in (np.log(line).T for line in lines if len(line)):
        if x[0] <= right and x[-1] >= left:
            inside = np.clip(x, left, right)
            corners.append(np.column_stack([inside, np.interp(inside, x, y)]))
    return np.concatenate(corners)


def name_ticks(ax: Axes, names: Sequence[str]) -> None:
    """Name the places 0, 1, ... of the x axis, at a slant if the names are long."""
    crowded = len(names) * max(map(len, names)) > 20
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, **(slant if crowded else {}))
    ax.set_xlim(-0.5, len(names) - 0.5)


def log_ticks(ax: Axes, which: str = "xy") -> None:
    """Give the logarithmic axes a few round ticks, whose labels all have one form."""
    for axis in (getattr(ax, f"{name}axis") for name in which):
        if axis.get_scale() == "log":
            axis.set_major_locator(_RoundTicks())
            axis.set_major_formatter(_OneForm())
            axis.set_minor_formatter(NullFormatter())


def _plain_numbers(axis: Any) -> bool:
    """Whether plain numbers are short on this axis, and on those like it in the whole figure."""
    alike = [getattr(ax, f"{axis.axis_name}axis") for ax in axis.figure.axes]
    ends = [end for one in alike if one.get_scale() == "log" for end in one.get_view_interval()]
    return all(5e-5 < end < 3e5 for end in ends)


class _RoundTicks(LogLocator):
    """Powers of ten, or finer steps if too few of those are in view and there is room."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        (low, high), room = sorted(axis.get_view_interval()), max(axis.get_tick_space(), 2)
        finer = [LogLocator(subs=subs, numticks=20) for subs in [(1, 3), (1, 2, 5)]]
        even = MaxNLocator(min(room, 4), steps=[1, 2, 5, 10], integer=True)
        locators: list[Any] = [super(), *finer, even]
        enough, best = 3 if _plain_numbers(axis) else 2, list[float]()
        for locator in locators:
            ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
            if len(best) < 2 or (len(best) < enough <= len(ticks) <= room):
                best = ticks
        return best


class _OneForm(Formatter):
    """Plain numbers if all of them are short, or else a power of ten in every label."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        axis: Any = self.axis
        if x <= 0 or _plain_numbers(axis):
            return np.format_float_positional(x, 6, fractional=False, trim="-")
        ticks = [x, *axis.get_majorticklocs()]
        decades = all(math.isclose(tick, 10.0 ** round(math.log10(tick))) for tick in ticks)
        mantissa, power = f"{x:.5e}".split("e")
        times = "" if decades else rf"{float(mantissa):g}\times"
        return rf"$\mathdefault{{{times}10^{{{int(power)}}}}}$"
