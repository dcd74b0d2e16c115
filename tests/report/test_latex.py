"""`to_latex`: failures stay in sight, text stays text, and every table compiles."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from uproc import Results, to_latex

pytestmark = pytest.mark.filterwarnings("ignore:.*replicates have no")


@pytest.fixture(scope="module")
def results():
    frame = pd.DataFrame({"method": ["a", "b"] * 60, "n": np.repeat([10, 100, 1000], 40)})
    frame["x"] = np.random.default_rng(0).uniform(1, 2, 120) / frame.n
    frame.loc[:12:2, "x"] = np.nan
    return Results.from_frame(frame, ["method", "n"])


@pytest.mark.parametrize(
    "table", [lambda r: r.summary(), lambda r: r.rates("x"), lambda r: r.performance("x", 0)]
)
def test_no_choice_of_columns_hides_failures(results, table):
    for columns in [None, ["method"], {"method": "Method"}]:
        header, _, first = to_latex(table(results), columns=columns).splitlines()[2:5]
        assert header.endswith(r"& failed \\")
        assert first.endswith(r"& $7$ \\")
    assert ", 7 failed &" in to_latex(table(results), columns="method")


def test_a_table_without_failures_gains_no_column(results):
    assert "failed" not in to_latex(results.summary().query("n > 10"), columns=["n", "estimate"])


def test_text_stays_text_and_a_factor_is_spread():
    frame = pd.DataFrame({"method": [r"𝔼 ∆ θ̂ & \input", "b_1"] * 2, "x": [1.0, 2, 1.5, 3]})
    text = to_latex(Results.from_frame(frame, "method").summary(), columns="method")
    assert text.isascii()
    assert r"\input" not in text
    assert r"$2.50\,(0.50)$" in text


LABELS = {"a": r"$\alpha_1$ & 5%", "n": "$n$", 10: "ten", "x": r"\$1 or $2", "estimate": "$5%$"}


def test_only_labels_hold_mathematics_and_a_measured_number_is_no_level(results):
    lines = to_latex(results.summary().assign(reps=10), labels=LABELS).splitlines()
    assert lines[2] == r"method & $n$ & output & $5\%$ & reps & failed \\"
    assert lines[4].startswith(r"$\alpha_1$ \& 5\% & ten & \$1 or \$2 &")
    assert lines[4].endswith(r"& $10$ & $7$ \\")
    spread = to_latex(results.summary(), columns="n", labels=LABELS)
    assert r"$n$ = ten & $n$ = 100 &" in spread
    assert "†" not in spread


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_table_compiles(results, tmp_path):
    summary = results.summary()
    codes = [*range(0x500), *range(0x1E00, 0x2300), *range(0x1D400, 0x1D800), 0x4E2D, 0x1F600]
    letters = [chr(code) for code in codes]
    words = ["".join(letters[start : start + 8]) for start in range(0, len(letters), 8)]
    words += [f"{base}{chr(mark)}" for base in "aθ&1" for mark in range(0x300, 0x330)]
    words += [r"\end{tabular}", "[1]", "*", "$x", "a\n\nb", "^^M"]
    odd = {"estimate": [np.inf, np.nan, -1e-300, 1e300], "mcse": [np.nan, 1, 0, np.inf]}
    tables = [
        *(to_latex(pd.DataFrame({"%": words[at : at + 40]})) for at in range(0, len(words), 40)),
        to_latex(pd.DataFrame()),
        to_latex(pd.DataFrame({"x": [None, None]})),
        to_latex(pd.DataFrame(odd | {1e-5: [1j, None, [1], True]})),
        to_latex(summary[:0]),
        to_latex(summary[:0], columns="method"),
        to_latex(summary.assign(estimate=np.nan), columns="method"),
        to_latex(summary, columns="n", labels=LABELS),
        to_latex(summary, labels=LABELS),
        to_latex(results.rates("x").assign(lack_of_fit=0.0)),
    ]
    body = "\n\\par\n".join(tables)
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{preamble}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, [line for line in done.stdout.splitlines() if line[:1] == b"!"]


def test_the_error_of_a_term_of_a_law_stands_with_its_constant():
    terms = pd.DataFrame({"exponent": [-2 / 3], "constant": [0.07712], "stderr": [0.0021]})
    assert r"$-0.6667$ & $0.0771\,(0.0021)$" in to_latex(terms)


def test_our_own_names_are_printed_in_words_unless_they_have_a_label():
    table = pd.DataFrame({"measure": ["model_se"], "estimate": [1.0], "reps_needed": [10]})
    assert r"\_" not in to_latex(table)
    assert "& needed" in to_latex(table, labels={"reps_needed": "needed"})
