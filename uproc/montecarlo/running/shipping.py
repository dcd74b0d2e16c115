"""Sending a job, with the user's own code, to other processes."""

import functools
import inspect
import io
import pickle
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from uproc._migrations import mend_scipy_pickles
from uproc.montecarlo.running.outputs import exception_text
from uproc.montecarlo.running.packages import is_installed, is_own
from uproc.montecarlo.running.replicates import Job

_CACHED_FUNCTION = type(functools.cache(print))
_registry_lock = threading.Lock()  # cloudpickle's list of modules to copy is global.


def inner_function(trial: Callable[..., Any]) -> Any:
    """The function that the user wrote, beneath partials, decorators and callable objects."""
    trial = inspect.unwrap(trial)
    if isinstance(trial, functools.partial):
        return inner_function(trial.func)
    return trial if inspect.isroutine(trial) else type(trial).__call__


def home_of(trial: Callable[..., Any]) -> Path:
    """The folder of the user's file that defines a trial, or else the working folder."""
    file = getattr(getattr(inner_function(trial), "__code__", None), "co_filename", "")
    return (
        Path(file).absolute().parent
        if Path(file).is_file() and not is_installed(file)
        else Path.cwd()
    )


def pack(job: Job, *, neighbours: bool) -> bytes:
    """Pickle a job with a copy of the trial's code, as it now is in this process.

    With `neighbours`, for workers on other machines, modules in the trial's folder or below it
    are copied too.
    """
    import cloudpickle

    mend_scipy_pickles()
    home = sys.modules.get(getattr(inner_function(job.trial), "__module__", ""))
    copied = {home.__name__: home} if home and is_own(home) else {}
    if neighbours:
        folder = Path(getattr(home, "__file__", None) or "notebook").absolute().parent
        for name, module in list(sys.modules.items()):
            if is_own(module) and Path(str(module.__file__)).is_relative_to(folder):
                copied[name] = module

    copied = {name: module for name, module in copied.items() if name == module.__name__}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # A cached function pickles as its name, which a worker could not look up.
            if type(value) is _CACHED_FUNCTION and value.__module__ in {"__main__", *copied}:
                return _cached, (value.__wrapped__, value.cache_parameters())
            if type(value) is CodeType:  # cloudpickle drops the file, which tracebacks need.
                return _code_in, (value.co_filename, *self.dispatch_table[CodeType](value))
            return super().reducer_override(value)

    with _registry_lock:
        added = copied.keys() - cloudpickle.list_registry_pickle_by_value()
        for name in added:
            cloudpickle.register_pickle_by_value(copied[name])
        try:
            Packer(buffer := io.BytesIO()).dump(job)
        except Exception as error:
            raise TypeError(
                f"the trial cannot be sent to workers ({exception_text(error)}); make that object "
                "inside the trial, or run with n_jobs=1 and no timeout"
            ) from error
        finally:
            for name in added:
                cloudpickle.unregister_pickle_by_value(copied[name])
    return buffer.getvalue()


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _code_in(file: str, build: Callable[..., CodeType], arguments: tuple[Any, ...]) -> CodeType:
    return build(*arguments).replace(co_filename=file)


def unpack(packed: bytes) -> Job:
    """The job that `pack` was given."""
    try:
        job: Job = pickle.loads(packed)
    except Exception as error:
        raise ValueError(
            f"a worker cannot load the trial ({exception_text(error)}); workers need the "
            "same Python and packages as this process"
        ) from error
    return job
