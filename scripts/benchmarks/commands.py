"""Whole commands in processes of their own, on every core, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.formulas import UF20, UUF50, planted_clauses

BILLION = (
    "import ptfhard as ph; data = ph.generate(points=0, seed=0); "
    "assert abs(ph.check(data.fresh(10**9), data.witness).accuracy - 0.95219) < 1e-4"
)
FIRST_USE = [
    "ptfhard generate -o cold.h5 --seed 0",
    "ptfhard info cold.h5",
    "ptfhard witness cold.h5 -o cold.json",
    "ptfhard check cold.h5 cold.json",
    "ptfhard decode cold.h5 cold.json",
    "ptfhard export small.h5 -o cold.npz",
    "ptfhard check cold.npz small.json",
]


class Job(NamedTuple):
    """`run()` gives the seconds and the peak memory in GiB."""

    work: str
    run: Callable[[], tuple[float, float]]
    seconds: float | None = None
    gib: float | None = None


def run_lines(folder, lines, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    began = time.perf_counter()
    shell = subprocess.Popen(
        ["bash", "-ec", "\n".join(lines)],
        cwd=folder,
        env=os.environ | variables | {"PATH": path},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(shell.pid, 0)
    shell.returncode = os.waitstatus_to_exitcode(status)
    if shell.returncode:
        raise RuntimeError(f"failed: {lines}")
    return time.perf_counter() - began, usage.ru_maxrss / 2**20


def rows():
    with tempfile.TemporaryDirectory() as folder:

        def job(work, *lines, repeats=3, **targets):
            """The best of `repeats` runs, of which only the first can compile."""
            return Job(
                work, lambda: min(run_lines(folder, lines) for _ in range(repeats)), **targets
            )

        def generate_and_check(keys):
            return (
                f"ptfhard generate -o d.h5 --force --seed 0 {keys}",
                "ptfhard witness d.h5 -o h.npz --force",
                "ptfhard check d.h5 h.npz --split train",
            )

        for name, size in (("20.cnf", UF20), ("50.cnf", UUF50)):
            clauses = np.pad(planted_clauses(*size), [(0, 0), (0, 1)])
            np.savetxt(
                f"{folder}/{name}", clauses, "%d", header="p cnf {} {}".format(*size), comments=""
            )
        run_lines(
            folder,
            [
                "ptfhard generate -o small.h5 --points 1000 --test-points 1000 --seed 0",
                "ptfhard witness small.h5 -o small.json",
                "ptfhard subspace generate -o s.h5 --seed 0",
            ],
        )
        yield job("`--help`", "ptfhard --help", seconds=0.3)
        yield job("`list`", "ptfhard list")
        yield job("`params`", "ptfhard params")
        yield job("`check`, a small dataset", "ptfhard check small.h5 small.json", seconds=1.5)
        yield job("`info`", "ptfhard info small.h5")
        yield job("`witness`", "ptfhard witness small.h5 -o h.json --force")
        yield job("`decode`", "ptfhard decode small.h5 small.json")
        yield job("`export`, 2,000 dense points to npz", "ptfhard export small.h5 -o e.npz --force")
        yield job("`subspace recover`", "ptfhard subspace recover s.h5 --alpha 0.1")
        yield job("`generate`, the defaults", "ptfhard generate -o d.h5 --force")
        yield job("`generate`, 1,000,000 points", "ptfhard generate -o d.h5 --force --points 1e6")
        yield job("`generate`, the top rung", "ptfhard generate summit -o d.h5 --force", seconds=60)
        yield job(
            "`generate`, `witness` and `check`: V = 100,000 and 1,000,000 points",
            *generate_and_check("--vertices 100000 --points 1e6"),
            repeats=1,
            seconds=60,
            gib=8,
        )
        for work, keys, targets in [
            ("20 variables, 91 clauses, 100,000 points", "20.cnf", {"seconds": 10}),
            ("50 variables, 218 clauses, 100,000 points", "50.cnf", {"seconds": 20}),
            (
                "20 variables at J = 2, 10,000 points",
                "20.cnf --smoothness 2 --points 1e4",
                {"seconds": 60, "gib": 4},
            ),
        ]:
            lines = generate_and_check(f"--cnf {keys}")
            yield job(f"the same for a formula: {work}", *lines, repeats=2, **targets)
        yield job("score 1,000,000,000 fresh points", f"python -c '{BILLION}'", repeats=1)
        yield Job(
            f"first use, compiling: {len(FIRST_USE)} commands from `generate` to `export`",
            lambda: run_lines(folder, FIRST_USE, NUMBA_CACHE_DIR=f"{folder}/cache"),
            seconds=20,
        )
