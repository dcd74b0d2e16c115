import json
import re
from fractions import Fraction

import pandas as pd
import pytest

from uproc.paper import reproduction
from uproc.paper.catalogue import CLAIMS
from uproc.paper.claims import slow_rate, unrestricted

from commands import invoke


def quick(out, *arguments):
    return invoke("reproduce", "--quick", "--jobs", 1, "--out", out, *arguments)


def stored(out):
    return sorted(out.glob("studies/**/*.parquet"))


def test_a_quick_run_writes_every_claim(tmp_path):
    done = quick(tmp_path)
    assert done.exit_code == 0, done.output
    assert done.stderr == ""
    ran = [claim for claim in CLAIMS if claim != "covertype"]
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert " ".join(claims) == "claim statement theory estimate low high verdict control basis"
    assert claims["claim"].unique().tolist() == ran
    assert ((claims.low <= claims.estimate) & (claims.estimate <= claims.high)).all()
    assert "confirmed" not in set(claims[claims.control].verdict)
    assert claims[claims.claim == "controls"].verdict.tolist() == ["refuted"] * 2
    assert set(claims[claims.basis != "theory"].claim) == {"geometry", "number-of-cells"}
    derived = claims.basis.eq("theory").sum()
    assert re.search(
        rf"of {derived} statements came out as theory says. \d+ of 13 obs", done.stdout
    )
    assert "refuted" not in set(claims[~claims.control].verdict)
    assert all(statement in done.stdout for statement in claims.statement)
    assert re.search(r"covertype: .*\n  not run: .*archive.ics.uci.edu", done.stdout)

    assert list(json.loads((tmp_path / "manifest.json").read_text())["claims"]) == ran
    for claim in ran:
        assert len(pd.read_csv(tmp_path / "tables" / f"{claim}.csv"))
        pdf = (tmp_path / "figures" / f"{claim}.pdf").read_bytes()
        assert b"/Type3" not in pdf
        assert b"/MediaBox [ 0 0 396 " in pdf  # 5.5 inches.
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<h3 id="(.*?)"', page) == list(CLAIMS)
    assert [link[:5] for link in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:"] * (
        len(ran) + 1
    )


def test_finished_work_is_reused_until_the_seed_or_the_source_changes(tmp_path, monkeypatch):
    first = quick(tmp_path, "unrestricted")
    parts = stored(tmp_path)
    assert quick(tmp_path, "unrestricted").stdout == first.stdout
    assert stored(tmp_path) == parts
    assert quick(tmp_path, "unrestricted", "--seed", 1).stdout != first.stdout
    monkeypatch.setattr(reproduction, "source_digest", lambda versions: "changed")
    assert quick(tmp_path, "unrestricted").stdout == first.stdout
    assert len(list(tmp_path.glob("studies/*/unrestricted"))) == 3


def test_a_full_run_says_how_long_the_missing_claims_will_take(tmp_path, monkeypatch):
    monkeypatch.setitem(reproduction.SECONDS, "unrestricted", 180)
    command = ["reproduce", "unrestricted", "--jobs", 1, "--out", tmp_path]
    assert "about 3 minutes" in invoke(*command).stderr
    assert "minute" not in invoke(*command).stderr


def test_the_digest_follows_all_source_but_the_drawing(tmp_path, monkeypatch):
    (tmp_path / "figures").mkdir()
    monkeypatch.setattr(reproduction, "_PACKAGE", tmp_path)
    monkeypatch.setattr(reproduction, "_ONLY_DRAWING", [tmp_path / "figures"])
    (tmp_path / "sums.py").write_text("a = 1")
    before = reproduction.source_digest({})
    (tmp_path / "figures" / "rates.py").write_text("color = 'red'")
    assert reproduction.source_digest({}) == before
    assert reproduction.source_digest({"numpy": "9"}) != before
    (tmp_path / "sums.py").write_text("a = 2")
    assert reproduction.source_digest({}) != before


def test_a_wrong_theory_is_refuted(tmp_path, monkeypatch):
    monkeypatch.setattr(slow_rate, "CONSTANT", 0.2)
    done = quick(tmp_path, "slow-rate")
    assert done.exit_code == 1
    assert "Not as theory says: slow-rate." in done.stdout
    assert pd.read_csv(tmp_path / "claims.csv").verdict.iloc[-1] == "refuted"


def test_a_control_that_is_confirmed_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(unrestricted, "SLOW", Fraction(0))
    assert quick(tmp_path, "unrestricted").exit_code == 1


def test_failed_replicates_are_not_judged(tmp_path, monkeypatch):
    def sometimes(rng, n):
        return {"excess": 1 / int(rng.random() > 0.1)}

    monkeypatch.setattr(slow_rate, "excess", sometimes)
    done = quick(tmp_path, "slow-rate")
    assert done.exit_code == 1
    assert "replicates failed, so nothing was judged" in done.stderr


def test_the_list_runs_nothing(tmp_path):
    done = invoke("reproduce", "--list", "--out", tmp_path / "out")
    assert [line.split()[0] for line in done.stdout.splitlines()] == list(CLAIMS)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fast"], "there is no claim 'fast'. The claims are u-process, "),
        (["--covertype", "missing.gz"], "missing.gz"),
        (["--jobs", "0"], "jobs"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, arguments, message):
    done = quick(tmp_path / "out", *arguments)
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["report.html", "manifest.json"])
def test_other_files_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = quick(tmp_path, "unrestricted")
    assert done.exit_code == 2
    assert name in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_claim_without_its_data_is_no_failure(tmp_path):
    done = quick(tmp_path, "covertype")
    assert done.exit_code == 0
    assert "Not run" in (tmp_path / "report.html").read_text(encoding="utf-8")
