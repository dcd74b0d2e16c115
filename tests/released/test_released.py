"""Programs, pickles and saved runs of a release keep working."""

import gzip
import json
import math
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

import uproc

import released_cases as cases

RELEASE = Path(__file__).with_name("a35a76d")
NO_DEFAULT = "<class 'inspect._empty'>"
PANDAS_2 = pd.__version__.startswith("2.")
PICKLES = pickle.loads(gzip.decompress((RELEASE / "pickles.gz").read_bytes()))

# The samples are small on purpose, which some functions remark on.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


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
    if old is None or new is None:
        return old == new
    by_position = [each for each in old if each[1].startswith("POSITIONAL")]
    added = [each for each in new if each not in old]
    return (
        new[: len(by_position)] == by_position
        and all(each in new for each in old)
        and all(default != NO_DEFAULT or kind.startswith("VAR") for _, kind, default in added)
    )


def test_a_break_would_be_noticed():
    X, rng = ["X", "POSITIONAL_OR_KEYWORD", NO_DEFAULT], ["rng", "KEYWORD_ONLY", "None"]
    optional = ["truth", "POSITIONAL_OR_KEYWORD", "None"]
    assert accepts_old_calls([X, rng], [X, optional, rng])
    for broken in [[X], [optional, X, rng], [X, [*rng[:2], "0"]], [X, rng, ["y", *X[1:]]]]:
        assert not accepts_old_calls([X, rng], broken)
    assert not differences({"a": [1.0]}, {"a": [1.0 + 1e-12], "b": 2})
    for changed in [{"a": [1.0 + 1e-8]}, {"a": [1.0, 2.0]}, {"a": [math.nan]}, {}]:
        assert differences({"a": [1.0]}, changed)


def test_every_call_is_still_accepted():
    old, new = recorded("signatures"), cases.signatures()
    assert [name for name in old if name not in new] == []
    assert [name for name in old if not accepts_old_calls(old[name], new[name])] == []


def test_every_flag_is_still_accepted():
    old, new = recorded("flags"), cases.flags()
    assert differences(old, new) == []
    commands = {flag.split()[0] for flag in old}
    added = [flag for flag in new if flag not in old and flag.split()[0] in commands]
    assert [flag for flag in added if new[flag][0]] == []


@pytest.mark.parametrize("name", recorded("seeded"))
def test_seeded_results_keep_their_values(name):
    call, *given = cases.seeded()[name]
    assert differences(recorded("seeded")[name], cases.plain(call(*given))) == []


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickle_opens_and_answers_as_it_did(name):
    if PANDAS_2 and b"StringDtype" in PICKLES[name]:
        pytest.skip("it was pickled with pandas 3, whose text columns pandas 2 cannot unpickle")
    value, X = pickle.loads(PICKLES[name])
    assert differences(recorded("answers")[name], cases.plain(cases.ask(value, X))) == []
    again = pickle.loads(pickle.dumps(value))
    assert differences(recorded("answers")[name], cases.plain(cases.ask(again, X))) == []


def test_a_saved_run_opens_whole_and_grows(tmp_path):
    grown = recorded("run")["grown"]
    kept = [row for row, rep in enumerate(grown["rep"]) if rep < 5]
    first = {name: [column[row] for row in kept] for name, column in grown.items()}
    assert differences(first, cases.plain(uproc.load_results(RELEASE / "run").frame)) == []
    shutil.copytree(RELEASE / "run", tmp_path / "run")
    assert (
        differences(grown, cases.plain(cases.study(8).run(tmp_path / "run", n_jobs=1).frame)) == []
    )
