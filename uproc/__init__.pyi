# The one list of public names: type checkers read it, and so does the lazy loader.
from . import distributions as distributions
from . import estimators as estimators
from . import families as families
from . import partitions as partitions
from ._results import Estimate as Estimate
from ._results import Fit as Fit
from .bounds import Bound as Bound
from .bounds import excess_risk_bound as excess_risk_bound
from .hoeffding import Decomposition as Decomposition
from .hoeffding import hoeffding_decomposition as hoeffding_decomposition
from .kernels import Kernel as Kernel
from .kernels import Kernels as Kernels
from .minimize import minimize_risk as minimize_risk
from .minimize import minimize_scatter as minimize_scatter
from .montecarlo.analysing.rates import Rate as Rate
from .montecarlo.analysing.rates import fit_rate as fit_rate
from .montecarlo.analysing.results import Results as Results
from .montecarlo.analysing.results import load_results as load_results
from .montecarlo.analysing.verdicts import Judgement as Judgement
from .montecarlo.analysing.verdicts import judge as judge
from .montecarlo.study import Study as Study
from .partitions.plot import plot_partition as plot_partition
from .process import incomplete_scatter as incomplete_scatter
from .process import pair_values as pair_values
from .process import u_process as u_process
from .process import u_statistic as u_statistic
from .process import within_scatter as within_scatter
from .rademacher import Complexity as Complexity
from .rademacher import rademacher_complexity as rademacher_complexity
from .report.figures import style as style
from .selection import Selection as Selection
from .selection import select_model as select_model

__version__: str
