"""A finite list of kernels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from uproc._migrations import public
from uproc.core.family import FiniteFamily
from uproc.core.fit import Fit, rule_list
from uproc.core.kernel_class import hull
from uproc.core.rule import RuleList
from uproc.kernels.kernel import Kernel, as_degree, as_range, kernel_in
from uproc.pairs.sample import Sample


@public("uproc")
class Kernels(FiniteFamily):
    """A finite list of symmetric kernels, which may be signed: many rules, and a family too.

    As rules, they add a first axis to each result. As a family, they are to kernels what
    `Candidates` is to partitions: the search is exact, and the first listed wins a tie.

    Parameters
    ----------
    functions : iterable
        Functions as `Kernel` takes them; or `Kernel` objects, scores and their fits, which bring
        their own degree and range. All must have one degree.
    degree : {1, 2, 3, 4}, default 2
        The degree of the functions.
    range : (float, float), optional
        Bounds on the values of each member that has none of its own.
    independent : bool, default False
        Declares that the list was fixed without seeing the sample, which every guarantee needs.

    Attributes
    ----------
    degree : int
        The degree of the members.
    range : (float, float) or None
        The least interval that holds the members' ranges; None unless each has one.

    Examples
    --------
    The sample variance and Gini's mean difference:

    >>> import uproc
    >>> kernels = uproc.Kernels([lambda a, b: (a - b) ** 2 / 2, lambda a, b: abs(a - b)])
    >>> uproc.u_statistic([1, 2, 6], kernels)
    array([7.        , 3.33333333])
    >>> uproc.minimize_risk([1, 2, 6], kernels).rule.function is kernels[1]
    True
    """

    def __init__(
        self,
        functions: Iterable[Callable[..., Any] | Fit],
        *,
        degree: int = 2,
        range: tuple[float, float] | None = None,
        independent: bool = False,
    ) -> None:
        if not isinstance(functions, Iterable):
            raise TypeError("functions must be a list of kernels: put a single one in brackets")
        self._functions = tuple(functions)
        if not self._functions:
            raise ValueError("functions is empty: give at least one kernel")
        degree, limits = as_degree(degree), as_range(range)
        members = [
            _as_kernel(given, f"functions[{index}]", degree, limits)
            for index, given in enumerate(self._functions)
        ]
        super().__init__(kernel_list(members, self._functions, many=True), independent)
        self.degree, self.range = members[0].degree, hull([kernel.range for kernel in members])
        if degree not in (2, self.degree):
            raise ValueError(f"degree is {degree}, but these kernels have degree {self.degree}")

    def __getitem__(self, index: int) -> Callable[..., Any] | Fit:
        return self._functions[index]

    def _check_sample(self, sample: Sample) -> None:
        for kernel in self.rule_list:
            kernel._check_sample(sample)

    def __repr__(self) -> str:
        independent = ", independent=True" if self.independent else ""
        return f"Kernels(<{len(self)} functions>{independent})"


def kernel_list(kernels: list[Kernel], given: Sequence[object], many: bool) -> RuleList[Kernel]:
    """The kernels that were read from the `given` items, if they share one degree."""
    if len(degrees := sorted({kernel.degree for kernel in kernels})) > 1:
        raise ValueError(f"kernels that go together must have one degree, not {degrees}")
    # A kernel that has a metric keeps it, and so brings it to the call as a fit does.
    rules, own = rule_list(kernels, given, many), kernels[0].default_metric
    return rules if rules.metrics or own is None else replace(rules, metrics=[own])


def _as_kernel(given: object, name: str, degree: int, limits: tuple[float, float] | None) -> Kernel:
    if kernel := kernel_in(given):
        if kernel.range is None and limits is not None:
            bounded = Kernel(kernel.function, degree=kernel.degree, range=limits)
            return bounded.with_columns(kernel.columns)
        return kernel
    if isinstance(given, Fit):
        raise TypeError(f"{name} is the fit of a partition: list it in Candidates")
    if not callable(given):
        raise TypeError(f"{name} must be callable, not {given!r}")
    try:
        return Kernel(given, degree=degree, range=limits)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None
