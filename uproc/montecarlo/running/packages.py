"""Telling the user's own code from installed packages, and the versions of those."""

import functools
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from types import ModuleType


def is_own(module: object) -> bool:
    """Whether a module is the user's own: a Python file that is neither installed nor uproc's."""
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return isinstance(file, str) and file.endswith(".py") and not is_installed(file)


def is_library(module: ModuleType | None) -> bool:
    """Whether a module belongs to Python, to uproc or to an installed package."""
    if module is None or module.__name__ == "__main__":
        return False
    if isinstance(file := vars(module).get("__file__"), str):
        return is_installed(file)
    if folders := list(vars(module).get("__path__", ())):  # A namespace package.
        return all(is_installed(folder + os.sep) for folder in folders)
    package = module.__name__.partition(".")[0]
    if package != module.__name__:  # Compiled packages make submodules that have no file.
        return is_library(sys.modules.get(package))
    return package in sys.stdlib_module_names


@functools.cache
def is_installed(file: str) -> bool:
    """Whether a file lies in Python's own folders, or was put where it is by an installer."""
    if file.startswith("<"):
        return file.startswith("<frozen ")
    path = Path(file).resolve()
    if any(map(path.is_relative_to, _library_folders())):
        return True
    return any(inner.name in _installed_in(inner.parent) for inner in [path, *path.parents])


@functools.cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    folders = [folder for folder in folders if folder != sys.prefix]  # Windows lists that too.
    return [Path(folder).resolve() for folder in [*folders, str(Path(__file__).parents[2])]]


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """The files and folders that installers recorded in a folder, such as one on PYTHONPATH."""
    names = set()
    with suppress(OSError):
        for record in folder.glob("*.dist-info/RECORD"):
            lines = record.read_text(encoding="utf-8").splitlines()
            names |= {line.split(",")[0].split("/")[0] for line in lines}
    return names


def package_versions(modules: Iterable[str]) -> dict[str, str]:
    """The version of each installed package that provides one of these top-level modules."""
    versions = {}
    for module in sorted(set(modules) - sys.stdlib_module_names - {"uproc"}):
        for package in [module] if version_of(module) else _providers().get(module, []):
            if version := version_of(package):
                versions[package] = version
    return versions


@functools.cache
def version_of(package: str) -> str | None:
    """The version of a package, by the name that pip knows; None if it is not installed."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


@functools.cache
def _providers() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()
