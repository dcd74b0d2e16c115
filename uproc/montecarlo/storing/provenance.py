"""Which code each stored replicate came from, and which later code it was checked against.

A part gives the origin of its rows: ``CODE-OBJECTS``, two digests, with a ``?`` at the end if some
input could not be read. In ``study.json``, ``checked[SETTING][ORIGIN]`` is
``[LATER, RAN, FAILED]``: the rows of that origin, when there were so many, were let through under
the origin ``LATER``.
"""

from typing import Any, TypeAlias

from uproc._checks import Ints
from uproc.montecarlo.storing.rows import Replicates

Manifest: TypeAlias = dict[str, Any]


def origin_text(code: str, objects: str, *, complete: bool) -> str:
    """An origin, from the digest of what all settings share and that of a setting's objects."""
    return f"{code}-{objects}{'' if complete else '?'}"


def is_complete(origin: str) -> bool:
    """Whether every object that the study reaches could be digested for this origin."""
    return bool(origin) and not origin.endswith("?")


def clearance(present: str, stored: Replicates, rows: Ints) -> list[Any]:
    """The entry that lets these rows, of one setting and origin, through under `present`."""
    failed = int(stored.failed[rows].sum())
    return [present, len(rows) - failed, failed]


def origins_of(
    stored: Replicates, manifest: Manifest, key: str, origin: str, rows: Ints
) -> list[str]:
    """The origin of some rows, and any that they were checked against since the last was added."""
    later, ran, failed = manifest.get("checked", {}).get(key, {}).get(origin, ["", 0, 0])
    _, ran_now, failed_now = clearance(later, stored, rows)
    return [origin, later] if ran_now <= ran and failed_now <= failed else [origin]


def unchecked_settings(stored: Replicates, manifest: Manifest) -> list[str]:
    """The settings with rows that neither came from the latest code nor were checked against it."""
    if "checked" not in manifest:  # Written by version 0.1, which kept no origins.
        return []
    code = manifest["inputs"][0]
    return [
        key
        for key in stored.settings
        if not all(
            any(one.startswith(code) for one in origins_of(stored, manifest, key, origin, rows))
            for origin, rows in stored.by_origin(key).items()
        )
    ]
