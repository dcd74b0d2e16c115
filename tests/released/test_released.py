"""Programs, pickles and saved runs of a release keep working."""

import functools
import gzip
import importlib
import io
import json
import math
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import uproc

import released_cases as cases

HERE = Path(__file__).parent
RELEASES = ["a35a76d", "d5b75f5"]
PANDAS_2 = pd.__version__.startswith("2.")

# The samples are small on purpose, which some functions remark on.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@functools.cache
def recorded(release, name):
    if name == "pickles":
        return pickle.loads(gzip.decompress((HERE / release / "pickles.gz").read_bytes()))
    path = HERE / release / f"{name}.json"
    if (release, name) == ("a35a76d", "attributes"):  # They were not recorded for that release.
        return {}
    return json.loads(path.read_text())


def entries(name):
    return [(release, key) for release in RELEASES for key in recorded(release, name)]


def readable(stored):
    """Pandas 2 cannot unpickle the text columns of pandas 3, with which these were recorded."""
    return not (PANDAS_2 and b"StringDtype" in stored)


@functools.cache
def seeded_result(name):
    call, *given = cases.seeded()[name]
    return cases.plain(call(*given))


def differences(old, new, place="result"):
    """Where `new` has lost or changed something of `old`. It may have gained keys."""
    if isinstance(old, dict):
        return [
            found
            for key in old
            for found in differences(old[key], new.get(key, "<missing>"), f"{place}[{key!r}]")
        ]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [found for k, pair in pairs for found in differences(*pair, f"{place}[{k}]")]
    if isinstance(old, float) and isinstance(new, float):
        same = math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-14) or (old != old and new != new)
    elif PANDAS_2 and new is None:  # A missing text, which pandas 3 recorded as NaN.
        same = old is None or old != old
    else:
        same = old == new
    return [] if same else [f"{place} was {old!r}, and is {new!r}"]


def accepts_old_calls(old, new):
    """Whether every call that fits the parameters `old` also fits `new`."""
    by_position = [name for name, kind, _ in old if kind.startswith("POSITIONAL")]
    now_by_position = [name for name, kind, _ in new if kind.startswith("POSITIONAL")]
    return (
        now_by_position[: len(by_position)] == by_position
        and {name for name, _, _ in old} <= {name for name, _, _ in new}
        and {name for name, _, needed in new if needed}
        <= {name for name, _, needed in old if needed}
    )


def test_a_break_would_be_noticed():
    X, rng = ["X", "POSITIONAL_OR_KEYWORD", True], ["rng", "KEYWORD_ONLY", False]
    optional = ["truth", "POSITIONAL_OR_KEYWORD", False]
    assert accepts_old_calls([X, rng], [X, optional, rng])
    for broken in [[X], [optional, X, rng], [X, [*rng[:2], True]], [X, rng, ["y", *X[1:]]]]:
        assert not accepts_old_calls([X, rng], broken)
    assert not differences({"a": [1.0]}, {"a": [1.0 + 1e-12], "b": 2})
    for changed in [{"a": [1.0 + 1e-8]}, {"a": [1.0, 2.0]}, {"a": [math.nan]}, {}]:
        assert differences({"a": [1.0]}, changed)


@pytest.mark.parametrize("release", RELEASES)
def test_every_call_is_still_accepted(release):
    broken = []
    for path, old in recorded(release, "signatures").items():
        value = cases.resolve(path)
        if old is not None and not accepts_old_calls(old, cases.parameters(value)):
            broken.append(path)
    assert broken == []


@pytest.mark.parametrize("release", RELEASES)
def test_every_flag_is_still_accepted(release):
    old, new = recorded(release, "flags"), cases.flags()
    assert [flag for flag in old if flag not in new] == []
    for flag, (_, repeatable, switch) in old.items():
        assert new[flag][1] >= repeatable, flag
        assert new[flag][2] == switch, flag
    commands = {flag.split()[0] for flag in old}
    required = {flag for flag in new if new[flag][0] and flag.split()[0] in commands}
    assert required <= {flag for flag in old if old[flag][0]}


@pytest.mark.parametrize(("release", "name"), entries("seeded"))
def test_seeded_results_keep_their_values(release, name):
    assert differences(recorded(release, "seeded")[name], seeded_result(name)) == []


@pytest.mark.parametrize(("release", "name"), entries("pickles"))
def test_a_pickle_opens_whole_and_answers_as_it_did(release, name):
    stored = recorded(release, "pickles")[name]
    if not readable(stored):
        pytest.skip("it was pickled with pandas 3, whose text columns pandas 2 cannot unpickle")
    value, X = pickle.loads(stored)
    answers = recorded(release, "answers")[name]
    if name == "Results":  # A mean's interval is asymptotic, and now allows for skewness.
        answers[1].pop("high", None)
    for each in [value, pickle.loads(pickle.dumps(value))]:
        assert differences(answers, cases.plain(cases.ask(each, X))) == []
        attributes = cases.attributes(each)
        if expected := recorded(release, "attributes").get(name):
            assert differences(expected, attributes) == []
    cases.use_the_rest(value)
    plt.close("all")


def private_names(stored):
    """The names of ours in a pickle that are not public, or not given by their public path."""
    found = []

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "uproc":
                exported = getattr(importlib.import_module(module), "__all__", [])
                if module.count(".") > 1 or name.partition(".")[0] not in exported:
                    found.append(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(stored)).load()
    return found


@pytest.mark.parametrize("name", sorted(recorded("d5b75f5", "pickles")))
def test_a_new_pickle_names_only_public_classes(name):
    assert private_names(recorded("d5b75f5", "pickles")["Fit: Voronoi"])
    stored = recorded("d5b75f5", "pickles")[name]
    if readable(stored):
        assert private_names(pickle.dumps(pickle.loads(stored))) == []


def test_pickles_open_in_a_program_that_imports_only_pickle(tmp_path):
    stored = [recorded(release, "pickles")[name] for release, name in entries("pickles")]
    # Those that hold functions of the tests come last, since they import the whole library.
    stored = sorted(filter(readable, stored), key=lambda each: b"released_cases" in each)
    (tmp_path / "stored").write_bytes(b"".join(stored))
    program = (
        "import pickle, sys\n"
        "sys.path.append(sys.argv[1])\n"
        "with open(sys.argv[2], 'rb') as file:\n"
        "    while file.peek(1):\n"
        "        pickle.load(file)\n"
    )
    subprocess.run([sys.executable, "-c", program, HERE.parent, tmp_path / "stored"], check=True)


@pytest.mark.parametrize(("release", "name"), entries("runs"))
def test_a_saved_run_opens_whole_and_grows(release, name, tmp_path):
    grown, saved = recorded(release, "runs")[name], HERE / release / name
    kept = [row for row, rep in enumerate(grown["rep"]) if rep < 5]
    first = {output: [column[row] for row in kept] for output, column in grown.items()}
    assert differences(first, cases.plain(uproc.load_results(saved).frame)) == []
    shutil.copytree(saved, tmp_path / name)
    results = cases.STUDIES[name](8).run(tmp_path / name, n_jobs=1)
    assert differences(grown, cases.plain(results.frame)) == []
