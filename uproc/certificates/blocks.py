"""The relaxation on blocks of a sample, and confidence limits for the means over the blocks."""

import math
import threading

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads, one_blas_thread
from uproc.certificates.relaxation import MOST_STEPS, lower_bound
from uproc.pairs.sample import Sample
from uproc.report.progress import progress_bar

LEAST_BLOCKS, _MOST_BLOCKS = 10, 200
_USUAL_SIZE, _LARGEST_SIZE = 200, 400
# The gaps of blocks differ by much more than this share, so none needs to be known better.
_GAP_TOLERANCE = 0.02


def random_blocks(n: int, rng: np.random.Generator) -> Ints:
    """The rows of each block. Their number and size depend on n alone, as the proofs require."""
    count = min(max(n // _USUAL_SIZE, LEAST_BLOCKS), _MOST_BLOCKS)
    return rng.choice(n, (count, min(n // count, _LARGEST_SIZE)), replace=False)


def bound_blocks(
    sample: Sample, labels: Ints, blocks: Ints, n_cells: int, most_steps: int = MOST_STEPS
) -> tuple[Floats, Floats]:
    """Each point's mean of the partition's kernel over its block, and each block's lower bound."""
    size = blocks.shape[1]
    one_at_a_time = threading.Lock()  # A user's metric may not be safe to call from two threads.
    with one_blas_thread(), progress_bar(blocks.size > 4_000) as bar:
        task = bar.add_task("Certifying", total=len(blocks), detail=f"blocks of {size} points")

        def bound_block(rows: Ints) -> tuple[Floats, float]:
            with one_at_a_time:
                matrix = sample[rows].matrix()
            cells = labels[rows]
            row_means = (matrix * (cells[:, None] == cells)).sum(axis=1) / (size - 1)
            attained = row_means.mean() if len(np.unique(cells)) <= n_cells else math.inf
            lower = lower_bound(
                matrix, n_cells, attained, gap_tolerance=_GAP_TOLERANCE, most_steps=most_steps
            )
            bar.advance(task)
            return row_means, lower

        # A small block spends its time in Python, which threads cannot share.
        found = map_threads(bound_block, list(blocks), parallel=size >= 150)
    return np.array([means for means, _ in found]), np.array([lower for _, lower in found])


def scatter_skewness(sample: Sample, labels: Ints) -> float:
    """An estimate of the skewness of the scatter, over samples of this size.

    By Hoeffding's decomposition, the scatter is a sum of independent terms plus a quadratic form.
    The latter is skewed like a χ² variable, and matters most where the cells have equal sizes.
    """
    kernel, size = sample.matrix() * (labels[:, None] == labels), len(labels)
    kernel /= kernel.max() or 1.0
    projection = kernel.mean(axis=1) - kernel.mean()
    linear = 2 * projection / size
    quadratic = (kernel - kernel.mean() - projection - projection[:, None]) / size**2
    variance = (linear**2).sum() + 2 * (quadratic**2).sum()
    third = (linear**3).sum() + 6 * linear @ quadratic @ linear
    third += 8 * (quadratic @ quadratic * quadratic).sum()
    return float(third / variance**1.5) if variance else 0.0


def student_upper_limit(values: Floats, delta: float, skewness: float = 0.0) -> float:
    """Student's one-sided limit for the mean of independent values.

    A positive `skewness` makes that limit too low, so it then gets two Cornish-Fisher terms.
    """
    from scipy.special import stdtrit

    count, unit = len(values), np.abs(values).max() or 1.0  # Squares could overflow or vanish.
    stderr = unit * (values / unit).std(ddof=1) / math.sqrt(count)
    t, skew = -stdtrit(count - 1, delta), max(skewness, 0.0) / math.sqrt(count)
    quantile = t + skew * (2 * t**2 + 1) / 6 + 5 * skew**2 * t * (4 * t**2 - 1) / 72
    return float(values.mean() + quantile * stderr)


def hoeffding_lower_limit(mean: float, diameter: float, pairs: int, delta: float) -> float:
    """The w ≤ mean at which pairs · kl(mean / B, w / B) = log(1 / δ), for the diameter B."""
    from scipy.optimize import brentq
    from scipy.special import rel_entr

    seen = min(mean / diameter, 1.0) if diameter else 0.0

    def surplus(share: float) -> float:
        divergence = rel_entr(seen, share) + rel_entr(1 - seen, 1 - share)
        return float(pairs * divergence + math.log(delta))

    least = 1e-12 * seen
    return diameter * float(brentq(surplus, least, seen, xtol=least)) if surplus(least) > 0 else 0.0
