import numpy as np
import pandas as pd
import pytest

from uproc.paper.claims import (
    bounds,
    covertype,
    fast_rates,
    half_sample,
    misaligned,
    ranking,
    slow_rate,
    u_process,
)
from uproc.paper.claims.common import CUTS
from uproc.paper.findings import Findings, Statement
from uproc.paper.lab import Lab

from commands import invoke


def test_the_constants_have_their_tabulated_values():
    found = [fast_rates.constant(alpha) for alpha in fast_rates.ALPHAS]
    assert found == pytest.approx([0.021486, 0.056764, 0.102292, 1 / 6], abs=5e-7)
    assert pytest.approx(0.0924865, abs=5e-8) == slow_rate.CONSTANT
    assert pytest.approx(0.25341, abs=5e-6) == half_sample.CONSTANT
    assert misaligned.law(0.5).constant == pytest.approx(0.107337, abs=5e-7)
    assert ranking.LAWS["all"].terms.constant.tolist() == pytest.approx(
        (0.192450, 0.35991), abs=5e-6
    )


def test_the_supremum_has_the_constant_of_its_gaussian_limit(tmp_path):
    x, t = (np.arange(2000) + 0.5) / 2000, CUTS[:, None]
    projection = np.where(x <= t, x**2, (1 - x) ** 2) / 2 + (x - t) ** 2 / 2
    covariance = 4 * np.cov(projection, bias=True)
    paths = np.random.default_rng(0).multivariate_normal(
        0 * CUTS, covariance, 20_000, method="eigh"
    )
    table = u_process.run(Lab(tmp_path, jobs=1, quick=True)).table()
    # The simulation has a relative error of 0.9%.
    assert table.constant[0] == pytest.approx(abs(paths).max(axis=1).mean(), rel=0.04)


@pytest.mark.parametrize(
    ("verdict", "control", "full", "quick"),
    [
        ("confirmed", False, True, True),
        ("refuted", False, False, False),
        ("inconclusive", False, False, True),
        ("confirmed", True, False, False),
        ("refuted", True, True, True),
        ("inconclusive", True, False, True),
    ],
)
def test_which_verdicts_hold(verdict, control, full, quick):
    statement = Statement("", 0, 0, 0, 0, verdict, control)
    assert (statement.holds(), statement.holds(quick=True)) == (full, quick)


def test_every_kind_of_statement_can_be_refuted():
    found = Findings()
    found.at_least("", [True] * 80 + [False] * 20, 0.9)
    found.near("", [1.19, 1.2, 1.21] * 4, 1)
    found.matches("", np.linspace(0, 2, 1000), 1, quantile=0.95)
    found.equals("", 0.1283465426, 0.128346542, decimals=9)
    found.matches("", [2.38, 2.4, 2.42] * 4, 2, control=True)
    assert [statement.verdict for statement in found.statements] == ["refuted"] * 5
    assert [statement.holds() for statement in found.statements] == [False] * 4 + [True]
    assert found.statements[-1].estimate == pytest.approx(1.2)


def test_a_coverage_that_holds_whatever_the_sample_is_not_judged():
    judged = [
        (method, name, n)
        for method in bounds.DATA_FREE
        for name, setting in bounds.SETTINGS.items()
        for n in (128, 512)
        if bounds.can_fail(method, setting, n)
    ]
    assert judged == [("bernstein", "uniform", 512)]


def reproduce_covertype(file, out, *options):
    return invoke(
        "reproduce", "covertype", "--covertype", file, "--jobs", 1, "--out", out, *options
    )


def test_covertype_has_the_reference_scatters(public_data, tmp_path):
    done = reproduce_covertype(public_data / "covertype-5000.csv.gz", tmp_path, "--quick")
    assert done.exit_code == 0, done.output
    table = pd.read_csv(tmp_path / "tables" / "covertype.csv")
    reference = [9.066, 4.338, 3.704, 2.392, 1.922, 1.520, 1.282, 0.938, 0.860, 0.827]
    assert table[table.series == "ours"].estimate[:10].round(3).tolist() == reference
    assert pd.read_csv(tmp_path / "claims.csv").estimate[0] == 8


def test_covertype_reads_a_file_laid_out_as_uci_has_it(tmp_path, monkeypatch):
    monkeypatch.setattr(covertype, "ROWS", 200)
    rng = np.random.default_rng(0)
    table = np.c_[rng.integers(0, 4000, (300, 53)), np.zeros(300), rng.integers(1, 8, 300)]
    np.savetxt(tmp_path / "covtype.data.gz", table, fmt="%d", delimiter=",")
    reproduce_covertype(tmp_path / "covtype.data.gz", tmp_path / "out", "--quick")
    X = covertype.standardised_rows(table, 0)
    assert X.shape == (200, 54)
    assert X.std(axis=0) == pytest.approx([1] * 53 + [0])
    one_cell = pd.read_csv(tmp_path / "out" / "tables" / "covertype.csv").estimate[0]
    assert one_cell == pytest.approx(np.linalg.norm(X[:, None] - X, axis=2).sum() / (200 * 199))


def test_another_table_is_not_taken_for_covertype(tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n3,4\n")
    done = reproduce_covertype(tmp_path / "other.csv", tmp_path / "out")
    assert done.exit_code == 2
    assert "has 2 numeric columns and 2 complete rows" in done.stderr
