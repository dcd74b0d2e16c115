"""What a new process pays: imports, compilation, and a whole study beside a plain loop."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import in_new_process, print_limit, print_ratio

FIRST_CALL = """
import numpy as np, uproc
uproc.within_scatter(np.random.default_rng(0).random((1000, 3)), np.arange(1000) % 4)
"""
GRID = "alphas, sizes, reps = [0.25, 0.5, 0.75, 1.0], [2**k for k in range(7, 15)], {}"
STUDY = """
import sys, numpy as np, uproc
from uproc.distributions import Power
from uproc.families import Intervals

def trial(rng, n, alpha):
    truth, family = Power(alpha), Intervals(2)
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), family)
    return {"excess": truth.excess_risk(fit, family)}

frame = uproc.Study(trial, {"alpha": alphas, "n": sizes}, reps=reps).run(progress=False).frame
np.save(sys.argv[1], frame.sort_values(["alpha", "n"]).excess.to_numpy().reshape(-1, reps))
"""
# Scores every cut from prefix sums, and takes the excess from its closed form.
LOOP = """
import sys, numpy as np

rng, rows = np.random.default_rng(0), []
for alpha in alphas:
    power = 2 * (alpha - 1) / (2 - alpha) + 1
    for n in sizes:
        ranks, row = np.arange(1, n), []
        for _ in range(reps):
            u = rng.uniform(-1, 1, n)
            x = np.sort(np.sign(u) * np.abs(u) ** (1 / power))
            sums = x.cumsum()
            gap = np.argmax(ranks * sums[-1] - n * sums[:-1])
            row.append(power / (power + 1) * abs((x[gap] + x[gap + 1]) / 2) ** (power + 1))
        rows.append(row)
np.save(sys.argv[1], rows)
"""


def least_seconds(script, *arguments, repeats=5):
    return min(in_new_process("-c", script, *arguments)[0] for _ in range(repeats))


def imports():
    numba = least_seconds("import numba")
    for script in ["import uproc", "from uproc import minimize_scatter, distributions"]:
        print_limit(script, least_seconds(script) / numba, 1.5, "times import numba")


def compilation(folder):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "NUMBA_DEBUG_CACHE": "1"}
    print_limit("first within_scatter", in_new_process("-c", FIRST_CALL, env=env)[0], 10, "s")
    log = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=env, text=True)
    print_limit("a second process", log.count("data saved"), 0, "functions compiled")


def whole_study(folder, reps, target):
    files, repeats = [str(folder / name) for name in ("ours.npy", "loop.npy")], 1 + (reps < 9999)
    ours = least_seconds(GRID.format(reps) + STUDY, files[0], repeats=repeats)
    peer = least_seconds(GRID.format(reps) + LOOP, files[1], repeats=repeats)
    one, other = map(np.load, files)
    errors = np.sqrt((one.var(axis=1) + other.var(axis=1)) / one.shape[1])
    np.testing.assert_array_less(np.abs(one.mean(axis=1) - other.mean(axis=1)), 5 * errors)
    print_ratio(f"fast-rates, {32 * reps:,} replicates", ours, "numpy on one core", peer, target)


def main():
    imports()
    with tempfile.TemporaryDirectory() as folder:
        compilation(Path(folder))
        whole_study(Path(folder), 2000, 1)
        whole_study(Path(folder), 12_500, 2)


if __name__ == "__main__":
    main()
