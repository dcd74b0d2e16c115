"""The number of cells, and the sizes past which a search is refused."""

from dataclasses import dataclass

from uproc._checks import as_count
from uproc.core.family import Family
from uproc.families.weighted import WeightedPairs

MAX_CELLS = 256
MAX_QUADRATIC_POINTS = 200_000
MAX_POPULATION_POINTS = 2**20


@dataclass(frozen=True)
class SizedFamily(Family):
    """A built-in family that takes its number of cells. Its searches release the GIL."""

    n_cells: int
    _threaded = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "n_cells", as_count(self.n_cells, "n_cells"))


def usable_cells(family: Family, pairs: WeightedPairs) -> int:
    """The number of cells that the points can fill. A search past the limits is refused."""
    cells = min(family.n_cells, len(pairs))
    if cells > MAX_CELLS:
        raise ValueError(
            f"{family} asks for {cells:,} cells, above the limit of {MAX_CELLS}: use fewer"
        )
    if cells > 1 and pairs.listed is None and not pairs.sample.axis_power:
        check_quadratic(family, pairs)
    return cells


def check_quadratic(family: Family, pairs: WeightedPairs) -> None:
    """Refuse a search that would visit too many pairs."""
    limit = MAX_POPULATION_POINTS if pairs.is_population else MAX_QUADRATIC_POINTS
    if len(pairs) > limit:
        remedy = "fewer points" if pairs.is_population else "pairs=, or fewer points"
        raise ValueError(
            f"{family} visits every pair of {len(pairs):,} distinct points, above the limit of "
            f"{limit:,}: pass {remedy}"
        )
