"""How objects are pickled, and how the pickles of earlier releases open.

A pickle names only public classes, by their public path, so that any file may move. Older pickles
name files and private classes: `MOVED` has their new places, and `UPGRADES` brings their state up
to date. This module imports nothing of the library until a pickle asks for it.
"""

import copyreg
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

State: TypeAlias = dict[str, Any]
Class = TypeVar("Class", bound=type)

#: The private classes of rules. A pickle names the public base of each, and this key.
PRIVATE_RULES = {
    "LeastSum": "uproc.families.all_partitions.rule:LeastSum",
    "NearestGroup": "uproc.families.centroids.groups:NearestGroup",
    "ParametricKernel": "uproc.families.parametric.loss:ParametricKernel",
    "SampleLabels": "uproc.partitions.user_rules:SampleLabels",
    "SingleCell": "uproc.partitions.base:SingleCell",
    "UserRule": "uproc.partitions.user_rules:UserRule",
}

#: For each old module, where the names that its pickles hold are now.
MOVED: dict[str, dict[str, str]] = {
    "uproc._results": {"Fit": "uproc:Fit", "KernelFit": "uproc:Fit"},
    "uproc.bounds": {"Bound": "uproc:Bound"},
    "uproc.distributions.queries": {"Optimum": "uproc.distributions:Optimum"},
    "uproc.distributions.questions": {"Optimum": "uproc.distributions:Optimum"},
    "uproc.kernels.kernel": {"KernelList": "types:SimpleNamespace"},
    "uproc.montecarlo.design": {"Cell": "uproc.montecarlo.design:Setting"},
    "uproc.montecarlo.rates": {"Rate": "uproc:Rate"},
    "uproc.montecarlo.results": {"Results": "uproc:Results"},
    "uproc.montecarlo.verdicts": {"Judgement": "uproc:Judgement"},
    "uproc.partitions.rules": {"Rules": "types:SimpleNamespace"},
    "uproc.partitions.foreign": {
        "Foreign": PRIVATE_RULES["UserRule"],
        "Labels": PRIVATE_RULES["SampleLabels"],
        "Whole": PRIVATE_RULES["SingleCell"],
    },
}


def _upgrade_fit(state: State) -> State:
    if "rule" in state:
        return state
    rule, columns = state.get("_rule") or state["partition"], state.get("_columns")
    return {
        "rule": rule.with_columns(columns),
        "value": state["_value"] if "_value" in state else state["scatter"],
        "exact": state["exact"],
        "metric": state.get("metric"),
        "labels": state.get("labels"),
        "_columns": columns,
        "_digest": state.get("_digest"),
    }


def _upgrade_candidates(state: State) -> State:
    if (rules := state.pop("_rules", None)) is not None:
        metrics, columns = rules._metrics, getattr(rules, "_columns", ())
        state["rule_list"] = rules.rules, True, metrics, list(columns)
    return state


def _drop_cached(state: State) -> State:
    return {name: state[name] for name in state if name not in ("_key", "_leaves", "_as_atoms")}


def _upgrade_gaussian(state: State) -> State:
    if "_compact_cov" in state:
        return state
    today = resolve_name("uproc.distributions:Gaussian")(state["mean"], state.pop("cov"))
    return _drop_cached(state) | {"_compact_cov": today._compact_cov}


def _upgrade_kernels(state: State) -> State:
    if "rule_list" in state:
        return state
    known = [name for name in ("degree", "range", "independent") if f"_{name}" in state]
    options = {name: state[f"_{name}"] for name in known}
    return dict(resolve_name("uproc:Kernels")(state["_functions"], **options).__getstate__())


def _upgrade_least_sum(state: State) -> State:
    if "_pairs" not in state:
        return state
    rule = object.__new__(resolve_name(PRIVATE_RULES["LeastSum"]))
    vars(rule).update(state)
    return dict(rule.__getstate__())


def _upgrade_parametric(state: State) -> State:
    if not isinstance(state["_loss"], dict):
        state["_loss"] = vars(state["_loss"])
    return state


def _upgrade_parametric_kernel(state: State) -> State:
    if "_function" in state:
        return {"_loss": vars(state["_function"].func), "_theta": state["_theta"]}
    return state


def _upgrade_selection(state: State) -> State:
    return state | {"_rows": tuple(map(tuple, state["_rows"]))}


def _upgrade_study(state: State) -> State:
    if isinstance(plan := state["_plan"], dict):
        return state
    plan.design.settings = getattr(plan.design, "cells", None) or plan.design.settings
    return state | {"_plan": vars(plan) | {"design": plan.design.grids()}}


def _upgrade_weighted_pairs(state: State) -> State:
    names = {"_sample": "sample", "_mass": "masses", "_edges": "listed"}
    names["_population"] = "is_population"
    return {names.get(name, name): value for name, value in state.items()}


#: By the name of a `Stored` class. Each upgrade leaves today's state as it is.
UPGRADES: dict[str, Callable[[State], State]] = {
    "Atoms": _drop_cached,
    "Candidates": _upgrade_candidates,
    "Continuous": _drop_cached,
    "Fit": _upgrade_fit,
    "Gaussian": _upgrade_gaussian,
    "Kernels": _upgrade_kernels,
    "LeastSum": _upgrade_least_sum,
    "Mixture": _drop_cached,
    "Parametric": _upgrade_parametric,
    "ParametricKernel": _upgrade_parametric_kernel,
    "Selection": _upgrade_selection,
    "Study": _upgrade_study,
    "WeightedPairs": _upgrade_weighted_pairs,
}


def public(module: str) -> Callable[[Class], Class]:
    """A decorator that makes pickles name a class by the public module that exports it."""

    def place(cls: Class) -> Class:
        cls.__module__ = module
        return cls

    return place


class Stored:
    """A class whose pickles hold no caches, and pass through its entry in `UPGRADES`.

    One that holds private objects turns them into plain data in `__getstate__`, and back again in
    `_restored`.
    """

    def __getstate__(self) -> State:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: State) -> None:
        for each in type(self).__mro__:
            if each.__module__.partition(".")[0] == "uproc" and each.__name__ in UPGRADES:
                state = UPGRADES[each.__name__](state)
        vars(self).update(self._restored(state))

    def _restored(self, state: State) -> State:
        return state


def mend_scipy_pickles() -> None:
    """Have this process copy and pickle SciPy's ``Normal`` by its state, if that class is loaded.

    Its ``__new__`` gives a standard normal when it has no arguments, which is how `pickle` and
    `copy` call it. So a copy of ``Normal(mu=5)`` would have mean 0 (seen in SciPy 1.17).
    """
    if normal := getattr(sys.modules.get("scipy.stats"), "Normal", None):
        copyreg.pickle(normal, _by_state)


def _by_state(law: object) -> Any:
    return object.__new__, (type(law),), vars(law)


def _moved(module: str, name: str) -> Any:
    if name not in MOVED[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(MOVED[module][name])


class _Loader(SourceFileLoader):
    """Loads a module, or an empty one if its file is gone, and adds the names that moved."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_moved, self.name)
        if self.path:
            super().exec_module(module)


class _Finder:
    """Lets `pickle` import the modules of `MOVED`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # A package that is gone may leave its folder.
            spec = ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(name, spec.origin or "")
        return spec


sys.meta_path.insert(0, _Finder())
