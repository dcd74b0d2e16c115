"""Whatever meets a data frame: rules know their columns, and any library's table will do."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import uproc
from uproc.families import AllPartitions, Candidates, HalfSpaces, Parametric, Trees, Voronoi
from uproc.partitions import Extension, Tree
from uproc.ranking import LinearScores

FRAME = pd.DataFrame(np.random.default_rng(0).random((12, 2)) * [50, 9], columns=["weight", "age"])
SWAPPED = FRAME[["age", "weight"]]


def by_position(X):
    return np.asarray(X)[:, 0] > 25


FAMILIES = [
    Trees(2),
    HalfSpaces(),
    Voronoi(2),
    AllPartitions(2),
    Candidates([Tree(0, 25), Tree(1, 99)]),
    Candidates([by_position]),
    LinearScores(),
    uproc.Kernels([lambda A, B: abs(A - B)[:, 0]]),
    Parametric(lambda theta, A, B: (abs(A - B)[:, 0] - theta) ** 2, 0.0),
]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_a_fitted_rule_refuses_other_columns(family):
    fit = uproc.minimize_risk(FRAME, family, rng=0)
    arguments = 2 if fit.partition is None else 1
    rules = [fit.rule]
    if not isinstance(family, uproc.Kernels | Parametric):  # Their lambdas cannot be pickled.
        rules.append(pickle.loads(pickle.dumps(fit)).rule)
    for rule in rules:
        assert uproc.u_statistic(FRAME, rule) == pytest.approx(fit.value)
        assert np.array_equal(rule(*[FRAME] * arguments), rule(*[FRAME.to_numpy()] * arguments))
        for other in [SWAPPED, pl.from_pandas(SWAPPED), pa.table(SWAPPED)]:
            with pytest.raises(ValueError, match="column 0 of X is 'age'"):
                rule(*[other] * arguments)
            with pytest.raises(ValueError, match="column 0 of X is 'age'"):
                uproc.u_statistic(other, [rule])


def test_an_extension_refuses_other_columns():
    with pytest.raises(ValueError, match="reorder the columns"):
        Extension(FRAME, by_position(FRAME))(SWAPPED)


def test_a_fit_leaves_the_listed_rule_as_it_was_and_equals_it():
    family = Candidates([lambda X: 0 * by_position(X), by_position])
    fit = uproc.minimize_scatter(FRAME, family)
    assert list(family).index(fit.rule) == 1
    assert {family[1]: "found"}[fit.rule] == "found"
    assert family[1](SWAPPED).tolist() == [0] * 12


@pytest.mark.parametrize("table", [pa.table, pl.from_pandas])
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_arrow_and_polars_give_what_pandas_gives(family, table):
    expected, fit = (uproc.minimize_risk(X, family, rng=0) for X in (FRAME, table(FRAME)))
    assert fit.value == expected.value
    assert uproc.u_statistic(table(FRAME), fit) == uproc.u_statistic(FRAME, fit)


@pytest.mark.parametrize("shapes", [[(5,), (7,)], [(5,), (5,)], [(5, 2), (7, 2)], [(5, 2), (5, 2)]])
@pytest.mark.parametrize("rule", [Tree(0, 0.5), uproc.Kernel(lambda A, B: (A * B).sum(axis=1))])
def test_two_samples_are_refused_with_the_way_to_stack_them(shapes, rule):
    with pytest.raises(ValueError, match=r"one sample is needed.*column_stack"):
        uproc.u_statistic(tuple(map(np.zeros, shapes)), rule)
