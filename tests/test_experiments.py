"""Every experiment runs at a small size, draws its figure, and passes its check of numbers."""

import runpy
import sys
import warnings
from functools import partialmethod
from pathlib import Path
from types import SimpleNamespace

import experiment_checks
import matplotlib.pyplot as plt
import pytest

import uproc

FOLDER = Path(__file__).parents[1] / "experiments"
PAGES = sorted(set(FOLDER.glob("*.md")) - {FOLDER / "README.md"})
MARKS = {"measured_exponent": pytest.mark.slow}


@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.stem, marks=MARKS.get(page.stem, ())) for page in PAGES]
)
def test_an_experiment_runs_and_is_in_the_gallery(page, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("UPROC_QUICK", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(uproc.Study, "run", partialmethod(uproc.Study.run, n_jobs=1))
    with warnings.catch_warnings(record=True) as said:
        names = runpy.run_path(str(page.with_suffix(".py")), run_name="__main__")
    sys.modules.pop("common")
    plt.close("all")
    assert [each for each in said if "failed" in str(each.message)] == []
    assert capsys.readouterr().out
    drawn = f"figures/{page.stem}.png" in page.read_text(encoding="utf-8")
    assert (tmp_path / f"{page.stem}.png").exists() == drawn
    assert f"({page.name})" in (FOLDER / "README.md").read_text(encoding="utf-8")
    check = getattr(experiment_checks, page.stem, None)
    assert check, f"add a function {page.stem}(script) to tests/experiment_checks.py"
    check(SimpleNamespace(**names))
