"""What a saved run records about its study, and the checks before anything is added to it."""

import json
import math
import platform
import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import zip_longest
from typing import Any

import numpy as np

from uproc import __version__
from uproc._checks import is_missing
from uproc.montecarlo.design import Setting, setting_text
from uproc.montecarlo.plan import Plan
from uproc.montecarlo.running.fingerprint import inputs_digest, same_source
from uproc.montecarlo.running.schedule import Schedule
from uproc.montecarlo.running.workers import Workers
from uproc.montecarlo.storing.rows import Replicates
from uproc.montecarlo.storing.store import FORMAT, Manifest

_RELATIVE_TOLERANCE = 1e-9


def describe(plan: Plan) -> Manifest:
    """The manifest of a new folder."""
    libraries = {name: version(name) for name in ["numpy", "scipy", "numba"]}
    return {
        "format": FORMAT,
        "seed": plan.seed,
        "factors": plan.design.factors,
        "cells": [setting.labels for setting in plan.design.settings.values()],
        "reps": plan.reps,
        "expected": {
            output: [{"factors": json.loads(key), "exponent": a} for key, a in by_key.items()]
            for output, by_key in plan.expected.items()
        },
        "trial": plan.source,
        "inputs": [inputs_of(plan)],
        "versions": {"python": platform.python_version(), "uproc": __version__} | libraries,
        "changes": [],
    }


def inputs_of(plan: Plan) -> str:
    """A digest of what the trial uses besides its own code."""
    design = plan.design
    objects = [sorted(design.objects(f).items(), key=_label_text) for f in sorted(design.factors)]
    return inputs_digest(plan.trial, objects)


def _label_text(item: tuple[object, object]) -> str:
    return repr(item[0])


def check_identity(saved: Manifest, present: Manifest, name: str) -> None:
    """Refuse what nothing can allow: replicates under another seed, or of other factors."""
    if saved["seed"] != present["seed"]:
        raise ValueError(
            f"the seed changed from {saved['seed']} to {present['seed']} since {name} was "
            "written; restore it, or use another folder"
        )
    if set(saved["factors"]) != set(present["factors"]):
        raise ValueError(
            f"the factors changed from {saved['factors']} to {present['factors']} since {name} "
            "was written; restore them, or use another folder"
        )


def code_change(saved: Manifest, present: Manifest) -> str | None:
    """How the trial's code differs, by its first changed line."""
    before, after = saved["trial"], present["trial"]
    if before is None or after is None or same_source(before, after):
        return None
    lines = zip_longest(before.splitlines(), after.splitlines(), fillvalue="")
    old, new = next(pair for pair in lines if pair[0] != pair[1])
    return f"the trial's code changed (`{old.strip()}` is now `{new.strip()}`)"


def may_have_drifted(saved: Manifest, present: Manifest) -> bool:
    """Whether a helper, a constant, an object or a library is not known to be as it was."""
    return present["inputs"][0] not in saved["inputs"] or saved["versions"] != present["versions"]


@dataclass(frozen=True)
class ReplayCheck:
    """A stored replicate, to be run again and compared."""

    setting: Setting
    rep: int
    outputs: dict[str, Any]


def choose_checks(plan: Plan, stored: Replicates) -> list[ReplayCheck]:
    """The first replicate that ran in each stored setting of the grid, or else in another."""
    inside, outside = list[ReplayCheck](), list[ReplayCheck]()
    for key, labels in stored.settings.items():
        rows = stored.positions(key)
        ran = rows[~stored.failed[rows]]
        setting = plan.design.settings.get(key) or plan.design.beyond(labels)
        if setting and len(ran):
            check = ReplayCheck(setting, int(stored.reps[ran[0]]), stored.outputs_at(ran[0]))
            (inside if key in plan.design.settings else outside).append(check)
    return inside or outside[:1]


def number_change(checks: Mapping[int, ReplayCheck], workers: Workers) -> str | None:
    """Replay the checks, given by position of their setting, and tell the first difference."""
    schedule = Schedule({setting: np.array([check.rep]) for setting, check in checks.items()})
    differences = {}
    for batch, outcome in filter(None, schedule.run(workers)):
        check = checks[batch.setting]
        replicate = f"replicate {check.rep} of {setting_text(check.setting.labels)}"
        if outcome.exceptions[0]:
            differences[batch.setting] = f"{replicate} ran before, but now {outcome.exceptions[0]}"
            continue
        for name in sorted({*check.outputs, *outcome.outputs}):
            before, after = check.outputs.get(name), outcome.outputs.get(name, [None])[0]
            if not _agree(before, after):
                differences[batch.setting] = (
                    f"{replicate} gave {name}={before!r}, but now {after!r}"
                )
                break
    return f"the numbers changed ({differences[min(differences)]})" if differences else None


def _agree(before: Any, after: Any) -> bool:
    if is_missing(before) or is_missing(after):
        return is_missing(before) and is_missing(after)
    if isinstance(before, str) or isinstance(after, str):
        return bool(before == after)
    return math.isclose(before, after, rel_tol=_RELATIVE_TOLERANCE)


def updated(saved: Manifest, present: Manifest, changes: list[str], forced: bool) -> Manifest:
    """The manifest after this run: its design, and what was allowed to change on the way."""
    if saved["versions"] != present["versions"]:
        moved = [
            f"{name} {old} to {present['versions'].get(name)}"
            for name, old in saved["versions"].items()
            if old != present["versions"].get(name)
        ]
        changes = [*changes, f"versions changed ({', '.join(moved)})"]
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    history = saved["changes"] + [{"time": now, "change": c, "forced": forced} for c in changes]
    expected = {}
    for output, entries in present["expected"].items():  # Settings outside the grid keep theirs.
        both = saved["expected"].get(output, []) + entries
        expected[output] = list({str(entry["factors"]): entry for entry in both}.values())
    inputs = present["inputs"] if may_have_drifted(saved, present) else saved["inputs"]
    return present | {"expected": expected, "inputs": inputs, "changes": history}
