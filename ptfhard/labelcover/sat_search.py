"""One run of python-sat. `sat.solve` also starts this file as a script, so it imports little."""

import signal
import sys
from array import array


def search(literals: bytes, conflicts: int | None = None) -> bytes | None:
    """From int32 clauses that each end in 0, a model and a 0 in the same form.

    The answer is empty if there is no model, and None if the conflicts ran out.
    """
    from pysat.solvers import Cadical195

    flat, start = array("i", literals), 0
    with Cadical195() as solver:
        while start < len(flat):
            end = flat.index(0, start)
            solver.add_clause(flat[start:end].tolist())
            start = end + 1
        if conflicts is None:
            satisfiable = solver.solve()
        else:
            solver.conf_budget(conflicts)
            satisfiable = solver.solve_limited()
        if satisfiable is None:
            return None
        return array("i", [*solver.get_model(), 0]).tobytes() if satisfiable else b""


if __name__ == "__main__":
    signal.alarm(int(sys.argv[1]))  # ends the search even if the parent has been killed
    sys.stdout.buffer.write(search(sys.stdin.buffer.read()) or b"")
