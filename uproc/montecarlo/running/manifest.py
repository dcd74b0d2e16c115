"""What ``study.json`` records about a study, and how a later run brings it up to date."""

import json
import math
import time
from itertools import zip_longest

from uproc.montecarlo.plan import Options, Plan
from uproc.montecarlo.running.fingerprint import Fingerprint
from uproc.montecarlo.running.packages import version_of
from uproc.montecarlo.running.source import same_source
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.store import FORMAT


def describe(plan: Plan, options: Options, fingerprint: Fingerprint) -> Manifest:
    """The manifest of a new folder."""
    return {
        "format": FORMAT,
        "seed": plan.seed,
        "factors": plan.design.factors,
        "cells": [setting.labels for setting in plan.design.settings.values()],
        **replicates_asked(plan),
        "precision": options.precision,
        "pilot": plan.reps if options.precision and isinstance(plan.reps, int) else None,
        "timeout": options.timeout if options.timeout < math.inf else None,
        "expected": {
            output: [{"factors": json.loads(key), "exponent": a} for key, a in by_key.items()]
            for output, by_key in plan.expected.items()
        },
        "trial": plan.source,
        "inputs": [fingerprint.code],
        "inputs_by_name": fingerprint.by_name(),
        "read": {},
        "revision": 0,
        "checked": {},
        "versions": fingerprint.versions,
        "changes": [],
    }


def replicates_asked(plan: Plan) -> Manifest:
    """The most replicates of any setting and, if they differ, the number of each."""
    counts = list(plan.counts().values())
    return {"reps": max(counts), "reps_by_cell": counts if len(set(counts)) > 1 else None}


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


def version_changes(saved: Manifest, present: Manifest) -> list[str]:
    """Each recorded package that now has another version, as ``numpy 2.0.0 to 2.1.0``."""
    now = _versions(saved, present)
    return [
        f"{name} {old} to {now.get(name)}"
        for name, old in saved["versions"].items()
        if old != now.get(name)
    ]


def _versions(saved: Manifest, present: Manifest) -> dict[str, str]:
    """Those of the present study, and of what earlier runs loaded as they went."""
    earlier = {name: version_of(name) for name in saved["versions"].keys() - present["versions"]}
    versions: dict[str, str] = present["versions"]
    return versions | {name: version for name, version in sorted(earlier.items()) if version}


def updated(saved: Manifest, present: Manifest, changes: list[str], forced: bool) -> Manifest:
    """The manifest after this run: its design, and what was allowed to change on the way."""
    if moved := version_changes(saved, present):
        changes = [*changes, f"versions changed ({', '.join(moved)})"]
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    history = saved["changes"] + [{"time": now, "change": c, "forced": forced} for c in changes]
    expected = {}
    for output, entries in present["expected"].items():  # Settings outside the grid keep theirs.
        both = saved["expected"].get(output, []) + entries
        expected[output] = list({str(entry["factors"]): entry for entry in both}.values())
    checked = dict(saved.get("checked", {}))
    for key, origins in present["checked"].items():
        checked[key] = checked.get(key, {}) | origins
    return present | {
        "expected": expected,
        "inputs_by_name": saved.get("inputs_by_name", {}) | present["inputs_by_name"],
        "checked": checked,
        "versions": _versions(saved, present),
        "changes": history,
    }
