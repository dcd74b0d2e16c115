"""Risks and variances under |x − x'|², from the first four moments of each piece of the space."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, Ints
from uproc.truth.solver import Moments


@dataclass(frozen=True)
class Pieces:
    """Disjoint pieces of a distribution. Y is a point of a piece less the mean of that piece."""

    mass: Floats
    # The mean is anchor + shift, kept apart so that a distant origin costs no digits.
    anchor: Floats
    shift: Floats
    cov: Floats  # E YYᵀ
    skew: Floats  # E Y|Y|²
    fourth: Floats  # E |Y|⁴

    def apart(self) -> Floats:
        """The mean of each piece less the mean of each other."""
        return (self.anchor[:, None] - self.anchor) + (self.shift[:, None] - self.shift)

    def mean_squares(self) -> Floats:
        """E |X − X'|², given the piece of X and that of X'."""
        trace = np.einsum("iaa->i", self.cov)
        return np.asarray((self.apart() ** 2).sum(axis=2) + trace[:, None] + trace)

    def mean(self, signs: Floats) -> float:
        """The mean of the kernel signs[i, j] · |x − x'|², for x in piece i and x' in piece j."""
        return float(self.mass @ ((signs * self.mean_squares()) @ self.mass))

    def moments(self, signs: Floats) -> Moments:
        """The moments of that kernel."""
        apart, trace = self.apart(), np.einsum("iaa->i", self.cov)
        gap, weights = (apart**2).sum(axis=2), signs * self.mass
        # On a piece, the projection is level + slope · Y + bend · (|Y|² − trace).
        level = (weights * self.mean_squares()).sum(axis=1)
        slope, bend = 2 * np.einsum("ij,ija->ia", weights, apart), weights.sum(axis=1)
        mean = self.mass @ level
        within = (
            np.einsum("ia,iab,ib->i", slope, self.cov, slope)
            + 2 * bend * (slope * self.skew).sum(axis=1)
            + bend**2 * (self.fourth - trace**2)
        )
        # E |X − X'|⁴ is this plus its transpose.
        half = (
            gap**2 / 2
            + 4 * ((apart @ self.cov) * apart).sum(axis=2)
            + 4 * np.einsum("ija,ia->ij", apart, self.skew)
            + trace[:, None] * (2 * gap + trace)
            + 2 * np.einsum("iab,jab->ij", self.cov, self.cov)
            + self.fourth[:, None]
        )
        square = 2 * self.mass @ (signs**2 * half) @ self.mass
        return float(mean), float(self.mass @ (within + (level - mean) ** 2)), float(square)


def pieces_of_points(
    base: Floats, offset: Floats, weight: Floats, starts: Ints, *, order: int = 4
) -> Pieces:
    """The pieces that runs of the weighted points base + offset form, with moments to `order`."""
    rows = []
    for start, stop in zip(starts, [*starts[1:], len(base)], strict=True):
        mass = weight[start:stop].sum()
        share = weight[start:stop] / mass
        anchor = base[start + share.argmax()]
        y = (base[start:stop] - anchor) + offset[start:stop]
        shift = share @ y
        y = y - shift
        pulled = y * share[:, None]
        cov = pulled.T @ y if order > 1 else np.zeros((len(shift), len(shift)))
        norm = (y * y).sum(axis=1) if order > 2 else np.zeros(len(y))
        rows.append((mass, anchor, shift, cov, norm @ pulled, (share * norm) @ norm))
    return Pieces(*map(np.array, zip(*rows, strict=True)))


def pair_signs(labels: np.ndarray, reference: np.ndarray | None = None) -> Floats:
    """For each two pieces, 1{they share a cell} less the same under the reference."""
    signs: Floats = (labels[:, None] == labels).astype(np.float64)
    return signs if reference is None else signs - (reference[:, None] == reference)
