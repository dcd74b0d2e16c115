"""``uproc analyze`` with its defaults, from the start of the process to its end."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measure import in_new_process, print_limit
from scipy.spatial.distance import pdist


def write_blobs(path, n):
    """Four groups in ten dimensions, with every digit of each number."""
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=n)
    X = rng.normal(size=(n, 10)) + 3 * rng.normal(size=(4, 10))[groups]
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    pyarrow.csv.write_csv(pa.table({**columns, "group": np.array(list("abcd"))[groups]}), path)
    return X, groups


def check_score(path, X, groups):
    """The score equals SciPy's, or agrees with that of 5,000 rows to within their error."""
    command = ["-m", "uproc", "analyze", str(path), "--labels", "group", "--cells", "1-2", "--json"]
    run = subprocess.run([sys.executable, *command], capture_output=True, check=True)
    result = json.loads(run.stdout)
    score, n = result["labels"]["group"], len(X)
    X, groups = X[:5000], groups[:5000]
    expected = sum(pdist(X[groups == group]).sum() for group in range(4)) / (5000 * 4999 / 2)
    tolerance = 1e-9 if n == 5000 else 4 * score["stderr"] * (n / 5000) ** 0.5
    assert result["n"] == n
    assert abs(score["scatter"] - expected) < tolerance, (score, expected)


def cold_and_warm(*command):
    """With nothing compiled, and then again."""
    with tempfile.TemporaryDirectory() as cache:
        for state in ["cold", "warm"]:
            seconds = in_new_process(*command, env=os.environ | {"NUMBA_CACHE_DIR": cache})[0]
            print(f"analyze, penguins, {state}: {seconds:.3g} s")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for n, seconds in [(5_000, 90), (1_000_000, 180)]:
            path = Path(folder, f"{n}.csv")
            check_score(path, *write_blobs(path, n))  # This also compiles.
            time, memory = in_new_process("-m", "uproc", "analyze", str(path))
            print_limit(f"analyze, {n:,} x 10", time, seconds, "s")
        print_limit(f"analyze, {n:,} x 10, peak memory", memory, 2, "GB")
    penguins = Path(os.environ.get("UPROC_TEST_DATA", ""), "penguins.csv")
    if penguins.is_file():
        cold_and_warm("-m", "uproc", "analyze", str(penguins))
    else:
        print("analyze, penguins: not run, as UPROC_TEST_DATA names no folder with penguins.csv")


if __name__ == "__main__":
    main()
