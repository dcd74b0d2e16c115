"""How pickles of earlier releases open: the old paths of classes, and upgrades of their state.

This module imports nothing of the library until an old pickle asks for it.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, TypeAlias

State: TypeAlias = dict[str, Any]

#: For each old module, where the names that its pickles hold are now.
MOVED: dict[str, dict[str, str]] = {
    "uproc._results": {"Fit": "uproc:Fit", "KernelFit": "uproc:Fit"},
    "uproc.kernels.kernel": {"KernelList": "uproc.core.rule:RuleList"},
    "uproc.partitions.rules": {"Rules": "uproc.core.rule:RuleList"},
    "uproc.partitions.foreign": {
        "Foreign": "uproc.partitions.user_rules:UserRule",
        "Labels": "uproc.partitions.user_rules:SampleLabels",
        "Whole": "uproc.partitions.base:SingleCell",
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


def _upgrade_rule_list(state: State) -> State:
    names = {"kernels": "rules", "_metrics": "metrics", "_columns": "columns"}
    return {names.get(name, name): value for name, value in state.items()}


def _upgrade_candidates(state: State) -> State:
    return {"rule_list" if name == "_rules" else name: value for name, value in state.items()}


def _upgrade_kernels(state: State) -> State:
    if "rule_list" in state:
        return state
    known = [name for name in ("degree", "range", "independent") if f"_{name}" in state]
    options = {name: state[f"_{name}"] for name in known}
    return dict(vars(resolve_name("uproc:Kernels")(state["_functions"], **options)))


#: By the name of a `Stored` class. Each upgrade leaves today's state as it is.
UPGRADES: dict[str, Callable[[State], State]] = {
    "Candidates": _upgrade_candidates,
    "Fit": _upgrade_fit,
    "Kernels": _upgrade_kernels,
    "RuleList": _upgrade_rule_list,
}


class Stored:
    """A class whose pickled state passes through its entry in `UPGRADES`."""

    def __setstate__(self, state: State) -> None:
        for each in type(self).__mro__:
            if each.__module__.partition(".")[0] == "uproc" and each.__name__ in UPGRADES:
                state = UPGRADES[each.__name__](state)
        vars(self).update(state)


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
