"""A finite list of kernels."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from uproc._results import Fit, fitted_columns, kernel_fit
from uproc.kernels.kernel import Kernel, KernelList, as_degree, as_range, kernel_in
from uproc.kernels.kernel_class import Joined, first_least, hull
from uproc.kernels.search import KernelFamily, WeightedTuples
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample


class Kernels(KernelFamily):
    """A finite list of symmetric kernels, which may be signed: many rules, and a family too.

    As rules, they add a first axis to each result. As a family, they are to kernels what
    `Candidates` is to partitions: the search is exact, and the first listed wins a tie.

    Parameters
    ----------
    functions : iterable
        Functions as `Kernel` takes them; or `Kernel` objects, scores and their fits, which bring
        their own degree and range. All must have one degree.
    degree : {2, 3, 4}, default 2
        The degree of the functions.
    range : (float, float), optional
        Bounds on the values of each member that has none of its own.
    independent : bool, default False
        Declares that the list was fixed without seeing the sample, which every guarantee needs.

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

    _random = False
    # Released pickles hold the functions alone.
    _degree, _independent = 2, False
    _range: tuple[float, float] | None = None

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
        if not isinstance(independent, bool | np.bool_):
            raise TypeError(f"independent must be True or False, not {independent!r}")
        self._functions = tuple(functions)
        if not self._functions:
            raise ValueError("functions is empty: give at least one kernel")
        self._degree, self._range = as_degree(degree), as_range(range)
        self._independent = bool(independent)
        if self._degree not in (2, self._list.degree):
            raise ValueError(f"degree is {degree}, but these kernels have degree {self.degree}")

    @property
    def degree(self) -> int:
        """The degree of the members."""
        return self._list.degree

    @property
    def range(self) -> tuple[float, float] | None:
        """The least interval that holds the members' ranges; None unless each has one."""
        return hull([kernel.range for kernel in self._list.kernels])

    @property
    def independent(self) -> bool:
        """Whether the list was declared to be fixed before the sample was seen."""
        return self._independent

    def __len__(self) -> int:
        return len(self._functions)

    def __getitem__(self, index: int) -> Callable[..., Any] | Fit:
        return self._functions[index]

    def __repr__(self) -> str:
        return f"Kernels(<{len(self)} functions>{', independent=True' * self._independent})"

    @cached_property
    def _list(self) -> KernelList:
        members = [self._member(index) for index, _ in enumerate(self._functions)]
        return KernelList(members, many=True, columns=fitted_columns(self._functions))

    def _member(self, index: int) -> Kernel:
        given = self._functions[index]
        if kernel := kernel_in(given):
            if kernel.range is None and self._range is not None:
                return Kernel(kernel.function, degree=kernel.degree, range=self._range)
            return kernel
        if isinstance(given, Fit):
            raise TypeError(f"functions[{index}] is the fit of a partition: list it in Candidates")
        if not callable(given):
            raise TypeError(f"functions[{index}] must be callable, not {given!r}")
        try:
            return Kernel(given, degree=self._degree, range=self._range)
        except TypeError as error:
            raise TypeError(f"functions[{index}]: {error}") from None

    @property
    def _kernel_degree(self) -> int:
        return self.degree

    @property
    def _kernel_range(self) -> tuple[float, float] | None:
        return self.range

    @property
    def _key(self) -> Hashable | None:
        return self._list.key

    def _kernel_class(self, sample: Sample) -> Joined:
        return self._list.on(sample)

    def _search(self, objective: WeightedTuples, rng: np.random.Generator) -> tuple[Kernel, bool]:
        kernels = self._list.kernels
        return kernels[first_least(np.array([objective.total(each) for each in kernels]))], True

    def _fit_sample(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit:
        means = self._kernel_class(sample).means(tuples)
        best = first_least(means)
        rule = self._list.kernels[best]
        return kernel_fit(rule, float(means[best]), True, sample.columns, sample.digest)


def as_kernel_list(rule: object) -> KernelList | None:
    """Read one kernel or many, in any form; None if these are no kernels."""
    if isinstance(rule, KernelList | Kernels):
        return rule if isinstance(rule, KernelList) else rule._list
    items = rule if isinstance(rule, list | tuple) else [rule]
    if not items or kernel_in(items[0]) is None:
        return None
    kernels = [kernel for kernel in map(kernel_in, items) if kernel]
    if len(kernels) < len(items):
        raise TypeError(
            "this list holds kernels and other things: wrap each function of pairs in "
            "uproc.Kernel, and pass partitions in a call of their own"
        )
    return KernelList(kernels, many=items is rule, columns=fitted_columns(items))
