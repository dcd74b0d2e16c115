import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from uproc.distributions import shared
from uproc.distributions.rule_records import rule_from_record, rule_to_record
from uproc.families.all_partitions.rule import LeastSum
from uproc.families.weighted import all_pairs
from uproc.pairs.sample import as_sample
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree
from uproc.partitions.base import SingleCell


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("UPROC_CACHE", str(tmp_path))
    return tmp_path


def test_a_record_is_computed_once_and_reads_back_alike():
    first = shared.computed_once("key", lambda: {"a": np.arange(3.0), "b": (0.1, None, "text")})
    second = shared.computed_once("key", pytest.fail)
    for record in (first, second):
        assert (record["a"].tolist(), record["b"]) == ([0, 1, 2], [0.1, None, "text"])
    assert shared.stored("another key") is None


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:2000] + bytes(100) + data[2100:], lambda data: data[:-1], lambda data: b""],
)
def test_a_damaged_file_is_computed_again(folder, damage):
    shared.computed_once("key", lambda: {"a": np.ones(1000)})
    (path,) = folder.glob("*.record")
    path.write_bytes(damage(path.read_bytes()))
    assert shared.stored("key") is None
    assert shared.computed_once("key", lambda: {"a": np.ones(1000)})["a"].sum() == 1000
    assert shared.stored("key")["a"].sum() == 1000


def test_a_record_of_another_key_or_of_other_code_is_not_used(monkeypatch):
    shared.computed_once("key", lambda: {"a": 1})
    shared._path("another key").write_bytes(shared._path("key").read_bytes())
    assert shared.stored("another key") is None
    monkeypatch.setattr(shared, "code_digest", lambda: "edited")
    assert shared.stored("key") is None


def test_the_digest_of_the_code_follows_any_source_file(monkeypatch, folder):
    monkeypatch.setattr(shared, "__file__", str(folder / "distributions" / "shared.py"))
    digests = set()
    for text in ("a = 1", "a = 2"):
        (folder / "sums.py").write_text(text)
        digests.add(shared.code_digest.__wrapped__())
    assert len(digests) == 2


def test_a_pickle_is_never_opened_even_under_a_right_checksum(folder):
    class Touches:
        def __reduce__(self):
            return Path.touch, (folder / "opened",)

    np.savez(archive := io.BytesIO(), a=np.array([Touches()]))
    path = shared._path("key")
    for data in (archive.getvalue(), pickle.dumps(Touches())):
        path.write_bytes(shared._checksum(path, data) + data)
        assert shared.stored("key") is None
    assert not (folder / "opened").exists()


def test_every_built_in_rule_survives_the_cache():
    X, new = np.random.default_rng(0).normal(size=(2, 30, 1))
    pairs = all_pairs(as_sample(X, "cityblock"))
    rules = [
        Cuts([0.1, 1 / 3]),
        HalfSpace([-2], 0.3),
        Nearest([0, 1], metric="cityblock"),
        Tree(0, 0.1, right=Tree(0, 2 / 3)),
        LeastSum(pairs, np.arange(30) % 3),
        SingleCell(),
    ]
    for rule in rules:
        record = shared.computed_once(repr(rule), lambda rule=rule: rule_to_record(rule, pairs))
        back = rule_from_record(record, pairs)
        assert (repr(back), back(new).tolist()) == (repr(rule), rule(new).tolist())
