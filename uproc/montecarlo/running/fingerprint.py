"""Everything that a study's numbers are known to depend on, besides the seed.

A stored replicate carries its *origin*: a digest of the trial, of the helpers, constants and
packages that it reaches, and of its setting's objects. Files and environment variables become known
only as the trial runs. They enter through the folder's *revision*, which rises when one changes.
"""

import hashlib
import json
import platform
import sys
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any

from uproc import __version__
from uproc.montecarlo.design import Label, Setting
from uproc.montecarlo.plan import Plan
from uproc.montecarlo.running.digest import Digest, closure_of, globals_of
from uproc.montecarlo.running.packages import is_library, package_digest, package_versions
from uproc.montecarlo.running.shipping import inner_function
from uproc.montecarlo.running.source import file_digest
from uproc.montecarlo.storing.provenance import origin_text

TRIAL = "the trial"


@dataclass(frozen=True)
class Input:
    """The digests of one global, or of one object of the grid."""

    name: str
    content: str
    whole: str  # Also covers its modules' files, its packages, and the states of generators.
    complete: bool


class Fingerprint:
    """The inputs of a study as they are now.

    `known` holds the `side_effects` of an earlier run, which do not count as changes.
    """

    def __init__(self, plan: Plan, known: dict[Input, Input] | None = None) -> None:
        self.versions = {"python": platform.python_version(), "uproc": __version__}
        self.versions |= package_versions(["numpy", "scipy", "numba"])
        self.files: dict[str, str] = {}  # Of the user's own modules, by module.
        self.packages = {"uproc": package_digest("uproc")}
        self.revision = 0
        self._base, self._known = [dict(self.versions), dict(self.packages)], known or {}
        self._arrays: dict[int, Any] = {}
        self._file_digest = cache(file_digest)

        self._trial = plan.trial
        self._home = getattr(inner_function(plan.trial), "__module__", None)
        self._settings = plan.design.settings.values()
        self._digest_inputs()
        self._code = _digest([self._base, sorted(one.whole for one in self._shared)])

    def _digest_inputs(self) -> None:
        function, used = inner_function(self._trial), {}
        if isinstance(function, FunctionType):
            used = globals_of(function, set()) | closure_of(function)
        used[TRIAL] = self._trial, getattr(function, "__code__", None)
        self._shared = [self._input(name, value) for name, value in used.items()]
        self._objects: dict[tuple[str, Label, int], Input] = {}
        for setting in self._settings:
            self._objects_of(setting)
        self._arrays.clear()

    def side_effects(self) -> dict[Input, Input]:
        """After a run in this process: a map from each input to what it was before the run."""
        before, self._known = self.inputs, {}
        self._digest_inputs()
        pairs = zip(self.inputs, before, strict=False)
        return {after: earlier for after, earlier in pairs if after.name == earlier.name}

    @property
    def code(self) -> str:
        """The digest of what all settings share."""
        return _digest([self._code, self.revision])

    @property
    def inputs(self) -> list[Input]:
        """The trial, each global that it names, and each object of the grid."""
        return [*self._shared, *self._objects.values()]

    def by_name(self) -> dict[str, str]:
        """The digest of each input and package, so that a message can say which one changed."""
        packages = {f"the package {name}": digest for name, digest in self.packages.items()}
        return packages | {one.name: one.whole for one in self.inputs}

    def origin(self, setting: Setting) -> str:
        """The origin of the replicates that are now computed in a setting."""
        objects = self._objects_of(setting)
        return origin_text(
            self.code,
            _digest(sorted((one.name, one.whole) for one in objects)) if objects else "",
            complete=all(one.complete for one in [*self._shared, *objects]),
        )

    def _objects_of(self, setting: Setting) -> list[Input]:
        found = []
        for factor, label in setting.labels.items():
            value = setting.arguments[factor]
            if type(value) is not type(label) or value != label:  # 1.0 is not 1 to a trial.
                key = factor, label, 0 if type(value) is float and value == label else id(value)
                if key not in self._objects:
                    self._objects[key] = self._input(f"{factor}={label!r}", value)
                found.append(self._objects[key])
        return found

    def _input(self, name: str, value: object) -> Input:
        digest, files = Digest(value, self._arrays), {}
        libraries = set(digest.lazy_libraries)
        for module_name in digest.modules:
            module = sys.modules.get(module_name)
            if is_library(module):
                libraries.add(module_name.partition(".")[0])
            elif (spec := getattr(module, "__spec__", None)) and spec.has_location:
                self.files[module_name] = spec.origin
                if module_name not in (self._home, "__main__"):  # Workers get copies of those.
                    files[module_name] = self._file_digest(spec.origin)
        versions = package_versions(libraries)
        self.versions |= versions
        self.packages |= {one: package_digest(one) for one in versions if one not in self.packages}
        packages = {one: [version, self.packages[one]] for one, version in versions.items()}
        states = sorted(state.hex() for state in digest.generator_states)
        whole = _digest([digest.text, files, packages, states])
        found = Input(name, digest.text, whole, digest.complete)
        return self._known.get(found, found)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
