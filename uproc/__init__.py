"""Learning-rate experiments for clustering, built on U-processes.

The public names are those in ``__all__`` here and in `uproc.partitions`, `uproc.families`,
`uproc.distributions` and `uproc.estimators`. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uproc._results import Estimate, Fit
    from uproc.bounds import Bound, excess_risk_bound
    from uproc.hoeffding import Decomposition, hoeffding_decomposition
    from uproc.kernels import Kernels
    from uproc.minimize import minimize_scatter
    from uproc.montecarlo.analysing.rates import Rate, fit_rate
    from uproc.montecarlo.analysing.results import Results, load_results
    from uproc.montecarlo.analysing.verdicts import Judgement, judge
    from uproc.montecarlo.study import Study
    from uproc.partitions.plot import plot_partition
    from uproc.process import incomplete_scatter, pair_values, u_process, within_scatter
    from uproc.rademacher import Complexity, rademacher_complexity
    from uproc.report.figures import style
    from uproc.selection import Selection, select_model

__version__ = "0.1.0"

__all__ = [
    "Bound",
    "Complexity",
    "Decomposition",
    "Estimate",
    "Fit",
    "Judgement",
    "Kernels",
    "Rate",
    "Results",
    "Selection",
    "Study",
    "excess_risk_bound",
    "fit_rate",
    "hoeffding_decomposition",
    "incomplete_scatter",
    "judge",
    "load_results",
    "minimize_scatter",
    "pair_values",
    "plot_partition",
    "rademacher_complexity",
    "select_model",
    "style",
    "u_process",
    "within_scatter",
]

# Each name loads on first use, so that a worker pays only for what its trial needs.
_HOMES: dict[str, list[str]] = {
    "selection": ["Selection", "select_model"],
    "bounds": ["Bound", "excess_risk_bound"],
    "_results": ["Estimate", "Fit"],
    "hoeffding": ["Decomposition", "hoeffding_decomposition"],
    "kernels": ["Kernels"],
    "minimize": ["minimize_scatter"],
    "montecarlo.analysing.rates": ["Rate", "fit_rate"],
    "montecarlo.analysing.results": ["Results", "load_results"],
    "montecarlo.study": ["Study"],
    "montecarlo.analysing.verdicts": ["Judgement", "judge"],
    "partitions.plot": ["plot_partition"],
    "process": ["incomplete_scatter", "pair_values", "u_process", "within_scatter"],
    "rademacher": ["Complexity", "rademacher_complexity"],
    "report.figures": ["style"],
}
_SUBMODULES = ["distributions", "estimators", "families", "partitions"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f"uproc.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"uproc.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'uproc' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_SUBMODULES, "__version__"]
