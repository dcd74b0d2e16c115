import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from uproc.distributions import Optimum
from uproc.families.all_partitions.rule import LeastSum
from uproc.families.weighted import all_pairs
from uproc.pairs.sample import as_sample
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree
from uproc.partitions.base import SingleCell
from uproc.truth import cache
from uproc.truth.population import from_record, to_record


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("UPROC_CACHE", str(tmp_path))
    return tmp_path


def test_a_record_is_computed_once_and_reads_back_alike():
    first = cache.computed_once("key", lambda: {"a": np.arange(3.0), "b": (0.1, None, "text")})
    second = cache.computed_once("key", pytest.fail)
    for record in (first, second):
        assert (record["a"].tolist(), record["b"]) == ([0, 1, 2], [0.1, None, "text"])
    assert cache.stored("another key") is None


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:2000] + bytes(100) + data[2100:], lambda data: data[:-1], lambda data: b""],
)
def test_a_damaged_file_is_computed_again(folder, damage):
    cache.computed_once("key", lambda: {"a": np.ones(1000)})
    (path,) = folder.glob("*.record")
    path.write_bytes(damage(path.read_bytes()))
    assert cache.stored("key") is None
    assert cache.computed_once("key", lambda: {"a": np.ones(1000)})["a"].sum() == 1000
    assert cache.stored("key")["a"].sum() == 1000


def test_a_record_of_another_key_or_of_other_code_is_not_used(monkeypatch):
    cache.computed_once("key", lambda: {"a": 1})
    cache._path("another key").write_bytes(cache._path("key").read_bytes())
    assert cache.stored("another key") is None
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    assert cache.stored("key") is None


def test_the_digest_of_the_code_follows_any_source_file(monkeypatch, folder):
    monkeypatch.setattr(cache, "__file__", str(folder / "truth" / "cache.py"))
    digests = set()
    for text in ("a = 1", "a = 2"):
        (folder / "sums.py").write_text(text)
        digests.add(cache.code_digest.__wrapped__())
    assert len(digests) == 2


def test_a_pickle_is_never_opened_even_under_a_right_checksum(folder):
    class Touches:
        def __reduce__(self):
            return Path.touch, (folder / "opened",)

    np.savez(archive := io.BytesIO(), a=np.array([Touches()]))
    path = cache._path("key")
    for data in (archive.getvalue(), pickle.dumps(Touches())):
        path.write_bytes(cache._checksum(path, data) + data)
        assert cache.stored("key") is None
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
        best = Optimum(rule, 0.25, False, None, 1e-6)
        record = cache.computed_once(repr(rule), lambda best=best: to_record(best, pairs))
        back = from_record(record, pairs)
        assert (repr(back), back._own_excess) == (repr(best), 1e-6)
        assert back.rule(new).tolist() == rule(new).tolist()


def test_the_process_keeps_the_latest_results_within_its_budget(monkeypatch):
    monkeypatch.setattr(cache, "_memory", cache._Memory())
    monkeypatch.setattr(cache, "_MOST_IN_MEMORY", 20 * 2**20)
    for key in range(30):
        cache.remembered((key,), lambda: {"table": np.zeros(2**17)})
        cache.remembered(("often",), lambda: 1)
    assert list(cache._memory.results) == [*((key,) for key in range(11, 30)), ("often",)]
    assert [cache.remembered((None,), lambda k=k: k) for k in (1, 2)] == [1, 2]
